"""Turns the requests that Scrapy schedules into leads for the store."""

import os
from collections.abc import AsyncIterator
from math import inf
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter

from scrapy_forager.pages.urls import host_of, key_of, url_key, without_credentials
from scrapy_forager.scheduler_ext.frontier import Frontier
from scrapy_forager.scheduler_ext.judge import judge_successor
from scrapy_forager.scheduler_ext.outcomes import Lead, Visit, named_for
from scrapy_forager.scheduler_ext.recent import Recent
from scrapy_forager.scheduler_ext.recording.posting import Receipt
from scrapy_forager.scheduler_ext.requests.opening import HIGHEST_PRIORITY, Child, Opening
from scrapy_forager.scheduler_ext.requests.shelf import Shelf
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.visits import current_output
from scrapy_forager.store.format import NAMED_FOR
from scrapy_forager.store.records import Entry

_RECENT_KEYS = 50_000


class Intake:
    def __init__(self, crawler: Crawler, frontier: Frontier, shelf: Shelf, opening: Opening) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._spider = crawler.spider
        self._session = session = Session.of(crawler)
        self._url_spider = session.url_spider
        self._frontier = frontier
        self._shelf = shelf
        self._opening = opening
        # It only logs and counts, as projects expect of DUPEFILTER_DEBUG and `dupefilter/filtered`.
        self._stock_filter = RFPDupeFilter(debug=crawler.settings.getbool("DUPEFILTER_DEBUG"))
        # Only the store knows every request, but most repeats are of one that was just scheduled.
        self._recent: Recent[int] = Recent(_RECENT_KEYS)
        # Requests that the store may yet turn out to know, by their stored text.
        self._unsent: dict[str | None, Request] = {}
        self._sent: dict[str | None, Request] = {}
        self._start_request: Request | None = None
        self._started = 0
        session.journal.after_lapse.append(self._recent.clear)
        session.journal.before_commit.append(self._before_commit)
        session.journal.after_commit.append(self._drop_known)

    async def watch_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        journal = self._session.journal
        async for output in start:
            await journal.keep_up()
            # The next run starts again, and Scrapy would not close before `start` pauses or ends.
            if journal.broken or self._session.engine.closing:
                return
            if isinstance(output, Request):
                self._start_request = output
                self._started += 1
            yield output

    async def start_again(self) -> None:
        """Schedule the start requests once more. Those that the store knows are filtered as ever."""
        self._recent.clear()
        self._started = 0
        async for output in self.watch_start(await self._session.engine.start_again()):
            if isinstance(output, Request):
                self._crawler.engine.crawl(output)

    def accept(self, request: Request) -> bool:
        output = current_output.get()
        parent, place = None, None
        if output and output.value is request and output.visit.entry:
            parent, place = output.visit, (output.visit.entry.key, output.number)
        key = self._key(request, place)
        if parent:
            parent.links = parent.links or []
            parent.links.append(key)
        seen = key in self._recent
        self._recent.add(key)
        if seen and not request.dont_filter:
            self._stock_filter.log(request, self._spider)
            return False
        lead = self._lead(request, key, parent.entry if parent else None)
        if lead.seed:
            self._session.start_hosts.add(lead.host)
            lead = self._opening.start(lead)
        if not self._opening.hold(parent, Child(lead, request)):
            self._add(lead, request)
        return True

    def accept_successor(self, request: Request, previous: Request, visit: Visit, entry: Entry) -> bool:
        """Queue a redirect's target or a retry, in the same commit as the visit that it replaces."""
        spider = self._url_spider
        key = self._page_key(request)
        if (request.dont_filter or spider) and key == self._page_key(previous):
            key, again, refusal, visit.verdict = entry.key, True, None, None
        else:
            again, refusal = False, None
            if spider is None:
                key = self._key(request, (entry.key, -1))
            elif entry.depth == 0:
                spider.seed_moved(entry.url, request.url)
            else:
                refusal = spider.refusal(request.url, linked=False, named_for=named_for(entry))
            # A gate that sends the crawler back where it came from has set a cookie on the way.
            if spider and key in map(self._session.page_key, request.meta.get("redirect_urls", ())):
                again = True
            visit.verdict = judge_successor(self._session, entry, previous, request, key, visit.at)
        lead = self._lead(request, key, entry)._replace(depth=entry.depth, again=again, refusal=refusal)
        if site := named_for(entry):  # a sitemap that has moved is still that site's
            lead = lead._replace(memo={NAMED_FOR: site})
        visit.successor = lead = self._opening.follow(visit, lead)
        if refusal:
            self._shelf.release(lead.request)
            return False
        self._unsent[lead.request] = request
        self._frontier.announce(lead.host, lead.priority if lead.priority > HIGHEST_PRIORITY else None)
        return True

    def finishing(self, visit: Visit) -> None:
        for lead, request in self._opening.ended(visit):
            self._add(lead, request)

    def _add(self, lead: Lead, request: Request) -> None:
        self._unsent[lead.request] = request
        self._session.journal.add_lead(lead)
        self._frontier.announce(lead.host, lead.priority)

    def _key(self, request: Request, place: tuple[int, int] | None) -> int:
        """`place` is the key of the request's parent, and its number among that one's outputs."""
        if not request.dont_filter:
            return self._page_key(request)
        # Such a request is new each time, but not when its parent is run again after a crash.
        where = place or (self._started if request is self._start_request else os.urandom(8))
        return key_of(repr((self._page_key(request), where)).encode())

    def _page_key(self, request: Request) -> int:
        if self._url_spider and request.method == "GET" and not request.body:
            return self._session.page_key(request.url)
        return self._session.visits.request_key(request)

    def _lead(self, request: Request, key: int, parent: Entry | None) -> Lead:
        url = without_credentials(request.url).encode(errors="replace").decode()
        depth = request.meta.get("depth")
        seed = request is self._start_request
        if seed:
            self._start_request = None  # the same object may be scheduled again
        return Lead(
            key,
            url,
            host_of(url),
            depth=depth if isinstance(depth, int) else 0,
            via=parent.key if parent else None,
            request=self._shelf.put(request, parent.request if parent else None),
            url_key=None if key == url_key(url) else url_key(url),
            priority=max(-HIGHEST_PRIORITY, min(request.priority, HIGHEST_PRIORITY)),
            seed=seed,
            sure=request.dont_filter or request.method != "GET" or bool(request.body),
            shares=_shares(request),
        )

    def _before_commit(self) -> None:
        self._sent, self._unsent = self._unsent, {}

    def _drop_known(self, visits: list[Visit], receipt: Receipt) -> None:
        """Report, as Scrapy's own filter does at once, the requests that the store had already seen."""
        for lead in receipt.known:
            self._shelf.release(lead.request)
            if request := self._sent.get(lead.request):
                self._crawler.stats.inc_value("scheduler/enqueued", -1)
                self._stock_filter.log(request, self._spider)
                self._crawler.signals.send_catch_log(
                    signals.request_dropped, request=request, spider=self._spider
                )
        self._sent = {}


def _shares(request: Request) -> float:
    shares = request.meta.get("forager_shares")
    return float(shares) if isinstance(shares, int | float) and 0 < shares < inf else 0.0
