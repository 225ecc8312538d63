"""The browser of one crawl, on a thread and an event loop of its own."""

import asyncio
import sys
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING

from scrapy_forager.browser.bounds import Bounds
from scrapy_forager.browser.messages import Fetcher, Rendered, RenderError, Resource

if TYPE_CHECKING:
    from scrapy_forager.browser.pool import Pool


class Browser:
    def __init__(self, executable: str, user_agent: str, *, bounds: Bounds | None = None) -> None:
        """Nothing is started until the first page."""
        self._options = executable, user_agent, bounds or Bounds()
        self._running: tuple[Pool, asyncio.AbstractEventLoop, Thread] | None = None
        self._closed = False

    def render(self, url: str, document: Resource, fetch: Fetcher) -> Future[Rendered]:
        """The future fails with RenderError or LaunchError. Pages beyond the bound wait their turn."""
        if self._closed:
            refused: Future[Rendered] = Future()
            refused.set_exception(RenderError("the browser was closed"))
            return refused
        pool, loop, _ = self._running = self._running or self._start()
        return asyncio.run_coroutine_threadsafe(pool.render(url, document, fetch), loop)

    def close(self) -> None:
        """Pages that are still open fail."""
        self._closed = True
        if self._running:
            (pool, loop, thread), self._running = self._running, None
            loop.call_soon_threadsafe(pool.closing.set)
            thread.join()

    def _start(self) -> tuple["Pool", asyncio.AbstractEventLoop, Thread]:
        from scrapy_forager.browser.pool import Pool  # it imports the extra

        pool = Pool(*self._options)
        if sys.platform == "win32":
            loop = asyncio.ProactorEventLoop()  # the kind that Scrapy chooses cannot start processes
        else:
            loop = asyncio.SelectorEventLoop()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(pool.serve())

        thread = Thread(target=run, name="forager-browser", daemon=True)
        thread.start()
        return pool, loop, thread
