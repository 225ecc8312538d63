"""Learning from a host's answers and failures: pauses, back-off, and what went wrong."""

import logging

from scrapy import Request
from scrapy.http import Response

from scrapy_forager.pages.headers import retry_after
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.health import LONGEST_PAUSE
from scrapy_forager.scheduler_ext.lifecycle import Fault
from scrapy_forager.scheduler_ext.pacing import PATIENCE, Turn
from scrapy_forager.scheduler_ext.parsed import header_values
from scrapy_forager.scheduler_ext.session import Session

logger = logging.getLogger(__name__)


def asked_pause(response: Response, now: float) -> float | None:
    """The seconds for which a refusal asks to be left alone."""
    if response.status < 400:
        return None
    date = next(iter(header_values(response, "Date")), None)
    waits = [retry_after(value, now=now, date=date) for value in header_values(response, "Retry-After")]
    return max(filter(None, waits), default=None)


def learn_from_answer(session: Session, turn: Turn, request: Request, response: Response, now: float) -> None:
    health, status = turn.host.health, response.status
    # One broken page that fails again says nothing new about its host.
    overloaded = status == 429 or (status == 503 and not (request.meta.get("retry_times") and health.backoff))
    if seconds := asked_pause(response, now):
        if health.paused_until < now:
            cap = "; that is capped at a day" if seconds > LONGEST_PAUSE else ""
            logger.info(
                "%s asks to be left alone for %.0f s (Retry-After)%s.", host_of(request.url), seconds, cap
            )
        health.pause(seconds, now)
        session.count("politeness/retry-after")
    elif overloaded:
        turn.host.back_off(started=turn.started, now=now)
        session.count("politeness/back-off")
    if not turn.is_page:
        return
    if status >= 500 or status in (403, 429):
        learn_from_failure(session, request, Fault.SERVER if status >= 500 else Fault.BAN, now)
    else:
        health.recover(started=turn.started)
        health.time_answer(request.meta.get("download_latency", now - turn.started))
        if status < 300:
            health.up_at = now


def learn_from_failure(session: Session, request: Request, fault: Fault, now: float) -> None:
    if request.meta.get("retry_times"):
        return
    name = host_of(request.url)
    host = session.pacer.host(name)
    health, host.noted = host.health, False
    if named := health.fail(fault):
        session.count(f"faults/{named}")
    # Another spider's errbacks expect to hear of each request, so only ours leaves a site alone.
    if health.is_down and session.url_spider and health.resting_until < now:
        logger.warning("%s seems to be down (%s); its other URLs stay queued.", name, fault)
        health.resting_until = now + 2 * PATIENCE
