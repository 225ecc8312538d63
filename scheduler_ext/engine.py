"""Every use of Scrapy's internals. Scrapy has no signal for "this request is done", no way to wake
its engine and none to let another component do a download slot's pacing.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from scrapy.http import Response
from scrapy.resolver import dnscache
from twisted.internet.defer import Deferred, succeed
from twisted.python.failure import Failure

Result = Response | Request | Failure

_MOST_SEATS_LENT = 256


class Engine:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._seats_lent = 0

    @property
    def _engine(self) -> Any:
        return self._crawler.engine

    @property
    def closing(self) -> bool:
        return self._engine._slot is None or self._engine._slot.closing is not None

    @property
    def starting(self) -> bool:
        """Whether the spider's `start` may yield more."""
        return self._engine._start is not None

    def wake(self) -> None:
        """Have the scheduler asked for requests now, and not at the next heartbeat in five seconds."""
        if not self.closing:
            self._engine._slot.nextcall.schedule()

    def follow_requests(
        self, downloaded: Callable[[Request, Result], bool], done: Callable[[Request, Result], None]
    ) -> None:
        """Report when a scheduled request leaves the downloader, and when all that came of it has
        been scheduled or has left the pipelines. It goes no further if `downloaded` returns False.
        """
        carry_on = self._engine._handle_downloader_output

        def handle(result: Result, request: Request) -> Deferred[None]:
            if not downloaded(request, result):
                return succeed(None)
            handled: Deferred[None] = carry_on(result, request)
            return handled.addCallback(lambda _: done(request, result))

        self._engine._handle_downloader_output = handle

    def follow_outputs(self, around: Callable[[Any, Result], AbstractContextManager[None]]) -> None:
        """Enter a context for as long as each item or request from a callback is dealt with."""
        scraper = self._engine.scraper
        process = scraper._process_spidermw_output_async

        async def process_within(output: Any, source: Result) -> None:
            with around(output, source):
                await process(output, source)

        scraper._process_spidermw_output_async = process_within

    def follow_start(self, wrap: Callable[[AsyncIterator[Any]], AsyncIterator[Any]]) -> None:
        self._engine._start = wrap(self._engine._start)

    def raise_at_end(self, error: Callable[[], Exception | None]) -> None:
        """Let a crawl that broke off end in an exception, which gives `scrapy crawl` its exit status."""
        run = self._engine.start_async

        async def run_and_raise(**options: Any) -> None:
            await run(**options)
            if problem := error():
                raise problem

        self._engine.start_async = run_and_raise

    def slot_limits(self, request: Request, host: str) -> tuple[float, int, float] | None:
        """The delay, concurrency and jitter of the host's download slot, as settings and AutoThrottle
        have them; None if the request names a slot of its own.
        """
        key, slot = self._engine.downloader._get_slot(request)
        return (slot.delay, slot.concurrency, slot.jitter) if key == host else None

    def clear_slot(self, request: Request, concurrency: int) -> None:
        """Let a request that has already waited for its turn pass its download slot at once."""
        _, slot = self._engine.downloader._get_slot(request)
        slot.close()
        slot.lastseen = float("-inf")
        slot.concurrency = max(slot.concurrency, concurrency)

    @contextmanager
    def seat_lent(self) -> Iterator[None]:
        """Keep a request that only waits from counting against CONCURRENT_REQUESTS."""
        downloader = self._engine.downloader
        seats = int(downloader.total_concurrency > 0 and self._seats_lent < _MOST_SEATS_LENT)
        self._seats_lent += seats
        downloader.total_concurrency += seats
        self.wake()
        try:
            yield
        finally:
            self._seats_lent -= seats
            downloader.total_concurrency -= seats

    def feed_slots(self) -> list[FeedSlot]:
        exporter = self._crawler.get_extension(FeedExporter)
        return exporter.slots if exporter else []

    def follow_feed_errors(self, failed: Callable[[OSError], None]) -> None:
        """Report a feed that cannot be written. Scrapy only logs it and carries on without the item."""
        exporter = self._crawler.get_extension(FeedExporter)
        if exporter is None or type(exporter) is not FeedExporter:
            return

        def export(item: Any, spider: Any) -> None:
            try:
                exporter.item_scraped(item, spider)
            except OSError as error:
                failed(error)

        self._crawler.signals.disconnect(exporter.item_scraped, signals.item_scraped)
        self._crawler.signals.connect(export, signals.item_scraped, weak=False)


def expire_name(host: str) -> None:
    """Drop a name from Scrapy's DNS cache, which would keep it for ever."""
    dnscache.pop(host, None)
