"""The first screen."""

import asyncio

from aiohttp import web

from scrapy_forager.commands.report.answers import STORE, page

routes = web.RouteTableDef()


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    return page(request, "report.html", report=await asyncio.to_thread(request.app[STORE].report))


@routes.get("/health")
async def health(request: web.Request) -> web.Response:
    """The parts of the overview that keep themselves up to date."""
    return page(request, "live.html", health=await asyncio.to_thread(request.app[STORE].health))
