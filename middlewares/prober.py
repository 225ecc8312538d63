"""Asks sites for made-up addresses, and for signs of life, and remembers what they said."""

import time
from collections import OrderedDict
from dataclasses import replace

from scrapy import Request
from scrapy.crawler import Crawler

from scrapy_forager.middlewares.probes import ask
from scrapy_forager.pages import notices, siblings
from scrapy_forager.pages.notices import Answer
from scrapy_forager.pages.probing import Cause, Check, Place, Seen, Site
from scrapy_forager.pages.urls import host_of, origin_of, url_key
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.waiting import Once
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, State

_SITES_IN_MEMORY, _CHARACTERS_IN_MEMORY = 1024, 4_000_000
_WITNESSES = 2
_NOTICES_REMEMBERED = 8
_DOWN_FOR, _UP_FOR = 60.0, 600.0


class Prober:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self.seen = Seen()
        self._sites: OrderedDict[str, Site] = OrderedDict()
        self._probes: Once[str, None] = Once()
        self._checks: Once[str, None] = Once()

    async def site(self, host: str) -> Site:
        if host not in self._sites:
            lore = await self._session.journal.lore(f"soft-404 {host}") if self._session.dispatcher else None
            self._sites.setdefault(host, Site.from_lore(lore, time.time()))
            self._sites.move_to_end(host)
            self._make_room()
        self._sites.move_to_end(host)
        return self._sites[host]

    def _make_room(self) -> None:
        excess = sum(site.size for site in self._sites.values()) - _CHARACTERS_IN_MEMORY
        while len(self._sites) > (1 if excess > 0 else _SITES_IN_MEMORY):
            excess -= self._sites.popitem(last=False)[1].size

    def save(self, host: str, site: Site) -> None:
        self._make_room()
        if self._session.dispatcher:
            self._session.journal.set_lore(f"soft-404 {host}", site.as_lore())

    async def place(self, request: Request, made_up: str, cause: Cause, answers: int = 1) -> Place | None:
        """What is known of a made-up address, after one more probe if it has fewer than `answers`."""
        host = host_of(made_up)
        site = await self.site(host)
        known = len(site.places[made_up].answers) if made_up in site.places else 0
        url = siblings.another(made_up, known)

        async def probe() -> None:
            if site.is_worth_a_probe(cause):
                site.probes += 1
                self._session.count("soft-404/probes")
                answer = await ask(self._crawler, request, url)
                if answer and answer.status not in (429, 502, 503, 504):  # those pass
                    site.learn(made_up, answer, time.time())
                    self.save(host, site)

        if known < answers and self.may_fetch(url):
            await self._probes.run(url, probe)
        return site.places.get(made_up)

    def may_fetch(self, url: str) -> bool:
        spider = self._session.url_spider
        return not (spider and spider.refusal(url, linked=False))

    async def earlier(self, entry: Entry | None) -> Answer | None:
        """The page as it is stored."""
        if not (entry and entry.state is State.STORED and self._session.url_spider):
            return None
        journal = self._session.journal
        return (await journal.call(_stored, journal.store, [entry.key])).get(entry.url)

    async def is_up(self, request: Request, entry: Entry | None, notice: Answer, since: float) -> bool:
        """Whether the rest of the site still gives pages, as it does not during maintenance."""
        site = await self.site(host_of(request.url))
        strict = entry is not None and entry.state is State.STORED

        async def check() -> None:
            up = site.alive_at > since or await self._has_witness(request, entry, notice, strict)
            until = time.time() + (_UP_FOR if up else _DOWN_FOR)
            made = Check(replace(notice, text=notice.text[: notices.LONGEST], links=()), strict, up, until)
            site.checks = [made, *site.checks[: _NOTICES_REMEMBERED - 1]]

        while True:
            for made in site.checks:
                holds = made.strict == strict and time.time() < made.until
                if holds and notices.is_same_notice(notice, made.notice):
                    return made.up
            await self._checks.run(host_of(request.url), check)

    async def _has_witness(self, request: Request, entry: Entry | None, notice: Answer, strict: bool) -> bool:
        home, stored = f"{origin_of(request.url)}/", {}
        if entry and self._session.url_spider:
            journal = self._session.journal
            stored = await journal.call(_stored_around, journal.store, entry, url_key(home))
        others = [
            url
            for url in dict.fromkeys([*sorted(stored, key=lambda url: url != home), home])
            if url.startswith(home) and url != notice.url and self.may_fetch(url)
        ]
        for url in others[:_WITNESSES] or [siblings.sibling_of(request.url).url]:
            self._session.count("soft-404/witnesses")
            answer = await ask(self._crawler, request, url)
            if answer and notices.shows_site_is_up(answer, stored.get(url), notice, strict=strict):
                return True
        return False


def _stored(store: Store, keys: list[int]) -> dict[str, Answer]:
    pages = (document.fields for document in store.documents(keys).values())
    return {page["url"]: Answer(page["url"], title=page["title"], text=page["text"]) for page in pages}


def _stored_around(store: Store, entry: Entry, home: int) -> dict[str, Answer]:
    links = store.links([entry.key]).get(entry.key, [])
    return _stored(store, [key for key in (home, entry.via, *links[:10]) if key is not None])
