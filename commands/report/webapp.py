"""The served pages. They only read, except that following a result counts as a hit."""

import asyncio
import time
from collections.abc import Callable, Container
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from scrapy_forager.commands.report.contents import Report
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.rendering import content_policy, render
from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import host_of, resolve
from scrapy_forager.search import Results

_HITS_A_PAGE = 10
_LAST_PAGE = 100
_FRESH_FOR = 3.0
_REST = 4  # times as long as a report took, before another is made
_PATIENCE = 1.0  # for a newer report, when there is an older one to show
_SIGNALS = {
    "relevance": "how well the words match",
    "authority": "how strong its site is",
    "freshness": "how recent it is",
    "importance": "the links that lead to it",
    "richness": "how much it has to say",
    "popularity": "how often it was chosen here",
    "crowding": "its site has better results",
}


def application(store: LiveStore, names: Container[str]) -> web.Application:
    """`names` are the host names that it answers to, beside any IP address."""
    routes = _Routes(store)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_own_host(request.headers.get("Host", ""), names):
            raise web.HTTPMisdirectedRequest(text="This server has another name. See --host.")
        try:
            return await handler(request)
        except web.HTTPNotFound:
            return _problem(404, "Not found", "There is no such page here.")
        except ForagerError as error:
            return _problem(503, "The crawl cannot be read", str(error))

    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(_add_headers)
    for path, handler in (("/", routes.report), ("/search", routes.search), ("/why", routes.why)):
        app.router.add_get(path, handler)
    app.router.add_get("/go", routes.go, allow_head=False)
    return app


def is_own_host(header: str, names: Container[str]) -> bool:
    """Another site can point a name of its own at this machine, and then read what answers to it."""
    host = host_of(f"http://{header}")
    with suppress(ValueError):
        return bool(ip_address(host))
    return host in names


class LatestReport:
    """One report is made at a time, only when asked for, and seldom if it takes long."""

    def __init__(self, make: Callable[[], Report], clock: Callable[[], float] = time.monotonic) -> None:
        self._make, self._clock = make, clock
        self._report: Report | None = None
        self._making: asyncio.Task[Report] | None = None
        self._good_until = 0.0

    async def get(self, patience: float = _PATIENCE) -> tuple[Report, bool]:
        """The report, and whether a newer one is on its way."""
        if self._report and self._clock() < self._good_until:
            return self._report, False
        if self._making is None or self._making.done():
            self._making = asyncio.create_task(self._renew())
        making = self._making
        await asyncio.wait([making], timeout=patience if self._report else None)
        return (self._report, True) if self._report and not making.done() else (making.result(), False)

    async def _renew(self) -> Report:
        started = self._clock()
        try:
            report = self._report = await asyncio.to_thread(self._make)
        except ForagerError:
            self._report = None  # so that the next reader waits, and sees the error
            raise
        self._good_until = self._clock() + max(_FRESH_FOR, _REST * (self._clock() - started))
        return report


class _Routes:
    def __init__(self, store: LiveStore) -> None:
        self._store = store
        self._latest = LatestReport(store.report)

    async def report(self, request: web.Request) -> web.Response:
        report, outdated = await self._latest.get()
        return _page("report.html", report=report, outdated=outdated)

    async def search(self, request: web.Request) -> web.Response:
        query, page, adult = _asked(request)
        offset, results, problem = (page - 1) * _HITS_A_PAGE, Results([]), None
        try:
            results = await asyncio.to_thread(self._store.search, query, _HITS_A_PAGE, offset, adult)
        except ForagerError as error:
            problem = str(error)
        paging: dict[str, Any] = {"page": page, "offset": offset, "more": results.more and page < _LAST_PAGE}
        paging |= {"adult": adult, "index_command": self._store.index_command}
        return _page("search.html", query=query, results=results, problem=problem, signals=_SIGNALS, **paging)

    async def why(self, request: web.Request) -> web.Response:
        url, answer, problem = request.query.get("url", "").strip(), None, None
        try:
            answer = await asyncio.to_thread(self._store.why, url) if url else None
        except ForagerError as error:
            problem = str(error)
        return _page("why.html", url=url, answer=answer, problem=problem)

    async def go(self, request: web.Request) -> web.Response:
        url = request.query.get("url", "")
        # Else any page on the web could vote for a result, with an image.
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            return _problem(403, "Not followed", "This link works only from the search results.")
        query, page, adult = _asked(request)
        offset = (page - 1) * _HITS_A_PAGE
        try:
            is_result = await asyncio.to_thread(
                self._store.count_hit, url, query, _HITS_A_PAGE, offset, adult
            )
        except ForagerError as error:
            return _problem(503, "The hit was not counted", str(error), onward=url)
        if is_result and (address := resolve(url)):
            return web.Response(status=303, headers={"Location": address})
        return _problem(404, "Not followed", "That address is not in the search index.")


def _asked(request: web.Request) -> tuple[str, int, bool]:
    """The query, the page of its results, and whether adult pages are among them."""
    page = 1
    with suppress(ValueError):
        page = min(max(int(request.query.get("page", "")), 1), _LAST_PAGE)
    return request.query.get("q", "").strip(), page, request.query.get("adult") == "1"


def _page(template: str, status: int = 200, **values: Any) -> web.Response:
    return web.Response(text=render(template, served=True, **values), status=status, content_type="text/html")


def _problem(status: int, heading: str, problem: str, onward: str | None = None) -> web.Response:
    return _page("problem.html", status, heading=heading, problem=problem, onward=onward)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers["Content-Security-Policy"] = f"{content_policy()}; frame-ancestors 'none'"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cache-Control"] = "no-cache"
