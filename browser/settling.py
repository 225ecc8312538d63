"""When a page is whole.

The page's clock is virtual: it leaps from timer to timer, and stands still while a request is pending.
So a wait of seconds costs none, and the crawl's pace cannot make a page's own timeouts fire.
"""

import asyncio
from contextlib import suppress

from playwright.async_api import CDPSession, Error, Page

from scrapy_forager.browser.traffic import Traffic
from scrapy_forager.browser.world import call, enter, script

_FIRST_MS, _QUIET_MS = 5000, 3000  # of the page's clock
_CLOCK = {"policy": "pauseIfNetworkFetchesPending", "maxVirtualTimeTaskStarvationCount": 100}
_ROUNDS, _BLANK_ROUNDS, _SCROLLS = 8, 3, 10
_STALL_SECONDS, _THREAD_SECONDS = 0.5, 0.25


class Settling:
    def __init__(self, page: Page, session: CDPSession, frame: str) -> None:
        self._page, self._session, self._frame = page, session, frame
        self._expired = asyncio.Event()
        session.on("Emulation.virtualTimeBudgetExpired", lambda _: self._expired.set())

    async def wait(self, traffic: Traffic) -> None:
        """Until a stretch of time adds nothing. A clock or a carousel changes, but does not grow."""
        await self._pass(_FIRST_MS - _QUIET_MS, traffic)
        size = await self._look("size") or 0
        for done in range(1, _ROUNDS + 1):
            if self._page.workers or not size:
                # The clock does not wait for other threads: workers, WebAssembly's compiler, cryptography.
                await asyncio.sleep(_THREAD_SECONDS)
            await self._pass(_QUIET_MS, traffic)
            before, size = size, await self._look("size") or 0
            if size <= before and (size or done >= _BLANK_ROUNDS):
                return

    async def scroll(self, traffic: Traffic) -> None:
        for _ in range(_SCROLLS):
            if not await self._look("scroll"):
                return
            await self._pass(_QUIET_MS, traffic)

    async def _pass(self, milliseconds: int, traffic: Traffic) -> None:
        self._expired.clear()
        await self._session.send("Emulation.setVirtualTimePolicy", {**_CLOCK, "budget": milliseconds})
        while not self._expired.is_set() or traffic.pending:
            answered = traffic.answered
            if self._expired.is_set():  # a worker's request, which the clock does not wait for
                await asyncio.sleep(0.02)
                continue
            with suppress(TimeoutError):
                await asyncio.wait_for(self._expired.wait(), _STALL_SECONDS)
            if not (self._expired.is_set() or traffic.pending or traffic.answered > answered):
                # An answer that the page never reads counts as pending for ever.
                await self._session.send("Emulation.setVirtualTimePolicy", {"policy": "advance"})

    async def _look(self, what: str) -> int | None:
        with suppress(Error):  # the page is being reloaded
            world = await enter(self._session, self._frame)
            return int(await call(self._session, world, script("look"), {"value": what}))
        return None
