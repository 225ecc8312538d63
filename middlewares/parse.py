"""Has each of the `forager` spider's answers parsed, before any other middleware looks into it."""

import logging

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from scrapy_forager.crawling.pool import WorkerError
from scrapy_forager.middlewares.probes import probe
from scrapy_forager.middlewares.throttle import NOT_A_PAGE
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.url_spider import UrlSpider

logger = logging.getLogger(__name__)


class ParseMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, UrlSpider)
        self._crawler, self._spider, self._stats = crawler, crawler.spider, crawler.stats

    async def process_response(self, request: Request, response: Response) -> Response:
        if 200 <= response.status < 300 and NOT_A_PAGE not in request.meta:
            try:
                page = await self._spider.read(request, response)
            except Refusal:
                raise
            except Exception as error:  # the fault is ours, so it is no sign of the page's end
                cause = str(error) if isinstance(error, WorkerError) else type(error).__name__
                url, is_bug = without_credentials(request.url), not isinstance(error, WorkerError)
                logger.error("%s could not be parsed: %s.", url, cause, exc_info=is_bug)
                raise Refusal(State.FAILED, Reason(Code.UNREADABLE, cause), excused=True) from None
            if page.problem:
                raise Refusal(State.SKIPPED, page.problem)
            if page.is_page and not isinstance(response, HtmlResponse):
                self._stats.inc_value("forager/pdf/read")
            if page.changed and page.edits:
                return await self._spider.confirm(request, response, lambda: self._fetch_again(request))
        return response

    async def _fetch_again(self, request: Request) -> Response | None:
        """The visit stays open meanwhile, so after a crash it is made again from its start."""
        uncached = request.copy()
        uncached.headers.update({"Cache-Control": "no-cache", "Pragma": "no-cache"})
        response = await probe(self._crawler, uncached, request.url)
        if response is None or response.status != 200:
            return None
        response.request = None  # it may come to stand for the visit's own answer
        return response
