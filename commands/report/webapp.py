"""The console: its screens, and what holds for all of them."""

import asyncio
import secrets
from collections.abc import Container
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler
from cachetools import LRUCache

from scrapy_forager.collection.snapshot_cache import NotReadyError
from scrapy_forager.commands.report import actions
from scrapy_forager.commands.report.answers import STORE, TOKEN, problem
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.rendering import compile_templates, content_policy
from scrapy_forager.commands.report.screens import changes, lists, overview, page_actions, search, seeds, url
from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import host_of

_SCREENS = (overview, lists, search, url, changes, seeds)
_MOST_MEGABYTES = 50
_TOO_LARGE = f"The console takes up to {_MOST_MEGABYTES} MB. For more, use `scrapy forager seeds import`."
_COUNTING = "The crawl is large, and is being read for the first time. This page opens when that is done."
_NOT_OURS = (
    "This request did not come from a page of this console, or the console has been restarted since."
    " Go back, reload the page and try again."
)


def application(store: LiveStore, names: Container[str], *, with_actions: bool = False) -> web.Application:
    """`names` are the host names that it answers to, beside any IP address."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_own_host(request.headers.get("Host", ""), names):
            raise web.HTTPMisdirectedRequest(text="This server has another name. See --host.")
        try:
            is_action = request.method == "POST" and request.match_info.http_exception is None
            if is_action and not await actions.is_from_console(request):
                return problem(request, 403, "Nothing was done", _NOT_OURS)
            return await handler(request)
        except web.HTTPNotFound:
            return problem(request, 404, "Not found", "There is no such page here.")
        except web.HTTPRequestEntityTooLarge:
            return problem(request, 413, "Nothing was done", _TOO_LARGE)
        except NotReadyError:
            response = problem(request, 503, "Counting", _COUNTING)
            response.headers["Refresh"] = response.headers["Retry-After"] = "2"
            return response
        except ForagerError as error:
            return problem(request, 503, "The crawl cannot be read", str(error))

    compile_templates()
    app = web.Application(middlewares=[guard], client_max_size=_MOST_MEGABYTES * 2**20)
    app[STORE], app[TOKEN] = store, secrets.token_urlsafe() if with_actions else ""
    app[actions.FLASHES], app[actions.TAKEDOWN_LOCK] = LRUCache(100), asyncio.Lock()
    app.on_response_prepare.append(_add_headers)
    for screen in _SCREENS:
        app.add_routes(screen.routes)
    if with_actions:
        app.add_routes([*seeds.actions, *page_actions.actions])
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
