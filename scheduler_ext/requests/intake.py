"""Turns the requests that Scrapy schedules into outlinks for the store."""

import os
from collections.abc import AsyncIterator
from math import inf
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter

from scrapy_forager.crawling.visit import OpenVisit
from scrapy_forager.model.recent import Recent
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import Outlink, Visit
from scrapy_forager.pages.urls import document_key, host_of, key_of, url_key, without_credentials
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.frontier import Frontier
from scrapy_forager.scheduler_ext.judge import Judge
from scrapy_forager.scheduler_ext.requests.cache import RequestCache
from scrapy_forager.scheduler_ext.requests.resume_phase import HIGHEST_PRIORITY, Child, ResumePhase
from scrapy_forager.scheduler_ext.tracker import current_output
from scrapy_forager.store.format import NAMED_FOR

_RECENT_KEYS = 50_000
_STARTS_A_TURN = 16


class Intake:
    def __init__(
        self,
        crawler: Crawler,
        judge: Judge,
        frontier: Frontier,
        cache: RequestCache,
        resume_phase: ResumePhase,
    ) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._spider = crawler.spider
        context = CrawlContext.of(crawler)
        self._compat, self._guesses, self._run = context.compat, context.guesses, context.run
        self._start_hosts, self._tracker = context.start_hosts, context.tracker
        self._url_spider = context.url_spider
        self._judge = judge
        self._frontier = frontier
        self._cache = cache
        self._resume_phase = resume_phase
        # It only logs and counts, as projects expect of DUPEFILTER_DEBUG and `dupefilter/filtered`.
        self._stock_filter = RFPDupeFilter(debug=crawler.settings.getbool("DUPEFILTER_DEBUG"))
        # Only the store knows every request, but most repeats are of one that was just scheduled.
        self._recent: Recent[int] = Recent(_RECENT_KEYS)
        # Requests that the store may yet turn out to know, by their stored text.
        self._unsent: dict[str | None, Request] = {}
        self._sent: dict[str | None, Request] = {}
        self._start_request: Request | None = None
        self._started = 0
        context.run.writer.after_lapse.append(self._recent.clear)
        context.run.writer.before_commit.append(self._before_commit)
        context.run.writer.after_commit.append(self._drop_known)

    async def watch_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        writer = self._run.writer
        async for output in start:
            await writer.keep_up()
            # The next run starts again, and Scrapy would not close before `start` pauses or ends.
            if writer.broken or self._compat.closing:
                return
            if isinstance(output, Request):
                self._start_request = output
                self._started += 1
                # Scrapy takes one for each turn of the event loop, which would cost a commit for every few.
                if (self._started - 1) % _STARTS_A_TURN:
                    self._crawler.engine.crawl(output)
                    continue
            yield output

    async def start_again(self) -> None:
        """Schedule the start requests once more. Those that the store knows are filtered as ever."""
        self._recent.clear()
        self._started = 0
        async for output in self.watch_start(await self._compat.start_again()):
            if isinstance(output, Request):
                self._crawler.engine.crawl(output)

    def accept(self, request: Request) -> bool:
        output = current_output.get()
        parent, place = None, None
        if output and output.value is request and output.visit.record:
            parent, place = output.visit, (output.visit.record.key, output.number)
        key = self._key(request, place)
        if parent:
            parent.note_request(key)
        seen = key in self._recent
        self._recent.add(key)
        if seen and not request.dont_filter:
            self._stock_filter.log(request, self._spider)
            return False
        outlink = self._outlink(request, key, parent.record if parent else None)
        if outlink.seed:
            self._start_hosts.add(outlink.host)
            outlink = self._resume_phase.start(outlink)
        if not self._resume_phase.hold(parent, Child(outlink, request)):
            self._add(outlink, request)
        return True

    def accept_successor(
        self, request: Request, previous: Request, visit: OpenVisit, record: UrlRecord
    ) -> bool:
        """Queue a redirect's target or a retry, in the same commit as the visit that it replaces."""
        spider = self._url_spider
        key = self._page_key(request)
        if (request.dont_filter or spider) and key == self._page_key(previous):
            key, again, refusal, verdict = record.key, True, None, None
        else:
            again, refusal = False, None
            if spider is None:
                key = self._key(request, (record.key, -1))
            elif record.depth == 0:
                spider.seed_moved(record.url, request.url)
            else:
                refusal = spider.refusal(request.url, linked=False, named_for=record.lookup(NAMED_FOR))
            # A gate that sends the crawler back where it came from has set a cookie on the way.
            if spider and key in map(self._guesses.page_key, request.meta.get("redirect_urls", ())):
                again = True
            verdict = self._judge.successor(record, previous, request, key, visit.at)
        outlink = self._outlink(request, key, record)._replace(
            depth=record.depth, again=again, refusal=refusal
        )
        if site := record.lookup(NAMED_FOR):  # a sitemap that has moved is still that site's
            outlink = outlink._replace(metadata={NAMED_FOR: site})
        outlink = self._resume_phase.follow(visit, outlink)
        visit.replace_by(outlink, verdict)
        if refusal:
            self._cache.release(outlink.request)
            return False
        self._unsent[outlink.request] = request
        self._frontier.announce(
            outlink.host, outlink.priority if outlink.priority > HIGHEST_PRIORITY else None
        )
        return True

    def finishing(self, visit: OpenVisit) -> None:
        for outlink, request in self._resume_phase.ended(visit):
            self._add(outlink, request)

    def _add(self, outlink: Outlink, request: Request) -> None:
        self._unsent[outlink.request] = request
        self._run.writer.add_outlink(outlink)
        self._frontier.announce(outlink.host, outlink.priority)

    def _key(self, request: Request, place: tuple[int, int] | None) -> int:
        """`place` is the key of the request's parent, and its number among that one's outputs."""
        if not request.dont_filter:
            return self._page_key(request)
        # Such a request is new each time, but not when its parent is run again after a crash.
        where = place or (self._started if request is self._start_request else os.urandom(8))
        return key_of(repr((self._page_key(request), where)).encode())

    def _page_key(self, request: Request) -> int:
        if self._url_spider and request.method == "GET" and not request.body:
            return self._guesses.page_key(request.url)
        return self._tracker.request_key(request)

    def _outlink(self, request: Request, key: int, parent: UrlRecord | None) -> Outlink:
        url = without_credentials(request.url).encode(errors="replace").decode()
        page_key = url_key(url) if self._url_spider else document_key(url)
        depth = request.meta.get("depth")
        seed = request is self._start_request
        if seed:
            self._start_request = None  # the same object may be scheduled again
        return Outlink(
            key,
            url,
            host_of(url),
            depth=depth if isinstance(depth, int) else 0,
            via=parent.key if parent else None,
            request=self._cache.put(request, parent.request if parent else None),
            url_key=None if key == page_key else page_key,
            priority=max(-HIGHEST_PRIORITY, min(request.priority, HIGHEST_PRIORITY)),
            seed=seed,
            sure=request.dont_filter or request.method != "GET" or bool(request.body),
            shares=_shares(request),
        )

    def _before_commit(self) -> None:
        self._sent, self._unsent = self._unsent, {}

    def _drop_known(self, visits: list[Visit], result: CommitResult) -> None:
        """Report, as Scrapy's own filter does at once, the requests that the store had already seen."""
        for outlink in result.known:
            self._cache.release(outlink.request)
            if request := self._sent.get(outlink.request):
                self._crawler.stats.inc_value("scheduler/enqueued", -1)
                self._stock_filter.log(request, self._spider)
                self._crawler.signals.send_catch_log(
                    signals.request_dropped, request=request, spider=self._spider
                )
        self._sent = {}


def _shares(request: Request) -> float:
    shares = request.meta.get("forager_shares")
    return float(shares) if isinstance(shares, int | float) and 0 < shares < inf else 0.0
