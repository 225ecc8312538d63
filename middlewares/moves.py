"""Asks a stored page's address whether it has moved, when its text turns up at a new one."""

import time

from cachetools import TTLCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.middlewares.probes import ask
from scrapy_forager.model.items import Hop
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.redirects import Kind
from scrapy_forager.policies.lifecycle import last_visit, not_before
from scrapy_forager.policies.revisits.moves import former_self
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.parsing import page_of
from scrapy_forager.store.format import HOP, MOVED_FROM, RUN, VISITED

_REMEMBERED = 4096


class MoveMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        assert context.url_spider
        self._crawler, self._spider, self._guesses = crawler, context.url_spider, context.guesses
        self._run, self._writer, self._tracker = context.run, context.run.writer, context.tracker
        self._shortest = context.options.revisit_min
        self._is_first_crawl = not (self._writer.crawl_state.get(VISITED) or self._spider.watching)
        # Where each address that was asked leads for good, if anywhere.
        self._targets: TTLCache[int, int | None] = TTLCache(_REMEMBERED, self._shortest)

    async def process_response(self, request: Request, response: Response) -> Response:
        visit = self._tracker.get(request)
        if self._is_first_crawl or response.status != 200 or not (visit and (record := visit.record)):
            return response
        is_explained = record.request and record.lookup(MOVED_FROM)  # the redirect has led here
        if record.state in (State.STORED, State.DUPLICATE) or is_explained or not (page := page_of(response)):
            return response
        old = await self._writer.call(former_self, self._writer.store, record, page)
        if old and (old.target == record.key or await self._target_of(old, request) == record.key):
            visit.moved_from = old.key
            kind = old.lookup(HOP) if old.lookup(HOP) in list(Kind) else Kind.HTTP.value
            hop = Hop(url=old.url, kind=kind, permanent=True)
            request.meta["forager_redirects"] = [hop, *request.meta.get("forager_redirects", ())]
        return response

    async def _target_of(self, old: UrlRecord, beside: Request) -> int | None:
        if old.key in self._targets or not self._may_ask(old):
            return self._targets.get(old.key)
        self._run.count("moves/asked")
        answer = await ask(self._crawler, beside, old.url)
        url = answer.target if answer and answer.is_permanent and answer.status != 200 else None
        target = self._targets[old.key] = self._guesses.page_key(url) if url else None
        return target

    def _may_ask(self, old: UrlRecord) -> bool:
        now, began = time.time(), self._writer.crawl_state[RUN]["started"]
        has_just_answered = last_visit(old) >= (
            max(began, now - self._shortest) if self._spider.watching else began
        )
        return not (has_just_answered or not_before(old) > now or self._spider.refusal(old.url, linked=False))
