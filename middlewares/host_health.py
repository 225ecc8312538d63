"""Learning from a host's answers and failures: pauses, back-off, and what went wrong."""

import logging
import time
from contextlib import suppress

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.middlewares.asker import asker_of
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.lifecycle import Fault
from scrapy_forager.policies.politeness.health import LONGEST_PAUSE, Health
from scrapy_forager.policies.politeness.pacing import PATIENCE, Download
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.parsing import retry_wait

logger = logging.getLogger(__name__)


def asked_pause(response: Response, now: float) -> float | None:
    """The seconds for which a refusal asks to be left alone."""
    return retry_wait(response, now) if response.status >= 400 else None


class HostHealth:
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._pacer, self._run, self._tracker = context.pacer, context.run, context.tracker
        self._url_spider = context.url_spider

    def pause_host(self, name: str, seconds: float, now: float) -> None:
        host = self._pacer.host(name)
        if host.health.paused_until < now:
            cap = "; that is capped at a day" if seconds > LONGEST_PAUSE else ""
            logger.info("%s asks to be left alone for %.0f s (Retry-After)%s.", name, seconds, cap)
        host.health.pause(seconds, now)
        host.noted = False

    def learn_from_answer(self, download: Download, request: Request, response: Response, now: float) -> None:
        health, status = download.host.health, response.status
        is_subrequest = asker_of(request) is not None
        is_robots = not (download.is_page or is_subrequest)
        # One broken page that fails again says nothing new about its host, and nor does a broken API.
        overloaded = status == 429 or (
            status == 503 and not is_subrequest and not (request.meta.get("retry_times") and health.backoff)
        )
        if seconds := asked_pause(response, now):
            key = None if is_robots else self._tracker.request_key(request)
            agreed = 0 if key is None else health.note_busy(key, seconds, now)
            # A 429 speaks of the client and not of the URL, and a short pause costs little.
            is_of_host = is_robots or (status == 429 and seconds <= PATIENCE)
            if pause := seconds if is_of_host else agreed:
                self.pause_host(host_of(request.url), pause, now)
            self._run.count("politeness/retry-after")
        elif overloaded:
            download.host.back_off(started=download.started, now=now)
            self._run.count("politeness/back-off")
        if is_subrequest and status < 400:  # a CDN has no pages by which to recover
            health.recover(started=download.started)
        vitals = self._run.vitals
        if not download.is_page:
            vitals.dropped(request)
            return
        if status >= 500 or status in (403, 429):
            name, is_retry = host_of(request.url), bool(request.meta.get("retry_times"))
            vitals.failed(request, name, Code.http(status), now, is_retry=is_retry, pause=seconds or 0)
            self.learn_from_failure(request, Fault.SERVER if status >= 500 else Fault.BAN, now)
            return
        vitals.answered(request, now)
        if not seconds:
            health.recover(started=download.started)
            health.time_answer(request.meta.get("download_latency", now - download.started))
            if status < 300:
                health.up_at, health.good_url = now, request.url

    def learn_from_failure(self, request: Request, fault: Fault, now: float) -> None:
        if request.meta.get("retry_times"):
            return
        name = host_of(request.url)
        host = self._pacer.host(name)
        health, host.noted = host.health, False
        if named := health.fail(fault):
            self._run.count(f"faults/{named}")
        # Another spider's errbacks expect to hear of each request, so only ours leaves a site alone.
        if not (health.is_down and self._url_spider) or health.resting_until >= now or health.in_doubt:
            return
        if health.good_url and not health.is_overloaded:
            health.in_doubt = True
            control = self._url_spider.request_for(UrlRecord(health.good_url, name))
            deferred_from_coro(_rest_unless_served(self._url_spider.crawler, health, control, fault))
        else:
            _rest(health, name, fault, now)


async def _rest_unless_served(crawler: Crawler, health: Health, control: Request, fault: Fault) -> None:
    """A long run of failures may be one forbidden or broken section. A page that was good tells."""
    control = control.replace(callback=NO_CALLBACK, errback=None)
    control.meta.update(dont_cache=True, dont_retry=True, dont_redirect=True)
    asked = time.time()
    with suppress(Exception):  # the throttle learns from its fate as from any other
        await crawler.engine.download_async(control)
    health.in_doubt = False
    if health.up_at < asked:
        _rest(health, host_of(control.url), fault, time.time())


def _rest(health: Health, name: str, fault: Fault, now: float) -> None:
    logger.warning("%s seems to be down (%s); its other URLs stay queued.", name, fault)
    health.resting_until = now + 2 * PATIENCE
