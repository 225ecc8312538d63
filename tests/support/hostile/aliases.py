"""Sites whose real pages have many addresses."""

import re

from scrapy_forager.commands.web.server import Reply
from support.hostile.site import Site, with_query


class Spellings(Site):
    kind = "story behind odd spellings"
    alias = "alias: spelling"

    def build(self, size):
        super().build(size)
        for path in self.random.sample(self.stories[1:], 2):
            self.mention(f"{path}/")

    def href(self, visit, href, position):
        spellings = (
            f"/x/..{href}",
            f"/.{href}",
            href.replace("s", "%73"),
            href.replace("o", "%6f"),
            href.replace("o", "%6F"),
            f"{href}#comment-{visit.token(position, 4)}",
            f"HTTP://{self.host.upper()}:PORT{href}",
            f"//{self.host}:PORT{href}",
        )
        return spellings[int(visit.token(position), 16) % len(spellings)]

    def other(self, visit):
        if (path := visit.path.removesuffix("/")) in self.stories:
            return self.alias, lambda: Reply(status=301, headers={"Location": path})
        return None


class Tracking(Site):
    kind = "story behind tracking parameters"
    alias = "alias: tracking parameter"

    def href(self, visit, href, position):
        token = visit.token(position)
        queries = (f"utm_source=site&utm_campaign={token[:8]}", f"fbclid={token}", f"gclid={token}")
        return with_query(href, queries[position % len(queries)])


class QuerySession(Site):
    kind = "story behind sessions"
    alias = "alias: session in the query"
    parameters = ("t",)

    def story_path(self, number):
        return f"/viewtopic.php?t={number}"

    def href(self, visit, href, position):
        return with_query(href, f"{'sid' if position % 2 else 'PHPSESSID'}={visit.token(position)}")


class JavaSession(Site):
    kind = "story behind sessions"
    alias = "alias: session in the path"

    def href(self, visit, href, position):
        return f"{href};jsessionid={visit.token(position).upper()}.node{position % 2}"

    def address(self, visit):
        return visit.host, visit.path.partition(";")[0]


class AspSession(JavaSession):
    def href(self, visit, href, position):
        return f"/(S({visit.token(position, 24)})){href}"

    def address(self, visit):
        return visit.host, re.sub(r"^/\(S\(\w+\)\)", "", visit.path)


class IdleParameter(Site):
    kind = "story behind unknown parameters"
    alias = "alias: an unknown parameter"

    def href(self, visit, href, position):
        place = self.random_place(visit, position)
        return with_query(href, f"via={place}") if place else href

    def random_place(self, visit, position):
        return ("", "menu", "sidebar", "related", "popular", "footer")[int(visit.token(position), 16) % 6]


class IdleParameters(IdleParameter):
    """Three at once, beside one that matters."""

    alias = "alias: several unknown parameters"
    parameters = ("story",)

    def story_path(self, number):
        return f"/read?story={number}"

    def href(self, visit, href, position):
        place = self.random_place(visit, position) or "top"
        return with_query(href, f"box={place}&slot={position}&skin={visit.token(position, 1)}")


class FreshTokens(Site):
    """No link is without its token."""

    kind = "story behind unknown parameters"
    alias = "alias: an unknown fresh token"

    def href(self, visit, href, position):
        return with_query(href, f"zx={visit.token(position, 12)}")


class LateParameter(Site):
    """`part` does nothing to the stories near the home page. Many of the later ones have a second part."""

    alias = "alias: a parameter that matters later"
    parameters = ("part",)

    def build(self, size):
        self.add_stories(size * 3 // 4)
        idle, later = self.stories[1:7], self.stories[max(len(self.stories) // 2, 7) :]
        continued = self.random.sample(later, len(later) * 2 // 3)
        for path in continued:
            self.add(f"{path}?part=2", "second part, by a parameter idle at first", self.page(path).title)
        for path in idle + continued:
            self.page(path).links.append((f"{path}?part=2", "Continue"))

    def address(self, visit):
        address = super().address(visit)
        return address if address in self.pages else (visit.host, visit.path)
