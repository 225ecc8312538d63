"""Shorter ways through Scrapy for its own components and ours. A project's are called as Scrapy calls them.

For each call to a middleware or a receiver, Scrapy makes checks and a coroutine or a task. They cost more
than most of the calls.
"""

import logging
from collections.abc import Awaitable, Callable, Iterable
from inspect import iscoroutine, iscoroutinefunction, unwrap
from itertools import groupby
from types import MethodType
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

logger = logging.getLogger(__name__)

_KNOWN = ("scrapy.", "scrapy_forager.")

_Method = Callable[..., Any]
_Steps = list[tuple[_Method, bool]]  # each with whether it is to be awaited


def is_known(component: object) -> bool:
    return type(component).__module__.startswith(_KNOWN)


def is_known_method(method: Any) -> bool:
    """Another library's wrapper takes the name of a function's module, but not its globals."""
    module = getattr(method, "__globals__", {}).get("__name__", "")
    return is_known(getattr(method, "__self__", None)) and bool(module.startswith(_KNOWN))


def join_downloader_middlewares(crawler: Crawler) -> None:
    """Let each run of known middlewares count as one."""
    methods: Any = crawler.engine.downloader.middleware.methods
    for name, join in (("process_request", _join_requests), ("process_response", _join_responses)):
        runs = [(known, list(run)) for known, run in groupby(methods[name], is_known_method)]
        joined = (method for known, run in runs for method in ([join(_steps(run))] if known else run))
        methods[name] = type(methods[name])(joined)


def _steps(methods: Iterable[Any]) -> _Steps:
    """Scrapy's wrappers only warn of an argument that is not given here."""
    bare = (MethodType(unwrap(method.__func__), method.__self__) for method in methods)
    return [(method, iscoroutinefunction(method)) for method in bare]


def _join_requests(steps: _Steps) -> Callable[[Request], Awaitable[Request | Response | None]]:
    async def process_request(request: Request) -> Any:
        for method, is_async in steps:
            if result := await method(request) if is_async else method(request):
                return result
        return None

    return process_request


def _join_responses(steps: _Steps) -> Callable[[Request, Response], Awaitable[Request | Response]]:
    async def process_response(request: Request, response: Any) -> Any:
        for method, is_async in steps:
            response = await method(request, response) if is_async else method(request, response)
            if isinstance(response, Request):
                break
        return response

    return process_response


def announce_items_without_tasks(crawler: Crawler) -> None:
    """Call the receivers of `item_scraped` in turn, while all of them are known."""
    manager = crawler.signals
    send_with_tasks = manager.send_catch_log_async

    async def send(signal: Any, **named: Any) -> list[tuple[Any, Any]]:
        receivers = liveReceivers(getAllReceivers(manager.sender, signal))
        if signal is not signals.item_scraped or not all(map(is_known_method, receivers)):
            return await send_with_tasks(signal, **named)
        results = manager.send_catch_log(signal, **named)
        for receiver, result in results:
            try:
                if iscoroutine(result):
                    await result
            except Exception:
                logger.exception("Error caught on signal handler: %s", receiver)
        return results

    vars(manager)["send_catch_log_async"] = send
