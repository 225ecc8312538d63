"""The first screen."""

from aiohttp import web

from scrapy_forager.collection.collection import Collection
from scrapy_forager.commands.report.answers import ask, ask_snapshot, page
from scrapy_forager.commands.report.contents import gather

routes = web.RouteTableDef()


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    return page(request, "report.html", report=await ask_snapshot(request, gather))


@routes.get("/health")
async def health(request: web.Request) -> web.Response:
    """The parts of the overview that keep themselves up to date."""
    return page(request, "live.html", health=await ask(request, Collection.health))
