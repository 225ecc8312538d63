"""From a response to its one parse, which the middlewares and the spider share."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

from scrapy.http import Headers, HtmlResponse, Response
from scrapy.settings import BaseSettings

from scrapy_forager.crawling.parse import parse
from scrapy_forager.crawling.pool import ProcessPool
from scrapy_forager.model.reasons import Reason
from scrapy_forager.pages.headers import retry_after
from scrapy_forager.pages.javascript.triage import may_navigate
from scrapy_forager.pages.media import HTML, PDF, ContentType, content_type, page_type
from scrapy_forager.pages.parsed import ParsedPage, ParseJob
from scrapy_forager.pages.pdf import is_pdf
from scrapy_forager.pages.robots import directives, product_token
from scrapy_forager.scheduler_ext.waiting import TimeSlicer, result_of

_MOST_BYTES_INLINE, _MOST_TAGS_INLINE, _MOST_SCRIPT_INLINE = 96 * 1024, 5_000, 16 * 1024
# Starting a process costs about as much as parsing this weight. A crawl with less does without one.
_WEIGHT_ON_THREAD, _MOST_BYTES_ON_THREAD = 2 * 2**20, 512 * 1024
_PDF_READERS = 2

_pages: WeakKeyDictionary[Response, ParsedPage] = WeakKeyDictionary()


class RenderedResponse(HtmlResponse):
    """A page as a browser has built it."""

    source: Response
    navigation: str | None = None  # where its scripts went
    # The requests of its scripts, by URL, that met a failure, and that the crawl's rules forbid.
    failed: Mapping[str, Reason] = {}
    refused: Mapping[str, Reason] = {}


class Parser:
    """Keeps the `forager` spider's parses from holding up the event loop."""

    def __init__(self, processes: int, time_slicer: TimeSlicer) -> None:
        self._pool = ProcessPool(parse, processes)
        self._pdf_threads = ThreadPoolExecutor(_PDF_READERS, "forager-pdf")  # each waits for a process
        self._thread = ThreadPoolExecutor(1, "forager-parse")
        self._spare_weight = _WEIGHT_ON_THREAD
        self._time_slicer = time_slicer

    async def parse(self, response: Response, job: ParseJob) -> ParsedPage:
        """Raises WorkerError if the page has cost its process."""
        if job.media_type == PDF:
            page = await result_of(self._pdf_threads.submit(parse, job))
        elif job.listing_limit or (job.media_type and not _is_quick(job.body)):
            page = await result_of(self._hand_over(job))
        else:
            await self._time_slicer.enter()
            page = parse(job)
        _pages[response] = page
        return page

    def close(self) -> None:
        self._pool.close()

    def _hand_over(self, job: ParseJob) -> Future[ParsedPage]:
        if job.listing_limit:  # it may be packed
            return self._pool.submit(job, len(job.body))
        weight = _weight(job.body)
        self._spare_weight -= weight
        if self._spare_weight >= 0 and len(job.body) <= _MOST_BYTES_ON_THREAD:
            return self._thread.submit(parse, job)
        self._spare_weight = 0
        return self._pool.submit(job, weight)


def _weight(body: bytes) -> int:
    """The bytes of dense markup that would take as much memory. Text and scripts take little."""
    return len(body) // 4 + 10 * body.count(b"<")


def _is_quick(body: bytes) -> bool:
    """Whether a parse is surely too short to be worth handing over. Scripts cost the most for their size."""
    if len(body) > _MOST_BYTES_INLINE or body.count(b"<") > _MOST_TAGS_INLINE:
        return False
    return len(body) <= _MOST_SCRIPT_INLINE or not may_navigate(body.decode("latin-1"))


def job_for(response: Response, *, reads_pdf: bool = False, **wanted: Any) -> ParseJob:
    body, media_type, encoding = response.body, None, "utf-8"
    if reads_pdf and is_pdf(response.headers.get("Content-Type"), body):
        media_type = PDF
    elif isinstance(response, HtmlResponse):
        media_type, encoding = page_type(content_type_of(response.headers), body) or HTML, response.encoding
    refresh = next(iter(header_values(response, "Refresh")), None)
    if isinstance(response, RenderedResponse):
        wanted.update(rendered=True, navigation=response.navigation)
    return ParseJob(
        response.url,
        body,
        media_type,
        encoding,
        refresh,
        ",".join(header_values(response, "Rating")),
        **wanted,
    )


def parsed(response: Response) -> ParsedPage:
    """Another spider's answer is parsed here, when a component first needs it."""
    if (page := _pages.get(response)) is None:
        page = _pages[response] = parse(job_for(response))
    return page


def page_of(response: Response) -> ParsedPage | None:
    """None for a response that is not HTML."""
    return parsed(response) if isinstance(response, HtmlResponse) else None


def header_values(response: Response, name: str) -> list[str]:
    headers = response.headers
    return [value.decode(errors="replace") for value in headers.getlist(name)] if name in headers else []


def retry_wait(response: Response, now: float) -> float | None:
    """The longest wait, in seconds, that its Retry-After headers ask for."""
    date = next(iter(header_values(response, "Date")), None)
    waits = (retry_after(value, now=now, date=date) for value in header_values(response, "Retry-After"))
    return max(filter(None, waits), default=None)


def content_type_of(headers: Headers) -> ContentType:
    return content_type(value.decode("latin-1") for value in headers.getlist("Content-Type"))


def own_token(settings: BaseSettings) -> str:
    return product_token(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or "")


def robots_directives(response: Response, page: ParsedPage, token: str) -> frozenset[str]:
    in_tags = (content for name in {"robots", token.lower()} for content in page.robots.get(name, ()))
    return directives([*header_values(response, "X-Robots-Tag"), *in_tags], token)
