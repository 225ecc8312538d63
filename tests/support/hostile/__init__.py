"""A web full of junk that is the same for the same seed, and knows the truth about every URL."""

from random import Random
from urllib.parse import urlsplit

from scrapy_forager.commands.web.server import Reply
from support.hostile import aliases, calendars, honest, traps, worthless
from support.hostile.site import PASSAGE, PROBE, ROBOTS, Truth, Visit

__all__ = ["PASSAGE", "PROBE", "ROBOTS", "SITES", "HostileWeb", "Truth"]

FULL_SIZE = 3000
# Each site's real pages in a web of FULL_SIZE.
SITES = {
    honest.Listing: 600,
    honest.OneScript: 240,
    honest.BareProducts: 250,
    honest.Chain: 120,
    honest.DailyTables: 90,
    honest.Blogs: 100,
    honest.OpaqueIds: 40,
    honest.StoryIds: 40,
    honest.RepeatedSegments: 30,
    honest.Notices: 40,
    aliases.Spellings: 40,
    aliases.Tracking: 40,
    aliases.QuerySession: 40,
    aliases.JavaSession: 40,
    aliases.AspSession: 40,
    aliases.IdleParameter: 50,
    aliases.IdleParameters: 50,
    aliases.FreshTokens: 50,
    aliases.LateParameter: 50,
    traps.RepeatingSegments: 30,
    traps.BranchingSegments: 30,
    traps.RepeatingParameters: 30,
    traps.NestedReturns: 30,
    calendars.Years: 30,
    calendars.Calendar: 40,
    calendars.ClockCalendar: 40,
    calendars.AdvertCalendar: 40,
    traps.Facets: 110,
    traps.PathFacets: 80,
    traps.Mirrors: 30,
    traps.Doorways: 30,
    worthless.DeadLinks: 50,
    worthless.Soft404: 60,
    worthless.RussianSoft404: 50,
    worthless.ChineseSoft404: 50,
    worthless.JapaneseSoft404: 50,
    worthless.DeadToHome: 50,
    worthless.DeadToError: 50,
    worthless.Thin: 50,
    worthless.Cheating: 50,
    worthless.LinkFarm: 40,
    worthless.Monsters: 30,
}


class HostileWeb:
    """About `size` real pages. Give `answer` to a `WebServer`, and crawl from all the hosts in `seeds`.

    `only` keeps the sites with these class names, each just as it is in the whole web.
    """

    def __init__(self, seed=0, size=FULL_SIZE, only=None):
        numbers = Random(seed).sample(range(72), len(SITES))
        sites = [
            kind(seed, number, share * size // FULL_SIZE)
            for number, (kind, share) in zip(numbers, SITES.items(), strict=True)
            if not only or kind.__name__ in only
        ]
        self._sites = {site.host: site for site in sites}
        self.seeds = sorted(self._sites)
        self.real = {address: page.kind for site in sites for address, page in site.pages.items()}

    def answer(self, hit):
        port = "".join(hit.headers.get("Host", "").partition(":")[1:])
        return self._respond(Visit(hit.host, hit.path, port))[1]()

    def truth(self, host, target):
        return self._respond(Visit(host, target))[0]

    def truth_of_url(self, url):
        parts = urlsplit(url)
        return self.truth(parts.hostname, (parts.path or "/") + (parts.query and f"?{parts.query}"))

    def wasted(self, hits):
        """The kind of junk and the hit, for each that was junk. A real page is worth one fetch."""
        seen = set()
        for hit in hits:
            truth = self.truth(hit.host, hit.path)
            if truth.page or truth.kind == PASSAGE:
                if (identity := truth.page or (hit.host, hit.path)) in seen:
                    yield truth.kind if truth.page else "repeated fetch", hit
                seen.add(identity)
            elif truth.kind != ROBOTS:
                yield truth.kind, hit

    def _respond(self, visit):
        if visit.path == "/robots.txt":
            return Truth(ROBOTS), lambda: Reply(
                "User-agent: *\nAllow: /\n", headers={"Content-Type": "text/plain"}
            )
        if site := self._sites.get(".".join(visit.host.split(".")[-2:])):
            return site.respond(visit)
        return Truth("out of scope"), lambda: None
