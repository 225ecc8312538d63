"""Asks sites for made-up addresses, and remembers what they said."""

import time
from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import Any, NamedTuple

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler

from scrapy_forager.middlewares.probes import ask, is_page_request
from scrapy_forager.model.reasons import Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.options import Guess
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.junk.soft404 import addresses
from scrapy_forager.policies.junk.soft404.notices import Answer
from scrapy_forager.policies.junk.soft404.sites import Cause, Place, Seen, Site
from scrapy_forager.policies.lifecycle import history
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.waiting import SingleFlight
from scrapy_forager.store.format import PLACE_KEYS, PROBE_KEYS, SOFT_404

_CHARACTERS_IN_MEMORY, _CHARACTERS_A_SITE = 8_000_000, 4_000  # the least that a site counts for
_PASSING_STATUSES = (429, 502, 503, 504)
_ADVICE = (
    "Answers that looked like error pages without an error status: %d."
    " To check and withhold such answers, add 'soft-404' to FORAGER_GUESSES."
)


class Fetch(NamedTuple):
    """An answer that is to be judged."""

    request: Request
    answer: Answer
    at: float
    site: Site
    record: UrlRecord | None  # for the `forager` spider alone, since no other keeps pages

    @property
    def is_stored(self) -> bool:
        return self.record is not None and self.record.state is State.STORED

    def died_of(self, *reasons: Reason) -> bool:
        """Whether it is dead, and one of these was the reason at some visit since it last lived."""
        events = history(self.record)[::-1] if self.record else []
        return any(why in reasons for _, _, why in takewhile(lambda event: event[1] == State.DEAD, events))


class Prober:
    """The two middlewares of a crawler share one."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self.compat, self.guesses, self.run = context.compat, context.guesses, context.run
        self._tracker, self.url_spider = context.tracker, context.url_spider
        self.seen = Seen()
        self._bans_seen = 0
        self.once: SingleFlight[str, None] = SingleFlight()
        self._sites: LRUCache[str, Site] = LRUCache(_CHARACTERS_IN_MEMORY, _weight)

    @staticmethod
    def of(crawler: Crawler) -> "Prober":
        prober: Prober = vars(crawler).setdefault("forager_prober", Prober(crawler))
        return prober

    def judges(self, request: Request) -> bool:
        return is_page_request(request) and not self._tracker.is_result(request)

    def advise(self) -> None:
        self.guesses.advise(Guess.SOFT_404, _ADVICE)

    async def fetch_of(self, request: Request, answer: Answer) -> Fetch:
        host, now = host_of(request.url), time.time()
        if (revision := self._bans_revision()) != self._bans_seen:  # an answer may be a forgotten page's text
            self._bans_seen = revision
            self._sites.clear()
        if (site := self._sites.get(host)) is None:
            site_state = (
                await self.run.writer.site_state(f"{SOFT_404} {host}") if self._tracker.schedules else None
            )
            site = self._sites.setdefault(host, restored_site(site_state, now))
        visit = self._tracker.get(request)
        return Fetch(request, answer, now, site, visit.record if visit and self.url_spider else None)

    def _bans_revision(self) -> int:
        return self.run.writer.committer.bans.revision if self.url_spider else 0

    def save(self, fetch: Fetch) -> None:
        host = host_of(fetch.request.url)
        self._sites[host] = fetch.site  # which weighs it anew
        if self._tracker.schedules:
            self.run.writer.set_site_state(f"{SOFT_404} {host}", saved_site(fetch.site))

    async def place(self, fetch: Fetch, made_up: str, cause: Cause, answers: int = 1) -> Place | None:
        """What is known of a made-up address, after one more probe if it has fewer than `answers`."""
        site = fetch.site
        known = len(site.places[made_up].answers) if made_up in site.places else 0
        url = addresses.another(made_up, known)

        async def probe() -> None:
            if site.is_worth_a_probe(cause):
                site.probes += 1
                answer = await self.ask(fetch, url, "probes")
                if answer and answer.status not in _PASSING_STATUSES:
                    site.learn(made_up, answer, time.time())
                    self.save(fetch)

        if known < answers and self.may_fetch(url):
            await self.once.run(url, probe)
        return site.places.get(made_up)

    async def in_turn(self, fetch: Fetch, work: Callable[[], Awaitable[bool]]) -> bool:
        """Do the work once that for its host's earlier pages has ended."""
        results: list[bool] = []

        async def own() -> None:
            results.append(await work())

        while not results:
            await self.once.run(f"turn {host_of(fetch.request.url)}", own)
        return results[0]

    def may_fetch(self, url: str) -> bool:
        spider = self.url_spider
        return not (spider and spider.refusal(url, linked=False))

    async def ask(self, fetch: Fetch, url: str, stat: str) -> Answer | None:
        self.run.count(f"soft-404/{stat}")
        return await ask(self._crawler, fetch.request, url)

    async def stored(self, keys: list[int]) -> dict[str, Answer]:
        """These pages as they are stored, by their addresses."""
        writer = self.run.writer
        documents = await writer.call(writer.store.documents, keys)
        pages = [documents[key].fields for key in keys if key in documents]
        return {page["url"]: Answer(page["url"], title=page["title"], text=page["text"]) for page in pages}

    async def earlier(self, fetch: Fetch) -> Answer | None:
        record = fetch.record
        return (await self.stored([record.key])).get(record.url) if record and fetch.is_stored else None


def _weight(site: Site) -> int:
    return min(_CHARACTERS_A_SITE + site.size, _CHARACTERS_IN_MEMORY)


def restored_site(saved: dict[str, Any] | None, now: float) -> Site:
    places = {
        url: PLACE_KEYS.load(Place, p | {"answers": [PROBE_KEYS.load(Answer, a) for a in p["answers"]]})
        for url, p in (saved or {}).items()
    }
    return Site.of_recent(places, now)


def saved_site(site: Site) -> dict[str, Any]:
    return {
        url: PLACE_KEYS.save(place) | {"answers": list(map(PROBE_KEYS.save, place.answers))}
        for url, place in site.places.items()
    }
