"""The last check that a crawl with a login sends nothing that acts: no return, redirect or probe either."""

import logging

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.store.format import ACTS

logger = logging.getLogger(__name__)


class ActsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        if context.url_spider is None:
            raise NotConfigured
        self._spider, self._tracker, self._stats = context.url_spider, context.tracker, crawler.stats
        self._page_key, self._writer = context.guesses.page_key, context.run.writer
        crawler.signals.connect(self._report, signals.engine_stopped)

    async def process_request(self, request: Request) -> None:
        if not self._spider.has_login(request.url):
            return
        if visit := self._tracker.get(request):
            record = visit.record
        else:
            key = self._page_key(request.url)
            record = (await self._writer.call(self._writer.store.records, [key])).get(key)
        if refusal := self._spider.act_refusal(request.url, record.lookup(ACTS) if record else None):
            raise Refusal(State.SKIPPED, refusal)

    def _report(self) -> None:
        if number := self._stats.get_value(f"forager/{State.SKIPPED}/{Code.ACTS}"):
            logger.info(
                "Links that were not followed, since they may log out or act under the login: %s."
                " Their reason is `acts`. If one is a page, give it as a seed.",
                f"{number:,}",
            )
