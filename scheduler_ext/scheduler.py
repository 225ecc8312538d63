"""The Scrapy scheduler: an adapter between the engine on one side, and the frontier and writer."""

import logging
import time
from math import inf
from typing import TYPE_CHECKING

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncio import CallLaterResult, call_later
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from scrapy_forager.crawling.visit import OpenVisit, Stage
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, Trust, UrlRecord
from scrapy_forager.model.visits import Verdict, Visit
from scrapy_forager.policies.politeness.pacing import PATIENCE
from scrapy_forager.scheduler_ext.compat import Result
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.frontier import Frontier, refill_pause
from scrapy_forager.scheduler_ext.judge import Judge
from scrapy_forager.scheduler_ext.ranking import Ranking
from scrapy_forager.scheduler_ext.refill import Refill, RefillRequest
from scrapy_forager.scheduler_ext.requests.cache import RequestCache
from scrapy_forager.scheduler_ext.requests.codec import UnstorableError
from scrapy_forager.scheduler_ext.requests.intake import Intake
from scrapy_forager.scheduler_ext.requests.resume_phase import ResumePhase
from scrapy_forager.scheduler_ext.requests.stale import SET_ASIDE, StaleRequests
from scrapy_forager.scheduler_ext.runs.resuming import BROKEN, PAUSED, SEEDS_FAILED, has_finished
from scrapy_forager.store.format import IN_MEMORY, NAMED_FOR, SUBMITTED

if TYPE_CHECKING:
    from scrapy_forager.scheduler_ext.requests.start_urls import StartUrls

logger = logging.getLogger(__name__)

# Scrapy bounds the bodies in hand, but a parsed page takes many times its body.
_MOST_PAGES_IN_HAND = 32
_SUCCESSOR_REFUSED = Reason(Code.MIDDLEWARE, "the request that replaced it was refused")


class Scheduler(Component, BaseScheduler):
    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._compat, self._order, self._pacer = context.compat, context.order, context.pacer
        self._run, self._start_hosts, self._tracker = context.run, context.start_hosts, context.tracker
        self._url_spider = context.url_spider
        self._writer = writer = context.run.writer
        self._permits = crawler.settings.getint("CONCURRENT_REQUESTS")
        # Frequent early commits sharpen the order a little, which is not worth their CPU to another spider.
        shortest_batch = 0 if self._url_spider else 2 * self._permits
        visited = writer.committer.visited
        self._frontier = Frontier(context.order, context.pacer, self._permits, visited, shortest_batch)
        self._cache = RequestCache(crawler.spider, alone=writer.store.cluster is None)
        self._resume_phase = ResumePhase()
        self._judge = Judge(context.options, context.pacer, by_url=bool(context.url_spider))
        self._intake = Intake(crawler, self._judge, self._frontier, self._cache, self._resume_phase)
        self._ranking = Ranking(writer)
        self._under_way: dict[OpenVisit, UrlRecord] = {}
        self._answered = 0  # those of them that have left the downloader
        self._replaced: tuple[Request, Request, OpenVisit] | None = None  # successor, request, visit
        self._alarm: CallLaterResult | None = None
        self._alarm_at = inf
        self._start_urls: StartUrls | None = None
        self._stale: StaleRequests | None = None  # in a resumed run of another spider than ours

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        self._tracker.dispatcher = self._writer.reader = self
        self._pacer.listeners.append(lambda _: self._compat.wake())
        self._compat.follow_start(self._intake.watch_start)
        self._crawler.signals.connect(self._idle, signals.spider_idle)
        self._writer.before_commit.append(self._note_requests_in_memory)
        await self._run.begin()
        if self._run.cluster_client:
            self._run.cluster_client.frontier = self._frontier
        if hasattr(self._crawler.spider, "make_request_from_data"):  # one of scrapy-redis's spiders
            from scrapy_forager.scheduler_ext.requests.redis_spider import feed  # slow to import

            self._start_urls = feed(self._crawler)
        if self._run.resumed:
            self._resume_phase.begin(time.time())
            self._frontier.floor = self._resume_phase.floor
        if self._run.resumed and not (self._url_spider or self._writer.broken):
            self._stale = StaleRequests(self._run, self._compat, self._cache, self._intake.start_again)
            await self._stale.begin()

    def close(self, reason: str) -> Deferred[None]:
        if self._alarm:
            self._alarm.cancel()
        has_next_run = has_finished(reason) and not self._run.temporary
        return deferred_from_coro(self._ranking.close(finished=has_next_run))

    def __len__(self) -> int:
        return self._frontier.waiting

    def __bool__(self) -> bool:
        return True

    def enqueue_request(self, request: Request) -> bool:
        if self._replaced and self._replaced[0] is request:
            (_, previous, visit), self._replaced = self._replaced, None
            accepted = self._intake.accept_successor(request, previous, visit, self._under_way[visit])
        else:
            accepted = self._intake.accept(request)
        self._crawler.stats.inc_value("scheduler/enqueued", int(accepted))
        return accepted

    def has_pending_requests(self) -> bool:
        if self._writer.broken:
            return False
        if (spider := self._url_spider) and spider.watching:
            return True
        if self._start_urls and not self._start_urls.drained:
            return True
        if (cluster_client := self._run.cluster_client) and cluster_client.has_work:
            return True
        if self._frontier.hungry or not (self._writer.is_clear and self._frontier.is_empty):
            return True
        if self._stale and self._stale.has_work():
            return True
        resume = self._frontier.next_resume
        # Without a store no later run could take over, and on stock Scrapy the spider would have finished.
        stays = self._run.temporary and not self._url_spider
        return resume is not None and bool(stays or resume < time.time() + PATIENCE)

    def next_request(self) -> Request | None:
        if self._writer.is_behind or (self._answered >= _MOST_PAGES_IN_HAND and self._url_spider):
            return None
        now, frontier = time.time(), self._frontier
        if self._resume_phase.active:
            self._end_resume_phase_if_over(now)
        while not self._writer.broken and (record := frontier.pop(now)):
            made = self._request_for(record)
            if isinstance(made, Request):
                self._hand_out(record, made, now)
                return made
            frontier.downloaded(record)
            self._writer.add_visit(Visit(record, now, verdict=made))
        if frontier.hungry and self._under_way:
            pause = refill_pause(len(self._under_way), self._permits)
            self._writer.commit_within(self._writer.last_commit + pause - time.monotonic())
        elif frontier.hungry or (frontier.is_drained and not self._under_way):
            self._writer.commit_within(0)
        self._set_alarm(now)
        return None

    def _end_resume_phase_if_over(self, now: float) -> None:
        resume_phase, frontier = self._resume_phase, self._frontier
        waiting = resume_phase.is_waiting(now, starting=self._compat.starting)
        if not (waiting or frontier.may_have(int(resume_phase.floor))):
            resume_phase.end()
            frontier.floor = resume_phase.floor

    def _request_for(self, record: UrlRecord) -> Request | Verdict | None:
        spider = self._url_spider
        if self._stale and self._stale.is_hopeless(record):
            return SET_ASIDE
        try:
            if record.request is not None:
                request = self._cache.get(record.request)
                # A spider may schedule one object twice.
                return request.copy() if self._tracker.get(request) else request
        except UnstorableError as error:
            if spider is None:
                logger.warning(
                    "Dropping the stored request for %s, since %s.", record.url.split("?")[0], error
                )
                return Verdict(State.UNKNOWN, Reason(Code.UNREADABLE_REQUEST, str(error)))
        if spider is None:
            return Verdict(State.UNKNOWN, Reason(Code.UNREADABLE_REQUEST, "another kind of spider queued it"))
        # The rules may have changed since it was queued. What has been fetched stays as it is.
        is_new = record.state is State.QUEUED
        if record.depth:
            is_sure = record.trust == Trust.SURE
            refusal = spider.refusal(
                record.url, linked=is_new and not is_sure, named_for=record.lookup(NAMED_FOR)
            )
            if refusal and record.lookup(SUBMITTED):
                refusal = None
        else:
            refusal = spider.seed_refusal(record)
        if refusal:
            return Verdict(State.SKIPPED, refusal) if is_new else None
        return spider.request_for(record)

    def _hand_out(self, record: UrlRecord, request: Request, now: float) -> None:
        visit = self._tracker.hand_out(request, record, now)
        self._under_way[visit] = record
        self._resume_phase.handed_out(visit)
        if record.via is None and record.request:  # a long `start` has named many hosts since this one
            self._start_hosts.add(record.host)
        self._crawler.stats.inc_value("scheduler/dequeued")

    def _set_alarm(self, now: float) -> None:
        if (at := self._frontier.next_alarm) < self._alarm_at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm, self._alarm_at = call_later(max(at - now, 0), self._ring), at

    def _ring(self) -> None:
        self._alarm_at = inf
        self._compat.wake()

    def _idle(self) -> None:
        if self._writer.broken:
            raise CloseSpider(BROKEN)
        if (spider := self._url_spider) and (error := spider.seed_error()):
            self._run.stop(SEEDS_FAILED, error)
            raise CloseSpider(SEEDS_FAILED)
        if (resume := self._frontier.next_resume) is not None:
            logger.warning(
                "URLs still wait on sites that are paused, down, outside their hours or over their quota."
                " %s; the first site reopens in %d minutes.",
                "Set FORAGER_STORE to keep them for a later run"
                if self._run.temporary
                else "A run on the same FORAGER_STORE will fetch them",
                (resume - time.time()) / 60 + 1,
            )
            raise CloseSpider(PAUSED)

    # The tracker's calls, as a visit takes its course

    def downloaded(self, visit: OpenVisit, request: Request, result: Result) -> bool:
        record = self._under_way[visit]
        self._frontier.downloaded(record)
        if visit.postponed:
            del self._under_way[visit]
            self._resume_phase.ended(visit)
            self._frontier.put_back(record)
            return False
        in_resume_phase = self._resume_phase.is_step(visit)
        if self._stale and self._stale.sets_aside(record, request, result, in_resume_phase=in_resume_phase):
            self._resume_phase.ended(visit)
            self._cache.release(self._under_way.pop(visit).request)
            self._writer.add_visit(Visit(record, visit.at, verdict=SET_ASIDE))
            return False
        self._answered += 1
        if isinstance(result, Request):
            self._replaced = result, request, visit
            visit.judge(Stage.FETCH, Verdict(State.SKIPPED, _SUCCESSOR_REFUSED))
        else:
            answer = result if isinstance(result, Response) else result.value or Exception()
            visit.judge(Stage.FETCH, self._judge.answer(record, request, answer, visit.at))
        return True

    def finishing(self, visit: OpenVisit) -> None:
        self._answered -= 1
        self._intake.finishing(visit)
        for outlink in visit.decision.outlinks:
            if not outlink.refusal:
                self._frontier.announce(outlink.host)
        self._cache.release(self._under_way.pop(visit).request)

    # The writer's calls, around each commit

    def _note_requests_in_memory(self) -> None:
        self._writer.set_crawl_state(IN_MEMORY, self._cache.has_unstorable)

    def wants(self) -> RefillRequest:
        return self._frontier.wants(time.time())

    def refilled(self, refill: Refill, visits: list[Visit]) -> None:
        self._frontier.refill(refill, (visit.record for visit in visits if visit.record))
        self._writer.batch_size = self._frontier.batch_size
        if self._order.uses_rank:
            self._ranking.keep_current()
        self._compat.close_idle_connections()
        self._compat.wake()
