"""The last step before the wire, where every request waits for its turn: robots.txt and media too."""

import logging
import random
import time
from math import inf
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import call_later

from scrapy_forager.pages.headers import retry_after
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.faults import Refusal, fault_of
from scrapy_forager.scheduler_ext.lanes import LEAD, HostLane
from scrapy_forager.scheduler_ext.lifecycle import Fault
from scrapy_forager.scheduler_ext.pacing import PATIENCE, Turn
from scrapy_forager.scheduler_ext.parsed import header_values
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.waiting import Bell, Queues
from scrapy_forager.store.records import State

logger = logging.getLogger(__name__)

NOT_A_PAGE = "forager_not_a_page"  # in `meta`: it counts for no quota and says nothing of a site's health

_LONGEST_WAIT = 2.0  # for a request that can go back to the frontier
_LOOP_TURNS_TO_SEND = 3
_REFUSALS_IN_A_BAN = 3


class GateMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._session = Session.of(crawler)
        self._pacer = self._session.pacer
        self._engine = self._session.engine
        self._turns: dict[Request, Turn] = {}
        self._queues = Queues()
        self._room = Bell()
        self._pacer.listeners.append(lambda _: self._room.ring_soon())

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> Request | None:
        if not request.url.startswith("http"):
            return None
        name = host_of(request.url)
        host = self._pacer.host(name)
        limits = self._take_limits(request, name)
        now = time.time()
        if name in self._queues or self._pacer.free_at(name, now) > now:
            async with self._queues.turn(name):
                if not await self._wait(request, name):
                    return self._postpone(request)
        self._session.arrive(request)
        turn = self._turns[request] = self._pacer.start(
            name, time.time(), is_page=NOT_A_PAGE not in request.meta
        )
        if limits:
            host.stretch = max(1 + random.uniform(-limits[2], limits[2]), 0)
            self._engine.clear_slot(request, int(min(host.concurrency, 2**31)))
        if any(lane.delay for lane in turn.lanes):
            self._note_departure(turn, _LOOP_TURNS_TO_SEND)
        return None

    def _take_limits(self, request: Request, name: str) -> tuple[float, int, float] | None:
        """Pace the host as its download slot would. A slot that the spider names paces itself."""
        limits = self._engine.slot_limits(request, name)
        host = self._pacer.host(name)
        host.base_delay, host.base_concurrency = limits[:2] if limits else (0, inf)
        return limits

    async def _wait(self, request: Request, name: str) -> bool:
        """Wait for the request's turn. False if it had better go back to the scheduler."""
        scheduled = request.callback is not NO_CALLBACK
        ours = self._session.visit_for(request) is not None
        while (wait := self._pacer.free_at(name, now := time.time()) - now) > 0:
            closed_for = self._pacer.closed_until(name, now) - now
            if ours and (closed_for > _LONGEST_WAIT or (self._engine.closing and wait > LEAD)):
                return False
            if closed_for > _LONGEST_WAIT and self._engine.closing and scheduled:
                return False
            if closed_for > PATIENCE and not scheduled:
                raise Refusal(State.FAILED, "site-closed: it is paused, outside its hours or over its quota")
            if wait <= LEAD:
                await self._room.wait(wait)
                continue
            with self._engine.seat_lent():
                await self._room.wait(min(wait, 0.5))
        return True

    def _postpone(self, request: Request) -> Request:
        if visit := self._session.visit_for(request):
            visit.postponed = True
            return request
        return request.replace(dont_filter=True)

    def _note_departure(self, turn: Turn, loop_turns: int) -> None:
        """The download handler writes a request a few turns of the event loop after this gate."""
        self._pacer.sent(turn, time.time())
        if loop_turns:
            call_later(0, self._note_departure, turn, loop_turns - 1)

    def process_response(self, request: Request, response: Response) -> Response:
        if (turn := self._turns.pop(request, None)) is None:
            return response  # from a cache
        now, host, status = time.time(), turn.host, response.status
        self._take_limits(request, host_of(request.url))  # AutoThrottle has just had its say
        if status in (429, 503):
            self._slow_down(request, response, turn, now)
        if status >= 500 or status in (403, 429):
            banned = status < 500 and host.failures_in_row + 1 >= _REFUSALS_IN_A_BAN
            self._failed(request, host, Fault.SERVER if status >= 500 else Fault.BAN if banned else None, now)
        elif turn.is_page:
            host.recover(now, gave_page=status < 300)
            host.time_answer(request.meta.get("download_latency", now - turn.started))
        self._pacer.finish(turn, now, len(response.body))
        return response

    def _slow_down(self, request: Request, response: Response, turn: Turn, now: float) -> None:
        date = next(iter(header_values(response, "Date")), None)
        waits = [retry_after(value, now=now, date=date) for value in header_values(response, "Retry-After")]
        if wait := max(filter(None, waits), default=None):
            if turn.host.paused_until < now:
                logger.info("%s asks to be left alone for %.0f s (Retry-After).", host_of(request.url), wait)
            turn.host.pause(wait, now)
            self._session.count("politeness/retry-after")
        # One broken page that fails again says nothing new about its host.
        elif not (request.meta.get("retry_times") and turn.host.backoff):
            turn.host.back_off(now, started=turn.started)
            self._session.count("politeness/back-off")

    def process_exception(self, request: Request, exception: Exception) -> None:
        now = time.time()
        if isinstance(exception, Refusal):
            fault = exception.fault
        else:
            fault = (
                None if isinstance(exception, IgnoreRequest | DownloadCancelledError) else fault_of(exception)
            )
        if fault:
            self._failed(request, self._pacer.host(host_of(request.url)), fault, now)
        if turn := self._turns.pop(request, None):
            self._pacer.finish(turn, now)

    def _failed(self, request: Request, host: HostLane, fault: Fault | None, now: float) -> None:
        if NOT_A_PAGE in request.meta or request.meta.get("retry_times"):
            return
        host.failures_in_row += 1
        if fault:
            host.faults[fault] += 1
            self._session.count(f"faults/{fault}")
        # Another spider's errbacks expect to hear of each request, so only ours leaves a site alone.
        if host.is_down and self._session.url_spider and host.resting_until < now:
            logger.warning("%s seems to be down; its other URLs stay queued.", host_of(request.url))
            host.resting_until = now + 2 * PATIENCE
