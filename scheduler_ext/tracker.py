"""Follows each request through Scrapy, until all that came of it has been dealt with."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from scrapy_forager.crawling.visit import OpenVisit, Stage
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Document, State, UrlRecord
from scrapy_forager.model.visits import Verdict, Visit
from scrapy_forager.pages.urls import key_of, without_credentials
from scrapy_forager.policies.politeness.limiters import Limiter
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext import shortcuts
from scrapy_forager.scheduler_ext.compat import Compat, Result
from scrapy_forager.scheduler_ext.faults import Refusal


@dataclass(slots=True)
class Output:
    """An item or request from the spider, while the scheduler or the pipelines deal with it."""

    visit: OpenVisit
    value: Any
    number: int  # its place among the visit's outputs
    document: Document | None = None  # stored if the item passes every pipeline
    lost: bool = False  # a pipeline has dropped the item, or failed on it


class Dispatcher(Protocol):
    """The scheduler's part in a visit."""

    def downloaded(self, visit: OpenVisit, request: Request, result: Result) -> bool: ...

    def finishing(self, visit: OpenVisit) -> None: ...


current_output: ContextVar[Output | None] = ContextVar("current_output", default=None)


class VisitTracker:
    def __init__(self, crawler: Crawler, compat: Compat, pacer: Pacer, *, by_url: bool) -> None:
        """`by_url` says that a page is known by its record, and not by its request's fingerprint."""
        self.by_url, self._compat = by_url, compat
        self.dispatcher: Dispatcher | None = None
        self.document_listeners: list[Callable[..., None]] = []  # told whether a document's item is `kept`
        self._crawler = crawler
        self._pacer = pacer
        # By the identity of the request, and then of its result too: spiders copy `meta`.
        self._open: dict[int, OpenVisit] = {}
        self._places: dict[Request, tuple[Limiter, ...]] = {}
        self._start_items = count()

    @property
    def schedules(self) -> bool:
        """False under another scheduler."""
        return self.dispatcher is not None

    def follow(self, record: Callable[[Visit], None]) -> None:
        self._record, compat = record, self._compat
        compat.follow_requests(self._downloaded, self._done)
        compat.follow_outputs(self._around_output, self._around_start_item)
        compat.start_tasks_as_needed(few_outputs=self.by_url)
        compat.join_spider_middlewares()
        shortcuts.join_downloader_middlewares(self._crawler)
        shortcuts.announce_items_without_tasks(self._crawler)
        self._crawler.signals.connect(self._item_dropped, signals.item_dropped)
        self._crawler.signals.connect(self._item_failed, signals.item_error)
        self._crawler.signals.connect(self._callback_failed, signals.spider_error)

    def get(self, request_or_result: Request | Result) -> OpenVisit | None:
        return self._open.get(id(request_or_result))

    def is_result(self, request: Request) -> bool:
        visit = self.get(request)
        return visit is not None and visit.is_result

    def hand_out(self, request: Request, record: UrlRecord, now: float) -> OpenVisit:
        visit = self._open[id(request)] = OpenVisit(record, by_url=self.by_url)
        self._places[request] = self._pacer.expect(record.host, now)
        return visit

    def arrive(self, request: Request) -> None:
        """Give up the place that the pacer kept for a request, if it still has one."""
        if place := self._places.pop(request, None):
            self._pacer.arrive(place)

    def request_key(self, request: Request) -> int:
        return key_of(self._crawler.request_fingerprinter.fingerprint(request))

    def _downloaded(self, request: Request, result: Result) -> bool:
        self.arrive(request)
        visit = self.get(request) or self._open.setdefault(id(request), OpenVisit(None))
        source = visit.record.key if visit.record and self.by_url else self.request_key(request)
        visit.arrive(time.time(), without_credentials(request.url), source)
        if self.dispatcher and not self.dispatcher.downloaded(visit, request, result):
            del self._open[id(request)]
            return False
        if isinstance(result, Failure) and type(result.value) is Refusal and not self.by_url:
            # Another spider's errback gets the very error that Scrapy's own middlewares raise.
            reason = result.value.reason
            result.value, result.type = IgnoreRequest(reason.particulars or str(reason)), IgnoreRequest
        if not isinstance(result, Request):
            self._open[id(result)] = visit
        return True

    def _done(self, request: Request, result: Result) -> None:
        visit = self._open.pop(id(request))
        if not isinstance(result, Request):
            self._open.pop(id(result), None)
        if self.dispatcher:
            self.dispatcher.finishing(visit)
        self._record(visit.close())

    def _around_output(self, value: Any, source: Result) -> AbstractContextManager[None]:
        return self._dealing_with(value, self.get(source))

    @contextmanager
    def _around_start_item(self, item: Any) -> Iterator[None]:
        """Such an item has no page. Its place in `start` tells it from its copies, after a crash too."""
        visit = OpenVisit(None)
        visit.arrive(time.time(), "", key_of(b"start item %d" % next(self._start_items)))
        with self._dealing_with(item, visit):
            yield
        if (closed := visit.close()).documents:
            self._record(closed)

    @contextmanager
    def _dealing_with(self, value: Any, visit: OpenVisit | None) -> Iterator[None]:
        is_item = not (value is None or isinstance(value, Request))
        output = Output(visit, value, visit.note_output(value, is_item=is_item)) if visit else None
        token = current_output.set(output)
        try:
            yield
        finally:
            current_output.reset(token)
        # A receiver of `item_scraped` would cost a task for every item.
        if output and is_item and not output.lost:
            output.visit.keep(value, output.document)
            self._tell_listeners(output, kept=True)

    def _callback_failed(self, failure: Failure, response: Response | Failure | None) -> None:
        if response is not None and (visit := self.get(response)):
            visit.fail_in_spider(failure.value)

    def _item_dropped(self, exception: Exception) -> None:
        self._item_lost(Verdict(State.SKIPPED, Reason(Code.PIPELINE, str(exception)[:200])))

    def _item_failed(self, failure: Failure) -> None:
        self._item_lost(Verdict(State.FAILED, Reason(Code.PIPELINE_ERROR, type(failure.value).__name__)))

    def _item_lost(self, verdict: Verdict) -> None:
        if output := current_output.get():
            output.lost = True
            if output.visit.is_page(output.value):
                output.visit.judge(Stage.PIPELINE, verdict)
            self._tell_listeners(output, kept=False)

    def _tell_listeners(self, output: Output, *, kept: bool) -> None:
        for listener in self.document_listeners if output.document else ():
            listener(output.document, kept=kept)
