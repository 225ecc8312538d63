"""The lists behind the counts: a page of rows, or all of them as CSV."""

import asyncio
from io import StringIO

from aiohttp import web

from scrapy_forager.collection import listings
from scrapy_forager.collection.csv_file import write_csv
from scrapy_forager.collection.remedies import remedy_for
from scrapy_forager.commands.report.addresses import without_logins
from scrapy_forager.commands.report.answers import STORE, page, problem, wants_csv
from scrapy_forager.errors import ForagerError

routes = web.RouteTableDef()

_LISTS: dict[str, type[listings.Listing]] = {
    "urls": listings.Urls,
    "sites": listings.Sites,
    "broken": listings.Broken,
    "duplicates": listings.Duplicates,
    "redirects": listings.Redirects,
    "withheld": listings.Withheld,
    "links": listings.Links,
}
_ROWS = 50
_NAMED = 10  # of each group's copies, and of each broken address's referrers
_ROWS_A_WRITE = 500


@routes.get(f"/{{name:{'|'.join(_LISTS)}}}")
async def show(request: web.Request) -> web.StreamResponse:
    name, store = request.match_info["name"], request.app[STORE]
    filters = {key: value.strip() for key, value in request.query.items() if value.strip()}
    try:
        listing = await asyncio.to_thread(store.listing, _LISTS[name], filters)
        first = listing.place(filters.pop("start")) if "start" in filters else 0
    except listings.FilterError as error:
        return problem(request, 400, "There is no such list", str(error))
    if wants_csv(request):
        return await _download(request, name, listing)
    ids = listing.ids
    first = min(first, max(len(ids) - 1, 0))  # the rest may have left the list
    end = min(first + _ROWS, len(ids))
    return page(
        request,
        f"list_{name}.html",
        screen=name,
        filters=filters,
        snapshot=listing.snapshot,
        entries=await asyncio.to_thread(store.entries, listing, ids[first:end], _NAMED),
        total=len(ids),
        shown=f"{first + 1:,} to {end:,} of {len(ids):,}",
        previous=listing.mark(ids[max(first - _ROWS, 0)]) if first else None,
        next=listing.mark(ids[end]) if end < len(ids) else None,
        remedy_for=remedy_for,
    )


async def _download(request: web.Request, name: str, listing: listings.Listing) -> web.StreamResponse:
    def written(first: int) -> bytes:
        file = StringIO(newline="")
        entries = request.app[STORE].entries(listing, listing.ids[first : first + _ROWS_A_WRITE])
        write_csv(entries, listing.columns, file, heading=not first)
        return without_logins(file.getvalue()).encode("utf-8" if first else "utf-8-sig")

    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})
    response.content_type, response.charset = "text/csv", "utf-8"
    await response.prepare(request)
    try:
        for first in range(0, len(listing.ids) or 1, _ROWS_A_WRITE) if request.method == "GET" else ():
            await response.write(await asyncio.to_thread(written, first))
    except (ForagerError, ConnectionError):
        # Cut off, so that a part of the file does not pass for all of it.
        if request.transport:
            request.transport.abort()
    return response
