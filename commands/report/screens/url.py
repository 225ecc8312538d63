"""The screen of one URL."""

import asyncio

from aiohttp import web

from scrapy_forager.commands.report.answers import STORE, page
from scrapy_forager.errors import ForagerError

routes = web.RouteTableDef()


@routes.get("/why")
async def why(request: web.Request) -> web.Response:
    url, answer, problem = request.query.get("url", "").strip(), None, None
    try:
        answer = await asyncio.to_thread(request.app[STORE].why, url) if url else None
    except ForagerError as error:
        problem = str(error)
    return page(request, "why.html", url=url, answer=answer, problem=problem)
