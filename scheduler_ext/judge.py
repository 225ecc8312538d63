"""Reads a download's result into a verdict on its URL."""

from ssl import SSLError

from scrapy import Request
from scrapy.exceptions import DownloadCancelledError, DownloadTimeoutError, IgnoreRequest
from scrapy.http import Response

from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Verdict
from scrapy_forager.pages.headers import retry_after
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.policies import lifecycle
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal, fault_of
from scrapy_forager.scheduler_ext.hops import hops_of
from scrapy_forager.scheduler_ext.parsed import header_values

_NETWORK_ERRORS = (ConnectionError, TimeoutError, SSLError)


def judge_answer(
    context: CrawlContext, record: UrlRecord, answer: Response | BaseException, now: float
) -> Verdict:
    verdict = _verdict_on(context, record, answer, now)
    response = answer.response if isinstance(answer, Refusal) else answer
    if context.url_spider and isinstance(response, Response) and verdict.state in (State.FAILED, State.DEAD):
        date = next(iter(header_values(response, "Date")), None)
        waits = (retry_after(value, now=now, date=date) for value in header_values(response, "Retry-After"))
        if seconds := max(filter(None, waits), default=None):
            return lifecycle.put_off(verdict, seconds, now)
    return verdict


def _verdict_on(
    context: CrawlContext, record: UrlRecord, answer: Response | BaseException, now: float
) -> Verdict:
    intervals, up_at = context.intervals(record.host), context.pacer.host(record.host).up_at
    if isinstance(answer, Response):
        return lifecycle.judge_status(record, answer.status, now=now, intervals=intervals, site_up_at=up_at)
    if isinstance(answer, Refusal):
        state, reason = answer.state, answer.reason
        up_at = 0.0 if answer.excused else up_at
    elif isinstance(answer, IgnoreRequest) and "DOWNLOAD_MAXSIZE" in str(answer):  # Scrapy has no type for it
        state, reason = State.SKIPPED, "too-large: decompressed, its body is over DOWNLOAD_MAXSIZE"
    elif isinstance(answer, IgnoreRequest):
        state, reason = State.SKIPPED, f"middleware: {without_credentials(str(answer))[:200]}"
    elif isinstance(answer, DownloadCancelledError):
        state, reason = State.SKIPPED, "too-large: its body is over DOWNLOAD_MAXSIZE"
    elif isinstance(answer, DownloadTimeoutError):
        state, reason = State.FAILED, "timeout: no whole answer came within DOWNLOAD_TIMEOUT"
    else:
        # An error's own text can quote a URL with its credentials, so only its type is kept.
        from_network = type(answer).__module__.startswith(("scrapy", "twisted")) or isinstance(
            answer, _NETWORK_ERRORS
        )
        state, reason = (
            State.FAILED,
            f"{fault_of(answer) if from_network else 'unreadable'}: {type(answer).__name__}",
        )
    if state is State.FAILED:
        return lifecycle.judge_failure(record, reason, now=now, intervals=intervals, site_up_at=up_at)
    return lifecycle.judge_refusal(record, state, reason, now=now, intervals=intervals)


def judge_successor(
    context: CrawlContext, record: UrlRecord, request: Request, successor: Request, key: int, now: float
) -> Verdict:
    """Judge a request that a middleware has replaced by one for another page."""
    hops = hops_of(successor)
    if len(hops) > len(hops_of(request)):
        kind, permanent = hops[-1]["kind"], hops[-1]["permanent"]
        how = f"HTTP {successor.meta['redirect_reasons'][-1]}" if kind == "http" else kind
    else:
        how, permanent = "a middleware's", False
    reason = f"{how} redirect to {without_credentials(successor.url)}"
    intervals = context.intervals(record.host)
    return lifecycle.judge_redirect(key, reason, permanent=permanent, now=now, intervals=intervals)
