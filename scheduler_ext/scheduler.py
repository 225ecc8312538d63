"""The Scrapy scheduler: an adapter between the engine on one side, and the frontier and journal."""

import logging
import time
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, Self

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncio import CallLaterResult, call_later
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from scrapy_forager.scheduler_ext.engine import Result
from scrapy_forager.scheduler_ext.frontier import Frontier, refill_pause
from scrapy_forager.scheduler_ext.judge import judge_answer
from scrapy_forager.scheduler_ext.ordering.ranking import Ranking
from scrapy_forager.scheduler_ext.outcomes import Verdict, Visit, named_for
from scrapy_forager.scheduler_ext.politeness.pacing import PATIENCE
from scrapy_forager.scheduler_ext.recording.runs import BROKEN, PAUSED, SEEDS_FAILED, has_finished
from scrapy_forager.scheduler_ext.requests.codec import UnstorableError
from scrapy_forager.scheduler_ext.requests.intake import Intake
from scrapy_forager.scheduler_ext.requests.opening import Opening
from scrapy_forager.scheduler_ext.requests.shelf import Shelf
from scrapy_forager.scheduler_ext.requests.stale import SET_ASIDE, StaleRequests
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.supply import Supply, Wants
from scrapy_forager.store.format import IN_MEMORY, SUBMITTED
from scrapy_forager.store.records import Entry, State, Trust

if TYPE_CHECKING:
    from scrapy_forager.scheduler_ext.teamwork.start_urls import StartUrls

logger = logging.getLogger(__name__)

# Scrapy bounds the bodies in hand, but a parsed page takes many times its body.
_MOST_PAGES_IN_HAND = 32


class Scheduler(BaseScheduler):
    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._session = session = Session.of(crawler)
        session.open_store()
        self._journal = journal = session.journal
        self._seats = crawler.settings.getint("CONCURRENT_REQUESTS")
        self._frontier = Frontier(session.order, session.pacer, self._seats, journal.ledger.visited)
        self._shelf = Shelf(crawler.spider, alone=journal.store.crew is None)
        self._opening = Opening()
        self._intake = Intake(crawler, self._frontier, self._shelf, self._opening)
        self._ranking = Ranking(journal)
        self._under_way: dict[Visit, Entry] = {}
        self._answered = 0  # those of them that have left the downloader
        self._replaced: tuple[Request, Request, Visit] | None = None  # successor, request, visit
        self._alarm: CallLaterResult | None = None
        self._alarm_at = inf
        self._start_urls: StartUrls | None = None
        self._stale: StaleRequests | None = None  # in a resumed run of another spider than ours

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        session = self._session
        session.visits.dispatcher = self._journal.reader = self
        session.pacer.listeners.append(lambda _: session.engine.wake())
        session.engine.follow_start(self._intake.watch_start)
        self._crawler.signals.connect(self._idle, signals.spider_idle)
        self._crawler.signals.connect(self._callback_failed, signals.spider_error)
        self._journal.before_commit.append(self._note_requests_in_memory)
        await session.begin()
        if session.team:
            session.team.frontier = self._frontier
        if hasattr(self._crawler.spider, "make_request_from_data"):  # one of scrapy-redis's spiders
            from scrapy_forager.scheduler_ext.teamwork.redis_spider import feed  # slow to import

            self._start_urls = feed(self._crawler)
        if session.resumed:
            self._opening.begin(time.time())
            self._frontier.floor = self._opening.floor
        if session.resumed and not (session.url_spider or self._journal.broken):
            self._stale = StaleRequests(session, self._shelf, self._intake.start_again)
            await self._stale.begin()

    def close(self, reason: str) -> Deferred[None]:
        if self._alarm:
            self._alarm.cancel()
        has_next_run = has_finished(reason) and not self._session.recorder.temporary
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
        if self._journal.broken:
            return False
        if (spider := self._session.url_spider) and spider.watching:
            return True
        if self._start_urls and not self._start_urls.drained:
            return True
        if (team := self._session.team) and team.has_work:
            return True
        if self._frontier.hungry or not (self._journal.is_clear and self._frontier.is_empty):
            return True
        if self._stale and self._stale.has_work():
            return True
        resume = self._frontier.next_resume
        # Without a store no later run could take over, and on stock Scrapy the spider would have finished.
        stays = self._session.recorder.temporary and not self._session.url_spider
        return resume is not None and bool(stays or resume < time.time() + PATIENCE)

    def next_request(self) -> Request | None:
        if self._journal.is_behind or (self._answered >= _MOST_PAGES_IN_HAND and self._session.url_spider):
            return None
        now, frontier = time.time(), self._frontier
        if self._opening.active:
            self._end_opening_if_over(now)
        while not self._journal.broken and (entry := frontier.pop(now)):
            made = self._request_for(entry)
            if isinstance(made, Request):
                self._hand_out(entry, made, now)
                return made
            frontier.downloaded(entry)
            self._journal.add_visit(Visit(entry, now, verdict=made))
        if frontier.hungry and self._under_way:
            pause = refill_pause(len(self._under_way), self._seats)
            self._journal.commit_within(self._journal.last_commit + pause - time.monotonic())
        elif frontier.hungry or (frontier.is_drained and not self._under_way):
            self._journal.commit_within(0)
        self._set_alarm(now)
        return None

    def _end_opening_if_over(self, now: float) -> None:
        opening, frontier = self._opening, self._frontier
        waiting = opening.is_waiting(now, starting=self._session.engine.starting)
        if not (waiting or frontier.may_have(int(opening.floor))):
            opening.end()
            frontier.floor = opening.floor

    def _request_for(self, entry: Entry) -> Request | Verdict | None:
        spider = self._session.url_spider
        if self._stale and self._stale.is_hopeless(entry):
            return SET_ASIDE
        try:
            if entry.request is not None:
                request = self._shelf.get(entry.request)
                # A spider may schedule one object twice.
                return request.copy() if self._session.visit_for(request) else request
        except UnstorableError as error:
            if spider is None:
                logger.warning(
                    "Dropping the stored request for %s, since %s.", entry.url.split("?")[0], error
                )
                return Verdict(State.UNKNOWN, f"unreadable-request: {error}")
        if spider is None:
            return Verdict(State.UNKNOWN, "unreadable-request: another kind of spider queued it")
        # The rules may have changed since it was queued. What has been fetched stays as it is.
        is_new = entry.state is State.QUEUED
        if entry.depth:
            is_sure = entry.trust == Trust.SURE
            refusal = spider.refusal(entry.url, linked=is_new and not is_sure, named_for=named_for(entry))
            if refusal and SUBMITTED in entry.recall():
                refusal = None
        else:
            refusal = spider.seed_refusal(entry)
        if refusal:
            return Verdict(State.SKIPPED, refusal) if is_new else None
        return spider.request_for(entry)

    def _hand_out(self, entry: Entry, request: Request, now: float) -> None:
        visit = Visit(entry)
        self._under_way[visit] = entry
        self._opening.handed_out(visit)
        if entry.via is None and entry.request:  # a long `start` has named many hosts since this one
            self._session.start_hosts.add(entry.host)
        self._session.visits.hand_out(request, visit, self._session.pacer.expect(entry.host, now))
        self._crawler.stats.inc_value("scheduler/dequeued")

    def _set_alarm(self, now: float) -> None:
        if (at := self._frontier.next_alarm) < self._alarm_at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm, self._alarm_at = call_later(max(at - now, 0), self._ring), at

    def _ring(self) -> None:
        self._alarm_at = inf
        self._session.engine.wake()

    def _idle(self) -> None:
        if self._journal.broken:
            raise CloseSpider(BROKEN)
        if (spider := self._session.url_spider) and (error := spider.seed_error()):
            self._session.recorder.stop(SEEDS_FAILED, error)
            raise CloseSpider(SEEDS_FAILED)
        if (resume := self._frontier.next_resume) is not None:
            logger.warning(
                "URLs still wait on sites that are paused, down, outside their hours or over their quota."
                " %s; the first site reopens in %d minutes.",
                "Set FORAGER_STORE to keep them for a later run"
                if self._session.recorder.temporary
                else "A run on the same FORAGER_STORE will fetch them",
                (resume - time.time()) / 60 + 1,
            )
            raise CloseSpider(PAUSED)

    # The session's calls, as a visit takes its course

    def downloaded(self, visit: Visit, request: Request, result: Result) -> bool:
        entry = self._under_way[visit]
        self._frontier.downloaded(entry)
        if visit.postponed:
            del self._under_way[visit]
            self._opening.ended(visit)
            self._frontier.put_back(entry)
            return False
        in_opening = self._opening.is_step(visit)
        if self._stale and self._stale.sets_aside(entry, request, result, in_opening=in_opening):
            self._opening.ended(visit)
            self._shelf.release(self._under_way.pop(visit).request)
            self._journal.add_visit(Visit(entry, visit.at, verdict=SET_ASIDE))
            return False
        self._answered += 1
        if isinstance(result, Request):
            self._replaced = result, request, visit
            visit.verdict = Verdict(State.SKIPPED, "middleware: the request that replaced it was refused")
        else:
            answer = result if isinstance(result, Response) else result.value or Exception()
            visit.verdict = judge_answer(self._session, entry, answer, visit.at)
        return True

    def _callback_failed(self, failure: Failure, response: Response | Failure | None) -> None:
        visit = self._session.visit_for(response) if response is not None else None
        if visit and visit.verdict and visit.verdict.state is State.STORED and not visit.documents:
            reason = f"spider-error: {type(failure.value).__name__}"
            visit.verdict = replace(visit.verdict, state=State.FAILED, reason=reason)

    def finishing(self, visit: Visit) -> None:
        self._answered -= 1
        self._intake.finishing(visit)
        for lead in visit.leads:
            if not lead.refusal:
                self._frontier.announce(lead.host)
        self._shelf.release(self._under_way.pop(visit).request)

    # The journal's calls, around each commit

    def _note_requests_in_memory(self) -> None:
        self._journal.set_fact(IN_MEMORY, self._shelf.has_unstorable)

    def wants(self) -> Wants:
        return self._frontier.wants(time.time())

    def supplied(self, supply: Supply, visits: list[Visit]) -> None:
        self._frontier.refill(supply, (visit.entry for visit in visits if visit.entry))
        self._journal.batch_size = self._frontier.batch_size
        if self._session.order.uses_rank:
            self._ranking.keep_current()
        self._session.engine.close_idle_connections()
        self._session.engine.wake()
