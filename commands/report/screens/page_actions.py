"""Checking a page again, forgetting it, and letting it in again."""

import asyncio

from aiohttp import web

from scrapy_forager.commands.forget import lines_of, misses_in
from scrapy_forager.commands.report.actions import TURN, Outcome, go_on, outcome_for, typed
from scrapy_forager.commands.report.addresses import as_typed
from scrapy_forager.commands.report.answers import STORE, ask, page, problem
from scrapy_forager.errors import ForagerError

actions = web.RouteTableDef()

_PATIENCE = 1.0  # before the reader is told that it goes on


@actions.post("/check")
async def check(request: web.Request) -> web.Response:
    url = await typed(request, "url")
    try:
        urls, running = await ask(request, lambda one: (one.submit(url), one.is_running()))
    except ForagerError as error:
        return problem(request, 400, "Nothing was done", str(error))
    when = "The running crawl will fetch it soon." if running else "The next run will fetch it."
    return go_on(request, "why", Outcome([when]), url=urls[0])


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
    url, undo, outcome = await typed(request, "url"), await typed(request, "undo") == "1", Outcome()
    outcome.task = asyncio.create_task(_take_down(request, url, outcome, undo=undo))
    await asyncio.wait([outcome.task], timeout=_PATIENCE)
    return go_on(request, "takedown", outcome, url=as_typed(url), undo="1" * undo)


@actions.get("/takedown")
async def takedown(request: web.Request) -> web.Response:
    if not (outcome := outcome_for(request)):
        raise web.HTTPNotFound
    return page(request, "takedown.html", outcome=outcome)


async def _take_down(request: web.Request, url: str, outcome: Outcome, *, undo: bool) -> None:
    outcome.trouble = "It failed. The terminal in which the console runs says why."
    try:
        async with request.app[TURN]:
            done = await ask(request, lambda collection: collection.forget(url, undo=undo))
        outcome.lines, outcome.trouble = list(lines_of(done, undo=undo)), misses_in(done, undo=undo)
    except ForagerError as error:
        outcome.trouble = str(error)
    finally:
        outcome.task = None
        request.app[STORE].changed()
