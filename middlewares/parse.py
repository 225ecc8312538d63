"""Makes a page of each PDF that the `forager` spider fetches."""

from concurrent.futures import ThreadPoolExecutor
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.model.records import State
from scrapy_forager.pages.pdf import UNREADABLE_PDF, UnreadablePdfError, is_pdf, read_pdf
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.parsed import set_page
from scrapy_forager.scheduler_ext.waiting import run_on

_READERS = 2


class PdfMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._context = CrawlContext.of(crawler)
        self._threads = ThreadPoolExecutor(_READERS, "forager-pdf")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        is_wanted = response.status == 200 and self._context.visit_for(request)
        if not (is_wanted and is_pdf(response.headers.get("Content-Type"), response.body)):
            return response
        try:
            set_page(response, await run_on(self._threads, read_pdf, response.body, response.url))
        except UnreadablePdfError as error:
            raise Refusal(State.SKIPPED, f"{UNREADABLE_PDF}: {error}") from None
        self._context.count("pdf/read")
        return response
