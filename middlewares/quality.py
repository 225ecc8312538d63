"""Reads each page once for the guesses about junk, and withholds thin and cheating ones."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Reading, code_of
from scrapy_forager.options import Guess
from scrapy_forager.pages.quality import assess
from scrapy_forager.pages.urls import host_of, key_of
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.parsed import page_of
from scrapy_forager.store.format import QUALITY

_LITTLE_TEXT = 1_000


class ContentMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._context = CrawlContext.of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Response:
        context = self._context
        visit, page = context.visit_for(request), page_of(response)
        if not (visit and page and 200 <= response.status < 300 and request.method == "GET"):
            return response
        if too_much := page.excess:
            if context.url_spider:
                raise Refusal(State.SKIPPED, too_much)
            return response
        if visit.is_result:
            return response
        score, fault = assess(page)
        if fault and not context.acts_on(guess := Guess(code_of(fault)), host_of(request.url)):
            context.count_unheeded(guess)
            fault = None
        digest = key_of(f"{page.title}\n{page.text}".encode(errors="surrogatepass"))
        pictures = page.pictures if len(page.text) < _LITTLE_TEXT else []
        visit.reading = Reading([page.title, *page.prose], digest, score, fault, page.links, pictures)
        if context.url_spider:
            visit.metadata[QUALITY] = score
        if fault and not context.url_spider:  # the `forager` spider still has a use for its links
            raise Refusal(State.SKIPPED, fault)
        return response
