"""Whose turn it is, in which tab, and who is to blame when the browser dies."""

import asyncio
from contextlib import AsyncExitStack, suppress

from scrapy_forager.browser.bounds import Bounds
from scrapy_forager.browser.messages import Fetcher, Rendered, RenderError, Resource
from scrapy_forager.browser.process import Process
from scrapy_forager.browser.tab import Tab
from scrapy_forager.pages.urls import origin_of

_WATCH_SECONDS = 0.25
_PAGES_A_PROCESS = 2000


class _BrowserDied(RenderError):
    pass


class Pool:
    def __init__(self, executable: str, user_agent: str, bounds: Bounds) -> None:
        self.closing = asyncio.Event()
        self._executable, self._user_agent, self._bounds = executable, user_agent, bounds
        self._turns = asyncio.Semaphore(bounds.pages)
        self._taking_all, self._starting = asyncio.Lock(), asyncio.Lock()
        self._process: Process | None = None
        self._sandbox = True
        self._pages: set[asyncio.Task[Rendered]] = set()
        self._idle: list[Tab] = []
        self._rendered = 0

    async def serve(self) -> None:
        """Watch the browser until the pool is closed."""
        while not self.closing.is_set():
            if self._process and self._pages:
                await self._process.check(self._bounds.memory)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.closing.wait(), _WATCH_SECONDS)
        async with self._starting:  # a launch that is cut short would leave its processes
            for page in self._pages:
                page.cancel()
        await asyncio.gather(*self._pages, return_exceptions=True)
        if self._process:
            await self._process.stop()

    async def render(self, url: str, document: Resource, fetch: Fetcher) -> Rendered:
        page = asyncio.create_task(self._in_turn(url, document, fetch))
        self._pages.add(page)
        page.add_done_callback(self._pages.discard)
        try:
            return await page
        except asyncio.CancelledError:
            if self.closing.is_set():
                raise RenderError("the browser was closed") from None
            raise

    async def _in_turn(self, url: str, document: Resource, fetch: Fetcher) -> Rendered:
        self._rendered += 1
        worn = self._rendered % _PAGES_A_PROCESS == 0
        if not worn:
            with suppress(_BrowserDied):
                async with self._turns:
                    return await self._in_tab(url, document, fetch)
        # Alone, so that if the browser dies again this page is the cause.
        async with self._taking_all, AsyncExitStack() as turns:
            for _ in range(self._bounds.pages):
                await turns.enter_async_context(self._turns)
            if worn and self._process:
                await self._retire(self._process)
            return await self._in_tab(url, document, fetch)

    async def _in_tab(self, url: str, document: Resource, fetch: Fetcher) -> Rendered:
        process = await asyncio.shield(self._started())
        killed = process.killed_for_memory
        tab = None
        try:
            tab = await self._tab_for(origin_of(url), process)
            process.died.add_done_callback(tab.lose)
            rendered = await tab.render(url, document, fetch)
            process.died.remove_done_callback(tab.lose)
            if await tab.clear():
                self._idle.append(tab)
                tab = None
            return rendered
        except Exception as error:  # once the driver has died, Playwright raises bare Exceptions
            cause = "the page took too much memory" if process.killed_for_memory > killed else None
            if not await process.answers():
                await self._retire(process)
                raise _BrowserDied(cause or "the browser crashed") from error
            if tab and tab.crashed.done():
                raise RenderError(cause or "the tab crashed") from error
            if isinstance(error, RenderError):
                raise
            raise RenderError(f"the browser failed ({error!r:.200})") from error
        finally:
            if tab:
                process.died.remove_done_callback(tab.lose)
                await tab.close()

    async def _tab_for(self, origin: str, process: Process) -> Tab:
        usable = [tab for tab in self._idle if tab.origin == origin and not tab.crashed.done()]
        if usable:
            self._idle.remove(usable[-1])
            return usable[-1]
        if len(self._idle) >= self._bounds.pages:
            await self._idle.pop(0).close()
        opening = Tab.open(process.browser, origin, self._user_agent, self._bounds)
        return await asyncio.wait_for(opening, self._bounds.total_seconds)

    async def _started(self) -> Process:
        async with self._starting:
            if self.closing.is_set():
                raise RenderError("the browser was closed")
            if not self._process:
                self._process = await Process.start(self._executable, sandbox=self._sandbox)
                self._sandbox = self._process.sandboxed
            return self._process

    async def _retire(self, process: Process) -> None:
        async with self._starting:
            if self._process is process:
                self._process = None
                self._idle.clear()
                await process.stop()
