"""The last step before the wire, where every request waits for its turn: robots.txt and media too."""

import random
import time
from contextlib import nullcontext
from math import inf
from weakref import WeakSet

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import call_later, sleep

from scrapy_forager.middlewares.asker import LONGEST_WAIT, asker_of
from scrapy_forager.middlewares.busy_urls import BusyUrls, not_before
from scrapy_forager.middlewares.host_health import HostHealth
from scrapy_forager.middlewares.wait_queues import WaitQueues
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.politeness.limiters import LEAD_TIME, Limiter, SlotLimiter
from scrapy_forager.policies.politeness.pacing import PATIENCE, Download
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import SiteClosed, blame

NOT_A_PAGE = "forager_not_a_page"  # in `meta`: it counts for no quota and says nothing of a site's health

_SHORT_STOP = 2.0
_LOOK_UP_EVERY = 0.5  # to see whether the crawl is closing
# The download handler has written a request this many turns of the event loop after the throttle.
_TURNS_TO_SEND, _TURNS_TO_CONNECT_AND_SEND = 2, 4


class ThrottleMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._compat, self._pacer, self._tracker = context.compat, context.pacer, context.tracker
        self._url_spider = context.url_spider
        self._vitals = context.run.vitals
        pacer = context.pacer
        self._host_health = HostHealth(crawler)
        self._busy_urls = BusyUrls(crawler, self._host_health)
        self._downloads: dict[Request, Download] = {}
        self._sent_back: WeakSet[Request] = WeakSet()
        self._page_queues = WaitQueues()
        self._subrequest_queues = WaitQueues()  # or they would stand behind the host's next page
        settings = crawler.settings
        crawler.signals.connect(self._compat.adapt_aiohttp, signals.spider_opened)
        pacer.listeners += [self._subrequest_queues.notify, self._page_queues.notify]
        pacer.worker.concurrency = settings.getint("CONCURRENT_REQUESTS") or inf
        pacer.usual_slot.base_delay = settings.getfloat("DOWNLOAD_DELAY")
        pacer.usual_slot.base_concurrency = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")

    async def process_request(self, request: Request) -> None:
        name = host_of(request.url)
        slot, jitter = await self._wait(request, name)
        if not_before(request) > time.time():
            await self._wait_alone(request)
            slot, jitter = await self._wait(request, name)
        named_slot = None if slot is self._pacer.host(name) else slot
        is_page = NOT_A_PAGE not in request.meta
        download = self._pacer.start(name, time.time(), is_page=is_page, slot=named_slot)
        self._downloads[request] = download
        if not asker_of(request):
            self._vitals.asked(request, name, download.host.planned_delay(download.started), download.started)
        self._tracker.arrive(request)
        slot.stretch = max(1 + random.uniform(-jitter, jitter), 0)
        self._compat.clear_slot(request, slot.widen())
        if any(limiter.delay for limiter in download.limiters):
            turns = _TURNS_TO_SEND if download.host.connected else _TURNS_TO_CONNECT_AND_SEND
            self._note_departure(download, turns)
        download.host.connected = False

    def _read_slot(self, request: Request, name: str) -> tuple[SlotLimiter, float]:
        """Take over the limits of the request's download slot. Gives its limiter and its jitter."""
        key, delay, concurrency, jitter = self._compat.slot_limits(request)
        pacer, host = self._pacer, self._pacer.host(name)
        slot: SlotLimiter = host
        # A slot that the spider has named takes the place of the host's own, and does not use up its turns.
        if key.removesuffix(".") != name and not host.has_named_slots:
            host.has_named_slots, pacer.slot(name).last_start = True, host.last_start
        if host.has_named_slots:
            host.follow(0, pacer.worker.concurrency)
            slot = pacer.slot(key)
        slot.follow(delay, concurrency)
        return slot, jitter

    def _limiters(self, slot: SlotLimiter, name: str, now: float) -> tuple[Limiter, ...]:
        slot.update(now)
        limiters = self._pacer.limiters(name, now)
        return limiters if slot in limiters else (slot, *limiters)

    async def _wait(self, request: Request, name: str) -> tuple[SlotLimiter, float]:
        """Return at a moment when every limiter has room, with the request's slot and its jitter."""
        newcomer, asker = True, asker_of(request)
        queues = self._subrequest_queues if asker else self._page_queues
        while True:
            if asker and self._gives_up(request, 0):
                raise SiteClosed
            slot, jitter = self._read_slot(request, name)
            limiters = self._limiters(slot, name, now := time.time())
            full = (
                one for one in limiters if _free_at(one, request, now) > now or (newcomer and one in queues)
            )
            if (limiter := next(full, None)) is None:
                return slot, jitter
            brief = limiter not in queues and _free_at(limiter, request, now) <= now + LEAD_TIME
            with nullcontext() if brief else self._compat.permit_lent():
                await self._wait_for(limiter, queues, request, name)
            newcomer = False

    async def _wait_alone(self, request: Request) -> None:
        """Wait out the request's own Retry-After, while others take its place."""
        self._tracker.arrive(request)
        with self._compat.permit_lent():
            while (wait := not_before(request) - time.time()) > 0:
                if (self._compat.closing or asker_of(request)) and self._gives_up(request, wait):
                    raise SiteClosed
                await sleep(min(wait, _LOOK_UP_EVERY))

    async def _wait_for(self, limiter: Limiter, queues: WaitQueues, request: Request, name: str) -> None:
        async with queues.front_of(limiter) as condition:
            while True:
                slot, _ = self._read_slot(request, name)
                limiters = self._limiters(slot, name, now := time.time())
                if limiter not in limiters or (wait := _free_at(limiter, request, now) - now) <= 0:
                    return
                if asker_of(request):
                    closed_until = max(one.closed_to_subrequests_until(now) for one in limiters)
                else:
                    closed_until = self._pacer.closed_until(name, now)
                if wait > LEAD_TIME and self._gives_up(request, closed_until - now):
                    raise SiteClosed
                await condition.wait(min(wait, _LOOK_UP_EVERY))

    def _gives_up(self, request: Request, closed_for: float) -> bool:
        closing = self._compat.closing
        if asker := asker_of(request):
            return closing or asker.has_left() or closed_for > LONGEST_WAIT
        if self._tracker.get(request):
            return closing or closed_for > _SHORT_STOP
        if self._is_from_other_scheduler(request) or (
            NOT_A_PAGE in request.meta and not self._tracker.schedules
        ):
            return closing
        if closing and (self._url_spider or NOT_A_PAGE in request.meta):
            return True
        # An item may be waiting for this file, and nothing will ask for it again.
        return closed_for > (_SHORT_STOP if closing else PATIENCE)

    def _is_from_other_scheduler(self, request: Request) -> bool:
        """One that comes again after it was sent back had bypassed the scheduler."""
        return not (self._tracker.schedules or request.callback is NO_CALLBACK or request in self._sent_back)

    def _send_back(self, request: Request, now: float) -> Request | None:
        """Return a request to its scheduler, if that will not hand it out again at once."""
        closing = self._compat.closing
        if visit := self._tracker.get(request):
            if closing or self._pacer.closed_until(host_of(request.url), now) > now + LEAD_TIME:
                visit.postpone()
            return request if visit.postponed else None
        if closing and self._is_from_other_scheduler(request):
            self._sent_back.add(again := request.replace(dont_filter=True))
            return again
        return None

    def _note_departure(self, download: Download, loop_turns: int) -> None:
        self._pacer.sent(download, time.time())
        if loop_turns:
            call_later(0, self._note_departure, download, loop_turns - 1)

    async def process_response(self, request: Request, response: Response) -> Response:
        if download := self._downloads.pop(request, None):  # else it is from a cache
            now = time.time()
            self._read_slot(request, host_of(request.url))  # AutoThrottle has just had its say
            closes = b"close" in (response.headers.get("Connection") or b"").lower()
            download.host.connected = response.protocol == "HTTP/1.1" and not closes
            self._host_health.learn_from_answer(download, request, response, now)
            self._pacer.finish(download, now, len(response.body))
            await self._busy_urls.put_off(request, response, now)
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        now = time.time()
        if isinstance(exception, SiteClosed):
            return self._send_back(request, now)
        if NOT_A_PAGE not in request.meta and (fault := blame(exception)):
            self._host_health.learn_from_failure(request, fault, now)
            is_retry = bool(request.meta.get("retry_times"))
            self._vitals.failed(request, host_of(request.url), fault, now, is_retry=is_retry)
        self._vitals.dropped(request)
        if download := self._downloads.pop(request, None):
            self._pacer.finish(download, now)
        return None


def _free_at(limiter: Limiter, request: Request, now: float) -> float:
    return limiter.free_at(now, is_subrequest=asker_of(request) is not None)
