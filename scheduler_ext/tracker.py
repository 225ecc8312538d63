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
from twisted.python.failure import Failure

from scrapy_forager.model.records import Document
from scrapy_forager.model.visits import Visit
from scrapy_forager.pages.urls import key_of, without_credentials
from scrapy_forager.policies.politeness.limiters import Limiter
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.compat import Compat, Result
from scrapy_forager.scheduler_ext.faults import Refusal


@dataclass(slots=True)
class Output:
    """An item or request from the spider, while the scheduler or the pipelines deal with it."""

    visit: Visit
    value: Any
    number: int  # its place among the visit's outputs
    document: Document | None = None  # stored if the item passes every pipeline
    lost: bool = False  # a pipeline has dropped the item, or failed on it


class Dispatcher(Protocol):
    """The scheduler's part in a visit."""

    def downloaded(self, visit: Visit, request: Request, result: Result) -> bool: ...

    def finishing(self, visit: Visit) -> None: ...


current_output: ContextVar[Output | None] = ContextVar("current_output", default=None)


class VisitTracker:
    def __init__(self, crawler: Crawler, pacer: Pacer) -> None:
        self.dispatcher: Dispatcher | None = None
        self.document_listeners: list[Callable[..., None]] = []  # told whether a document's item is `kept`
        self._crawler = crawler
        self._pacer = pacer
        # By the identity of the request, and then of its result too: spiders copy `meta`.
        self._open: dict[int, Visit] = {}
        self._places: dict[Request, tuple[Limiter, ...]] = {}
        self._start_items = count()

    def follow(self, compat: Compat, record: Callable[[Visit], None], *, by_url: bool) -> None:
        """`by_url` says that a page is known by its record, and not by its request's fingerprint."""
        self._record, self._by_url = record, by_url
        compat.follow_requests(self._downloaded, self._done)
        compat.follow_outputs(self._around_output, self._around_start_item)
        if by_url:
            compat.take_outputs_in_turn()
        self._crawler.signals.connect(self._item_lost, signals.item_dropped)
        self._crawler.signals.connect(self._item_lost, signals.item_error)

    def get(self, request_or_result: Request | Result) -> Visit | None:
        return self._open.get(id(request_or_result))

    def hand_out(self, request: Request, visit: Visit, place: tuple[Limiter, ...]) -> None:
        self._open[id(request)] = visit
        self._places[request] = place

    def arrive(self, request: Request) -> None:
        """Give up the place that the pacer kept for a request, if it still has one."""
        if place := self._places.pop(request, None):
            self._pacer.arrive(place)

    def request_key(self, request: Request) -> int:
        return key_of(self._crawler.request_fingerprinter.fingerprint(request))

    def _downloaded(self, request: Request, result: Result) -> bool:
        self.arrive(request)
        visit = self._open.setdefault(id(request), Visit(None))
        visit.at, visit.url = time.time(), without_credentials(request.url)
        if self.dispatcher and not self.dispatcher.downloaded(visit, request, result):
            del self._open[id(request)]
            return False
        if isinstance(result, Failure) and type(result.value) is Refusal and not self._by_url:
            # Another spider's errback gets the very error that Scrapy's own middlewares raise.
            reason = result.value.reason
            result.value, result.type = IgnoreRequest(reason.partition(": ")[2] or reason), IgnoreRequest
        if not isinstance(result, Request):
            visit.source = visit.record.key if visit.record and self._by_url else self.request_key(request)
            self._open[id(result)] = visit
        return True

    def _done(self, request: Request, result: Result) -> None:
        visit = self._open.pop(id(request))
        if not isinstance(result, Request):
            self._open.pop(id(result), None)
        if self.dispatcher:
            self.dispatcher.finishing(visit)
        self._record(visit)

    def _around_output(self, value: Any, source: Result) -> AbstractContextManager[None]:
        return self._dealing_with(value, self.get(source))

    @contextmanager
    def _around_start_item(self, item: Any) -> Iterator[None]:
        """Such an item has no page. Its place in `start` tells it from its copies, after a crash too."""
        visit = Visit(None, time.time(), source=key_of(b"start item %d" % next(self._start_items)))
        with self._dealing_with(item, visit):
            yield
        if visit.documents:
            self._record(visit)

    @contextmanager
    def _dealing_with(self, value: Any, visit: Visit | None) -> Iterator[None]:
        output = Output(visit, value, visit.outputs) if visit else None
        if visit:
            visit.outputs += 1
        token = current_output.set(output)
        try:
            yield
        finally:
            current_output.reset(token)
        # A receiver of `item_scraped` would cost a task for every item.
        if output and not (output.lost or value is None or isinstance(value, Request)):
            self._item_kept(output)

    def _item_kept(self, output: Output) -> None:
        output.visit.kept_items += 1
        if output.document:
            output.visit.documents.append(output.document)
            self._tell_listeners(output.document, kept=True)

    def _item_lost(self) -> None:
        if output := current_output.get():
            output.lost = True
            if output.document:
                self._tell_listeners(output.document, kept=False)

    def _tell_listeners(self, document: Document, *, kept: bool) -> None:
        for listener in self.document_listeners:
            listener(document, kept=kept)
