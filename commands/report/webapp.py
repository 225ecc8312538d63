"""The console: its screens, and what holds for all of them."""

from collections.abc import Container
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

from scrapy_forager.commands.report.answers import STORE, TOKEN, problem
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.rendering import content_policy
from scrapy_forager.commands.report.screens import lists, overview, search, url
from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import host_of

_SCREENS = (lists, overview, search, url)


def application(store: LiveStore, names: Container[str]) -> web.Application:
    """`names` are the host names that it answers to, beside any IP address."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_own_host(request.headers.get("Host", ""), names):
            raise web.HTTPMisdirectedRequest(text="This server has another name. See --host.")
        try:
            return await handler(request)
        except web.HTTPNotFound:
            return problem(request, 404, "Not found", "There is no such page here.")
        except ForagerError as error:
            return problem(request, 503, "The crawl cannot be read", str(error))

    app = web.Application(middlewares=[guard])
    app[STORE], app[TOKEN] = store, ""
    app.on_response_prepare.append(_add_headers)
    for screen in _SCREENS:
        app.add_routes(screen.routes)
    return app


def is_own_host(header: str, names: Container[str]) -> bool:
    """Another site can point a name of its own at this machine, and then read what answers to it."""
    host = host_of(f"http://{header}")
    with suppress(ValueError):
        return bool(ip_address(host))
    return host in names


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers["Content-Security-Policy"] = f"{content_policy(served=True)}; frame-ancestors 'none'"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cache-Control"] = "no-cache"
