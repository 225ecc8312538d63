"""A URL that answers with Retry-After waits by itself, as long as its host serves the others."""

import logging
import time

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncio import sleep

from scrapy_forager.middlewares.asker import LONGEST_WAIT, asker_of
from scrapy_forager.middlewares.host_health import HostHealth, asked_pause
from scrapy_forager.pages.urls import host_of, without_credentials
from scrapy_forager.policies.politeness.health import LONGEST_PAUSE
from scrapy_forager.policies.politeness.pacing import PATIENCE
from scrapy_forager.scheduler_ext.context import CrawlContext

logger = logging.getLogger(__name__)

_NOT_BEFORE = "forager_not_before"  # with the URL, since spiders copy `meta`
_LOOK_UP_EVERY = 0.1
_QUIET = 2.0  # a host that is asked for nothing this long after its turn has no other URL waiting


def not_before(request: Request) -> float:
    url, until = request.meta.get(_NOT_BEFORE, ("", 0.0))
    return until if url == without_credentials(request.url) else 0.0


class BusyUrls:
    def __init__(self, crawler: Crawler, host_health: HostHealth) -> None:
        context = CrawlContext.of(crawler)
        self._compat, self._pacer, self._url_spider = context.compat, context.pacer, context.url_spider
        self._host_health = host_health

    async def put_off(self, request: Request, response: Response, now: float) -> None:
        """Set the time of a request's retry, or give up its retries if that is too far off.

        Such an answer is held until it is clear whether the whole host pauses: then it waits with the rest.
        """
        if not (seconds := asked_pause(response, now)):
            return
        if seconds > LONGEST_WAIT and asker_of(request):  # `Subrequests` keeps other pages from asking
            request.meta["max_retry_times"] = 0
            return
        name, url = host_of(request.url), without_credentials(request.url)
        health, until = self._pacer.host(name).health, now + min(seconds, LONGEST_PAUSE)

        def is_too_far_off() -> bool:
            return until > max(now, health.paused_until) + PATIENCE

        if is_too_far_off():
            with self._compat.permit_lent():
                await self._hear_from_others(name, now)
            if self._compat.closing:  # the retry stays queued for the next run
                return
        # A host that has served nothing is not known to be open. Another spider's run must end, though.
        if is_too_far_off() and not health.up_at and (response.status == 429 or self._url_spider):
            self._host_health.pause_host(name, seconds, now)
        if is_too_far_off():
            logger.info("%s is busy for %.0f s (Retry-After), so this run does not retry it.", url, seconds)
            request.meta["max_retry_times"] = 0
        elif until > health.paused_until:
            request.meta[_NOT_BEFORE] = (url, until)

    async def _hear_from_others(self, name: str, since: float) -> None:
        """Return once the host has served another URL, or has paused, or is asked for no other."""
        host, worker, asked_at = self._pacer.host(name), self._pacer.worker, since
        while (now := time.time()) < since + PATIENCE and not self._compat.closing:
            if host.health.served_at >= since or host.health.paused_until > now + PATIENCE:
                return
            is_held_up = worker.active >= worker.concurrency or now < host.health.paused_until
            if host.active or host.expected or is_held_up:
                asked_at = now
            elif now > asked_at + host.delay + _QUIET:
                return
            await sleep(_LOOK_UP_EVERY)
