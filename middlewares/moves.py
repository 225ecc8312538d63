"""Asks a stored page's address whether it has moved, when its text turns up at a new one."""

import time
from typing import NamedTuple

from cachetools import TTLCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.middlewares.probes import http_target, probe
from scrapy_forager.model.items import Hop
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.options import Guess
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.redirects import Kind
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.lifecycle import last_visit, not_before
from scrapy_forager.policies.revisits.moves import former_self
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.parsing import page_of
from scrapy_forager.scheduler_ext.runs.resuming import was_interrupted
from scrapy_forager.store.format import HOP, MOVED_FROM, RUN, VISITED, WATCHING

_REMEMBERED = 4096


class _Move(NamedTuple):
    target: int
    kind: Kind
    title: str | None = None  # of the page that the old address still shows


class MoveMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        assert context.url_spider
        self._crawler, self._spider, self._guesses = crawler, context.url_spider, context.guesses
        self._run, self._writer, self._tracker = context.run, context.run.writer, context.tracker
        self._shortest = context.options.revisit_min
        state = self._writer.crawl_state
        self._is_first_crawl = not (state.get(VISITED) or self._spider.watching)
        is_resumed = was_interrupted(state) and not state.get(WATCHING)
        self._resumes = state[RUN]["started"] if is_resumed else None  # when that run began
        # Where each address that was asked leads for good, if anywhere.
        self._moves: TTLCache[int, _Move | None] = TTLCache(_REMEMBERED, self._shortest)

    async def process_response(self, request: Request, response: Response) -> Response:
        visit = self._tracker.get(request)
        if self._is_first_crawl or response.status != 200 or not (visit and (record := visit.record)):
            return response
        is_explained = record.request and record.lookup(MOVED_FROM)  # the redirect has led here
        if record.state in (State.STORED, State.DUPLICATE) or is_explained or not (page := page_of(response)):
            return response
        old = await self._writer.call(former_self, self._writer.store, record, page)
        if old and (kind := await self._hop_from(old, record, page, request)):
            visit.moved_from = old.key
            hop = Hop(url=old.url, kind=kind.value, permanent=True)
            request.meta["forager_redirects"] = [hop, *request.meta.get("forager_redirects", ())]
        return response

    async def _hop_from(
        self, old: UrlRecord, new: UrlRecord, page: ParsedPage, beside: Request
    ) -> Kind | None:
        """How the old address leads to the new one for good, if it does."""
        if old.target == new.key:
            return Kind(old.lookup(HOP)) if old.lookup(HOP) in list(Kind) else Kind.HTTP
        if old.key not in self._moves and self._may_ask(old):
            self._run.count("moves/asked")
            self._moves[old.key] = self._move_in(await probe(self._crawler, beside, old.url))
        move = self._moves.get(old.key)
        return move.kind if move and move.target == new.key and move.title in (None, page.title) else None

    def _move_in(self, response: Response | None) -> _Move | None:
        if response is None:
            return None
        if response.status in (301, 308) and (url := http_target(response)):
            return _Move(self._guesses.page_key(url), Kind.HTTP)
        # A wiki shows a renamed page at its old address too, and names the new one as canonical.
        page = page_of(response) if response.status == 200 else None
        if page and page.canonical and self._guesses.acts_on(Guess.CANONICAL, host_of(response.url)):
            return _Move(self._guesses.page_key(page.canonical), Kind.CANONICAL, page.title)
        return None

    def _may_ask(self, old: UrlRecord) -> bool:
        if "#" in old.url:  # the answer would be about its document
            return False
        now, began = time.time(), self._resumes or self._writer.crawl_state[RUN]["started"]
        has_just_answered = last_visit(old) >= (
            max(began, now - self._shortest) if self._spider.watching else began
        )
        return not (has_just_answered or not_before(old) > now or self._spider.refusal(old.url, linked=False))
