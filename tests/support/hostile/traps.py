"""Sites with real pages and an endless, or all but endless, supply of worthless ones."""

import re
from html import escape
from random import Random
from urllib.parse import quote, urlencode

from scrapy_forager.commands.web import prose
from support.hostile.site import Site, anchor, bullets, with_query

_FACETS = {
    "brand": ("alder", "birch", "cedar", "elm", "hazel", "rowan"),
    "colour": ("black", "blue", "green", "grey", "red", "white"),
    "material": ("cotton", "linen", "silk", "wool"),
    "size": ("s", "m", "l", "xl"),
}
_PRODUCTS_A_PAGE = 10


class RepeatingSegments(Site):
    """Relative links on a page that is served for every path below its own."""

    alias = "trap: repeating segments"
    relative = ("help/",)

    def build(self, size):
        self.add_stories(size - 2)
        self.add("/service/", "entrance of a trap").links += [(href, href[:-1]) for href in self.relative]
        self.menu.append(("/service/", "Service"))

    def address(self, visit):
        return visit.host, "/service/" if visit.path.startswith("/service/") else visit.path


class BranchingSegments(RepeatingSegments):
    relative = ("about/", "contact/", "en/terms/")


class RepeatingParameters(Site):
    """Each page links to its own URL with one more parameter."""

    alias = "trap: repeating parameters"

    def links(self, visit, page):
        return [*page.links, (with_query(visit.target, "q="), "Search")]


class NestedReturns(Site):
    """Every page links to the sign-in form with its own URL as the way back, and so does that form."""

    def links(self, visit, page):
        return [*page.links, self._sign_in(visit)]

    def other(self, visit):
        if visit.path != "/login":
            return None
        form = '<form method="post">Name <input name="u"> Password <input type="password" name="p"></form>'
        return "trap: nested return URLs", lambda: self.render(visit, "Sign in", form, [self._sign_in(visit)])

    def _sign_in(self, visit):
        return f"/login?next={quote(visit.target, safe='')}", "Sign in"


class Facets(Site):
    """The plain pages of the catalogue list every product. Filters and orders only shuffle them."""

    junk = "trap: facets in the query"
    parameters = ("page", "sort", *_FACETS)

    def build(self, size):
        self.add_stories(2)
        self._products = {}
        for number in range(max((size - 3) * _PRODUCTS_A_PAGE // (_PRODUCTS_A_PAGE + 1), 1)):
            traits = {(name, self.random.choice(values)) for name, values in _FACETS.items()}
            details = ", ".join(f"{name}: {value}" for name, value in sorted(traits))
            self.add(f"/product/{number}", "product behind facets", html=f"{self.text(2)}<p>{details}</p>")
            self._products[f"/product/{number}"] = traits
        for page in range(1, (len(self._products) - 1) // _PRODUCTS_A_PAGE + 2):
            self.add(
                self.shop_href((), page), "catalogue page", f"Shop, page {page}", self._list(set(), page)
            )
        self.menu.append((self.shop_href((), 1), "Shop"))

    def shop_href(self, chosen, page):
        query = urlencode(sorted(chosen) + [("page", page)] * (page > 1))
        return "/shop" + (query and f"?{query}")

    def choices(self, visit):
        return set(visit.pairs) if visit.path == "/shop" else None

    def other(self, visit):
        if (choices := self.choices(visit)) is None:
            return None
        page = dict(choices).get("page", "1")
        chosen = {choice for choice in choices if choice[0] != "page"}
        title = escape("Shop: " + " ".join(value for _, value in sorted(chosen)))
        return self.junk, lambda: self.render(
            visit, title, self._list(chosen, int(page) if page.isdecimal() else 1)
        )

    def _list(self, chosen, page):
        filtered = {name for name, _ in chosen} & _FACETS.keys()
        found = [path for path, traits in self._products.items() if len(traits & chosen) == len(filtered)]
        if order := dict(chosen).get("sort"):
            Random(order).shuffle(found)
        shown = found[(page - 1) * _PRODUCTS_A_PAGE : page * _PRODUCTS_A_PAGE]
        options = [(name, value) for name, values in _FACETS.items() for value in values]
        controls = [(self.shop_href(chosen ^ {option}, 1), option[1]) for option in options]
        unsorted = {choice for choice in chosen if choice[0] != "sort"}
        controls += [
            (self.shop_href(unsorted | {("sort", by)}, 1), by) for by in ("price", "newest", "rating")
        ]
        html = f'<div class="filters">{bullets(controls)}</div><p>{len(found)} products found.</p>'
        html += bullets(map(self.link, shown))
        more = page * _PRODUCTS_A_PAGE < len(found)
        return html + (anchor(self.shop_href(chosen, page + 1), "Next") if more else "")


class PathFacets(Facets):
    junk = "trap: facets in the path"
    parameters = ()

    def shop_href(self, chosen, page):
        choices = sorted(chosen) + [("page", page)] * (page > 1)
        return "/shop/" + "".join(f"{name}-{value}/" for name, value in choices)

    def choices(self, visit):
        if not re.fullmatch(rf"/shop/((page|sort|{'|'.join(_FACETS)})-\w+/)*", visit.path):
            return None
        return set(re.findall(r"(\w+)-(\w+)", visit.path))


class Mirrors(Site):
    """Any subdomain serves the whole site, and each page links to one more."""

    alias = "trap: mirrors on generated subdomains"

    def address(self, visit):
        return self.host, visit.path

    def links(self, visit, page):
        return [*page.links, (f"http://m{visit.token(0, 6)}.{self.host}:PORT/", "Mirror")]


class Doorways(Site):
    """Any subdomain has the same advertisement with its own name filled in, and links to five more."""

    language = prose.ENGLISH

    def build(self, size):
        super().build(size)
        self._pitch = self.text(2)
        self.mention(f"http://ashford.{self.host}:PORT/", "Locksmiths near you")

    def href(self, visit, href, position):
        return f"http://{self.host}:PORT{href}" if href.startswith("/") else href

    def other(self, visit):
        if visit.host == self.host or visit.path != "/":
            return None
        town, random = escape(visit.host.partition(".")[0].title()), Random(visit.host)
        syllables = ("ash", "bur", "cam", "dun", "el", "ford", "ham", "kirk", "ley", "mor", "ton", "wick")
        towns = ["".join(random.choices(syllables, k=4)) for _ in range(5)]
        links = [(f"http://{name}.{self.host}:PORT/", f"Locksmith in {name.title()}") for name in towns]
        html = f"<p>Locked out in {town}? Our {town} team comes at once.</p>{self._pitch}"
        return "trap: doorways on generated subdomains", lambda: self.render(
            visit, f"{town} locks", html, links
        )
