"""A tab in a browser context of its own. It serves one origin, and is cleared between pages."""

import asyncio
from contextlib import suppress
from typing import Any, Self

from playwright.async_api import Browser, CDPSession, Page

from scrapy_forager.browser.bounds import Bounds
from scrapy_forager.browser.messages import Fetcher, Rendered, RenderError, Resource
from scrapy_forager.browser.settling import Settling
from scrapy_forager.browser.traffic import Traffic, fulfilment
from scrapy_forager.browser.world import WORLD, call, enter, script, snapshot

_PAGES_A_TAB = 100
_SCREEN = {"width": 1280, "height": 1024, "deviceScaleFactor": 1, "mobile": False}
# Of the tab's origin, since about:blank would cost a new process and could not reach sessionStorage.
_BLANK_PATH = "/.forager-blank"
_BLANK = Resource(200, [("Content-Type", "text/html")], b"")


class Tab:
    def __init__(self, page: Page, session: CDPSession, frame: str, origin: str, bounds: Bounds) -> None:
        self.origin = origin
        self.crashed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._context, self._session, self._frame, self._bounds = page.context, session, frame, bounds
        self._settling = Settling(page, session, frame)
        self._traffic: Traffic | None = None
        self._url: str | None = None
        self._reusable = False
        self._pages = 0
        page.on("crash", self.lose)
        page.on("close", self.lose)
        session.on("Fetch.requestPaused", self._paused)

    @classmethod
    async def open(cls, browser: Browser, origin: str, user_agent: str, bounds: Bounds) -> Self:
        context = await browser.new_context(
            user_agent=user_agent,
            no_viewport=True,  # it would enlarge the window too, which is drawn
            service_workers="block",
            accept_downloads=False,
        )
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        tree = await session.send("Page.getFrameTree")
        await asyncio.gather(
            session.send("Page.enable"),
            session.send("Emulation.setDeviceMetricsOverride", _SCREEN),
            session.send(
                "Page.addScriptToEvaluateOnNewDocument", {"source": script("start"), "worldName": WORLD}
            ),
            # Playwright's own routing does not see where a redirect leads.
            session.send("Fetch.enable"),
        )
        return cls(page, session, tree["frameTree"]["frame"]["id"], origin, bounds)

    async def render(self, url: str, document: Resource, fetch: Fetcher) -> Rendered:
        self._pages += 1
        self._url = None
        traffic = self._traffic = Traffic(url, document, fetch, self._frame, self._bounds.requests)
        loading = asyncio.create_task(self._load(url, traffic))
        bounded = asyncio.create_task(self._reach_bound(traffic))
        reading = None
        try:
            await asyncio.wait([loading, bounded, self.crashed], return_when=asyncio.FIRST_COMPLETED)
            if loading.done():
                loading.result()
            self._reusable = loading.done() and traffic.origins == {self.origin}
            loading.cancel()
            reading = asyncio.create_task(self._read(traffic))
            ends: list[asyncio.Future[Any]] = [reading, self.crashed]
            await asyncio.wait(ends, timeout=self._bounds.answer_seconds, return_when=asyncio.FIRST_COMPLETED)
            if not reading.done():
                raise RenderError("a script did not end")
            return reading.result()
        finally:
            self._traffic = None
            for task in filter(None, (loading, bounded, reading)):
                task.cancel()

    async def clear(self) -> bool:
        """Leave nothing of the page for the next. False if the tab has to be closed instead."""
        if not self._reusable or self._pages >= _PAGES_A_TAB:
            return False
        send = self._session.send
        with suppress(Exception):
            async with asyncio.timeout(self._bounds.answer_seconds):
                await send("Page.navigate", {"url": self.origin + _BLANK_PATH})
                forget = "() => { sessionStorage.clear(); name = ''; return location.pathname }"
                path = await call(self._session, await enter(self._session, self._frame), forget)
                await asyncio.gather(
                    send("Storage.clearDataForOrigin", {"origin": self.origin, "storageTypes": "all"}),
                    send("Network.clearBrowserCookies"),
                    send("Page.resetNavigationHistory"),
                )
                return bool(path == _BLANK_PATH)
        return False

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._context.close(), self._bounds.answer_seconds)

    async def _load(self, url: str, traffic: Traffic) -> None:
        if failure := (await self._session.send("Page.navigate", {"url": url})).get("errorText"):
            raise RenderError(f"the browser did not open it ({failure})")
        await self._settling.wait(traffic)
        traffic.stay = True
        self._url = _url_of(await self._tree())
        await self._settling.scroll(traffic)

    async def _reach_bound(self, traffic: Traffic) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._bounds.total_seconds):
                while not traffic.over.is_set() and traffic.own_seconds() < self._bounds.script_seconds:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(traffic.over.wait(), 0.25)

    async def _read(self, traffic: Traffic) -> Rendered:
        tree = await self._tree()
        if not _url_of(tree).startswith("http"):
            raise RenderError("the page left for no address")
        html = await snapshot(self._session, tree, self._bounds.characters)
        return Rendered(html, self._url or _url_of(tree), traffic.navigation)

    async def _tree(self) -> dict[str, Any]:
        return dict((await self._session.send("Page.getFrameTree"))["frameTree"])

    async def _paused(self, event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(Exception):  # the request may be gone, or its tab
            if event["request"]["url"].endswith(_BLANK_PATH):
                resource = None if self._traffic else _BLANK  # a page may not go back to it
            else:
                resource = await self._traffic.answer(event) if self._traffic else None
            if resource:
                await self._session.send("Fetch.fulfillRequest", request | fulfilment(resource))
                return
        with suppress(Exception):
            # Any other reason would put an error page in the place of the document.
            await self._session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

    def lose(self, _: object = None) -> None:
        if not self.crashed.done():
            self.crashed.set_result(None)


def _url_of(tree: dict[str, Any]) -> str:
    return str(tree["frame"]["url"] + tree["frame"].get("urlFragment", ""))
