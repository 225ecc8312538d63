"""Checking a page again, forgetting it, and letting it in again."""

import asyncio

from aiohttp import web

from scrapy_forager.commands.forget import lines_of, misses_in
from scrapy_forager.commands.report.actions import TAKEDOWN_LOCK, Flash, flash_for, form_value, redirect_to
from scrapy_forager.commands.report.addresses import as_typed
from scrapy_forager.commands.report.answers import STORE, ask, page, problem
from scrapy_forager.errors import ForagerError

actions = web.RouteTableDef()

_PATIENCE = 1.0  # before the reader is told that it goes on


@actions.post("/check")
async def check(request: web.Request) -> web.Response:
    url = await form_value(request, "url")
    try:
        urls, running = await ask(request, lambda one: (one.submit(url), one.is_running()))
    except ForagerError as error:
        return problem(request, 400, "Nothing was done", str(error))
    when = "The running crawl will fetch it soon." if running else "The next run will fetch it."
    return redirect_to(request, "why", Flash([when]), url=urls[0])


@actions.get("/forget")
async def confirm(request: web.Request) -> web.Response:
    url = request.query.get("url", "")
    try:
        answer, unreached = await ask(
            request, lambda one: (one.why(url, most_referrers=0), one.out_of_reach())
        )
    except ForagerError as error:
        return problem(request, 400, "Nothing to forget", str(error))
    return page(request, "forget.html", answer=answer, unreached=unreached)


@actions.post("/forget")
async def forget(request: web.Request) -> web.Response:
    url, undo, flash = await form_value(request, "url"), await form_value(request, "undo") == "1", Flash()
    flash.task = asyncio.create_task(_take_down(request, url, flash, undo=undo))
    await asyncio.wait([flash.task], timeout=_PATIENCE)
    return redirect_to(request, "takedown", flash, url=as_typed(url), undo="1" * undo)


@actions.get("/takedown")
async def takedown(request: web.Request) -> web.Response:
    if not (flash := flash_for(request)):
        raise web.HTTPNotFound
    return page(request, "takedown.html", flash=flash)


async def _take_down(request: web.Request, url: str, flash: Flash, *, undo: bool) -> None:
    flash.trouble = "It failed. The terminal in which the console runs says why."
    try:
        async with request.app[TAKEDOWN_LOCK]:
            done = await ask(request, lambda collection: collection.forget(url, undo=undo))
        flash.lines, flash.trouble = list(lines_of(done, undo=undo)), misses_in(done, undo=undo)
    except ForagerError as error:
        flash.trouble = str(error)
    finally:
        flash.task = None
        request.app[STORE].snapshots.invalidate()
