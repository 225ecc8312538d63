"""Search. Following a result counts as a hit."""

import asyncio
from typing import Any

from aiohttp import web

from scrapy_forager.commands.report.answers import STORE, number_in, page, problem
from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import resolve
from scrapy_forager.search import Results

routes = web.RouteTableDef()

_HITS_A_PAGE = 10
_LAST_PAGE = 100
_SIGNALS = {
    "relevance": "how well the words match",
    "authority": "how strong its site is",
    "freshness": "how recent it is",
    "importance": "the links that lead to it",
    "richness": "how much it has to say",
    "popularity": "how often it was chosen here",
    "crowding": "its site has better results",
}


@routes.get("/search")
async def search(request: web.Request) -> web.Response:
    store, (query, number, adult) = request.app[STORE], _asked(request)
    offset, results, trouble = (number - 1) * _HITS_A_PAGE, Results([]), None
    try:
        results = await asyncio.to_thread(store.search, query, _HITS_A_PAGE, offset, adult)
    except ForagerError as error:
        trouble = str(error)
    values: dict[str, Any] = {"page": number, "offset": offset, "more": results.more and number < _LAST_PAGE}
    values |= {"adult": adult, "index_command": store.index_command, "signals": _SIGNALS}
    return page(request, "search.html", query=query, results=results, problem=trouble, **values)


@routes.get("/go", allow_head=False)
async def go(request: web.Request) -> web.Response:
    store, url = request.app[STORE], request.query.get("url", "")
    # Else any page on the web could vote for a result, with an image.
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return problem(request, 403, "Not followed", "This link works only from the search results.")
    query, number, adult = _asked(request)
    offset = (number - 1) * _HITS_A_PAGE
    try:
        is_result = await asyncio.to_thread(store.count_hit, url, query, _HITS_A_PAGE, offset, adult)
    except ForagerError as error:
        return problem(request, 503, "The hit was not counted", str(error), onward=url)
    if is_result and (address := resolve(url)):
        return web.Response(status=303, headers={"Location": address})
    return problem(request, 404, "Not followed", "That address is not in the search index.")


def _asked(request: web.Request) -> tuple[str, int, bool]:
    """The query, the page of its results, and whether adult pages are among them."""
    query = request.query
    return query.get("q", "").strip(), number_in(request, "page", 1, _LAST_PAGE), query.get("adult") == "1"
