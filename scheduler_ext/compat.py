"""Every use of the internals of Scrapy and Twisted. Scrapy has no signal for "this request is done", no way
to wake its engine and none to let another component do a download slot's pacing. A DOWNLOADER, feed storage
or spider middleware of ours could do some of this, but would displace the project's own, or miss its output.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import BaseRedirectMiddleware
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage
from scrapy.http import Headers, Response
from scrapy.resolver import dnscache
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spidermiddlewares.depth import DepthMiddleware
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.asyncio import call_later, is_asyncio_available
from scrapy.utils.defer import aiter_errback, deferred_from_coro, iter_errback
from twisted.internet.defer import Deferred, succeed
from twisted.python.failure import Failure
from twisted.web.client import HTTPConnectionPool

from scrapy_forager.scheduler_ext.shortcuts import is_known, is_known_method

Result = Response | Request | Failure

# Scrapy's notes in `meta`: the proxy is the environment's, and which proxy the request's login is for.
SCHEME_PROXY, AUTH_PROXY = "_scheme_proxy", "_auth_proxy"

_MOST_PERMITS_LENT = 96
_MOST_IDLE_CONNECTIONS = 256


class HeadersTooLargeError(Exception):
    """Scrapy gives only the name of it, within the text of a DownloadFailedError."""


class RedirectSteps(BaseRedirectMiddleware):
    """Scrapy's steps of a redirect, which keep logins from other origins, under names to call or override."""

    build_request = BaseRedirectMiddleware._build_redirect_request
    build_get_request = BaseRedirectMiddleware._redirect_request_using_get
    count_hop = BaseRedirectMiddleware._redirect

    def _build_redirect_request(self, *arguments: Any, **named: Any) -> Request:
        return self.build_request(*arguments, **named)

    def _redirect(self, *arguments: Any, **named: Any) -> Request:
        return self.count_hop(*arguments, **named)


class Compat:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._permits_lent = 0
        # Whether `scrapy shell`, `fetch`, `parse` or `check` is running, and no crawl. The shell builds
        # its components before it has a spider; the others replace the spider's `start`.
        start_module = getattr(crawler.spidercls.start, "__module__", None) or ""
        self.is_trial = crawler.spider is None or start_module.startswith("scrapy.commands.")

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
        if not self.closing and self._engine.scraper.slot:  # the scraper opens after the scheduler
            self._engine._slot.nextcall.schedule()

    def close(self, reason: str) -> None:
        """Close the spider, if it is running, once the caller is done."""

        def close_now() -> None:
            if self._engine.running and not self.closing:
                deferred_from_coro(self._engine.close_spider_async(reason=reason))

        call_later(0, close_now)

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

            def finish(outcome: Any) -> Any:
                done(request, result)
                return outcome

            handled: Deferred[None] = carry_on(result, request)
            return handled.addBoth(finish)

        self._engine._handle_downloader_output = handle

    def follow_outputs(
        self,
        around: Callable[[Any, Result], AbstractContextManager[None]],
        around_start_item: Callable[[Any], AbstractContextManager[None]],
    ) -> None:
        """Enter a context for as long as each output of a callback, or item of `start`, is dealt with."""
        scraper = self._engine.scraper
        process = scraper._process_spidermw_output_async
        process_start_item = scraper._start_itemproc_nowait_async

        async def process_within(output: Any, source: Result) -> None:
            with around(output, source):
                await process(output, source)

        async def process_start_item_within(item: Any) -> None:
            with around_start_item(item):
                await process_start_item(item)
            # Scrapy does not look again whether it can close, when such an item had to wait in a pipeline.
            if scraper.slot.closing and not scraper.slot.closing.called:
                scraper._check_if_closing()
            self.wake()

        scraper._process_spidermw_output_async = process_within
        scraper._start_itemproc_nowait_async = process_start_item_within

    def start_tasks_as_needed(self, *, few_outputs: bool) -> None:
        """Scrapy starts CONCURRENT_ITEMS tasks for each response, however little comes of it.

        Only `few_outputs` can do without any task: many would hold up the event loop.
        """
        scraper = self._engine.scraper
        limit = scraper.concurrent_items
        in_turn = few_outputs and limit == 1

        async def handle(outputs: Any, request: Request, source: Result) -> None:
            running: set[asyncio.Task[None]] = set()
            guard: Any = aiter_errback if isinstance(outputs, AsyncIterator) else iter_errback
            guarded = guard(outputs, scraper.handle_spider_error, request, source)
            async for output in as_async_generator(guarded):
                if in_turn:
                    await scraper._process_spidermw_output_async(output, source)
                    continue
                if len(running) >= limit:
                    _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                running.add(asyncio.create_task(scraper._process_spidermw_output_async(output, source)))
            if running:
                await asyncio.wait(running)

        is_possible = in_turn or (limit > 0 and is_asyncio_available())
        if is_possible and is_known_method(scraper.handle_spider_output_async):
            scraper.handle_spider_output_async = handle

    def join_spider_middlewares(self) -> None:
        """Where all are Scrapy's own, pass an output through one generator in the place of twenty."""
        manager = self._engine.scraper.spidermw
        steps = [one for one in reversed(manager.middlewares) if isinstance(one, BaseSpiderMiddleware)]
        depth = self._crawler.get_spider_middleware(DepthMiddleware)

        async def processed(response: Response, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
            try:
                if depth:
                    depth._init_depth(response)
                async for output in outputs:
                    for step in steps:
                        if (output := step._get_processed(output, response)) is None:
                            break
                    else:
                        yield output
            except Exception as error:
                async for output in manager._process_spider_exception(response, error):
                    yield output

        async def process(response: Response, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
            return processed(response, outputs)

        replaced = [manager._process_callback_output, *filter(None, manager.methods["process_spider_output"])]
        if all(map(is_known, manager.middlewares)) and all(map(is_known_method, replaced)):
            manager._process_callback_output = process

    def follow_start(self, wrap: Callable[[AsyncIterator[Any]], AsyncIterator[Any]]) -> None:
        self._engine._start = wrap(self._engine._start)

    async def start_again(self) -> AsyncIterator[Any]:
        """The spider's `start` once more, through the spider middlewares."""
        start: AsyncIterator[Any] = await self._engine.scraper.spidermw.process_start()
        return start

    def spider_arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Scrapy keeps no record of them, but the call that got them is what builds the components."""
        for frame, _ in walk_stack(currentframe()):
            is_crawl = frame.f_code.co_name in ("crawl", "crawl_async")
            if is_crawl and frame.f_locals.get("self") is self._crawler:
                return frame.f_locals["args"], frame.f_locals["kwargs"]
        return (), {}

    def raise_at_end(self, error: Callable[[], Exception | None]) -> None:
        """Let a crawl that broke off end in an exception, which gives `scrapy crawl` its exit status."""
        run = self._engine.start_async

        async def run_and_raise(**options: Any) -> None:
            await run(**options)
            if problem := error():
                raise problem

        self._engine.start_async = run_and_raise

    def slot_limits(self, request: Request) -> tuple[str, float, int, float]:
        """The key, delay, concurrency and jitter of its download slot, by settings and AutoThrottle."""
        key, slot = self._engine.downloader._get_slot(request)
        return key, slot.delay, slot.concurrency, slot.jitter

    def clear_slot(self, request: Request, concurrency: int) -> None:
        """Let a request that has already waited for its turn pass its download slot at once."""
        _, slot = self._engine.downloader._get_slot(request)
        slot.close()
        slot.lastseen = float("-inf")
        slot.concurrency = max(slot.concurrency, concurrency)

    @contextmanager
    def permit_lent(self) -> Iterator[None]:
        """Keep a request that only waits from counting against CONCURRENT_REQUESTS."""
        downloader = self._engine.downloader
        permits = int(downloader.total_concurrency > 0 and self._permits_lent < _MOST_PERMITS_LENT)
        self._permits_lent += permits
        downloader.total_concurrency += permits
        self.wake()
        try:
            yield
        finally:
            self._permits_lent -= permits
            downloader.total_concurrency -= permits

    def close_idle_connections(self) -> None:
        """Twisted keeps one open to every host for minutes, and a broad crawl runs out of descriptors."""
        for handler in self._engine.downloader.handlers._handlers.values():
            if isinstance(pool := getattr(handler, "_pool", None), HTTPConnectionPool):
                timeouts, connections = vars(pool)["_timeouts"], vars(pool)["_connections"]
                for timeout in list(timeouts.values())[:-_MOST_IDLE_CONNECTIONS]:
                    timeout.reset(0)
                for key in [key for key, idle in connections.items() if not idle]:
                    del connections[key]

    def bound_headers(self, most_bytes: int) -> None:
        """Twisted keeps an answer's headers without end, and DOWNLOAD_MAXSIZE counts only the body."""
        for scheme in ("http", "https"):
            pool: Any = getattr(self._engine.downloader.handlers._get_handler(scheme), "_pool", None)
            if isinstance(pool, HTTPConnectionPool):
                vars(pool)["_factory"] = _with_bounded_headers(pool._factory, most_bytes)

    def adapt_aiohttp(self) -> None:
        """The handler that works without a reactor fails on a header that is not UTF-8, and has a limit
        of its own on a host's connections, which would undercut the throttle's.
        """
        for scheme in ("http", "https"):
            handler: Any = self._engine.downloader.handlers._get_handler(scheme)
            if any(kind.__name__ == "AiohttpDownloadHandler" for kind in type(handler).__mro__):
                handler._extract_headers = lambda response: Headers(list(response.raw_headers))
                handler._session.connector._limit_per_host = 0

    def follow_local_feeds(self, follow: Callable[[FeedSlot, Path], None]) -> bool:
        """Report each feed that is a local file, before it is opened. False if the crawl has no feeds."""
        exporter: Any = self._crawler.get_extension(FeedExporter)
        if exporter is None:
            return False
        start_batch = exporter._start_new_batch

        def start_followed_batch(*arguments: Any, **named: Any) -> Any:
            slot = start_batch(*arguments, **named)
            if type(slot.storage).open is FileFeedStorage.open:
                follow(slot, Path(slot.storage.path))
            return slot

        exporter._start_new_batch = start_followed_batch
        return True


def _with_bounded_headers(factory: Any, most_bytes: int) -> Any:
    class Protocol(type(factory(None, "").buildProtocol(None))):  # type: ignore[misc]
        def request(self, request: Any) -> Any:
            self._header_bytes = 0
            return super().request(request)

        def dataReceived(self, data: bytes) -> None:
            if self._parser and self._parser.line_mode:
                self._header_bytes += len(data)
                if self._header_bytes > most_bytes:
                    self._giveUp(Failure(HeadersTooLargeError()))  # type: ignore[no-untyped-call]
                    return
            super().dataReceived(data)

    class Factory(factory):  # type: ignore[misc]
        def buildProtocol(self, address: Any) -> Any:
            return Protocol(self._quiescentCallback)

    return Factory


def expire_name(host: str) -> None:
    """Drop a name from Scrapy's DNS cache, which would keep it for ever."""
    dnscache.pop(host, None)
