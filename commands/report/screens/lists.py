"""The lists behind the counts: a page of rows, or all of them as CSV."""

from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from scrapy_forager.collection import listings
from scrapy_forager.collection.listings import Entry
from scrapy_forager.collection.remedies import remedy_for
from scrapy_forager.collection.snapshot import Rows
from scrapy_forager.commands.report.answers import (
    ROWS_A_WRITE,
    ask,
    ask_snapshot,
    download,
    page,
    problem,
    wants_csv,
)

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


@routes.get(f"/{{name:{'|'.join(_LISTS)}}}")
async def show(request: web.Request) -> web.StreamResponse:
    name = request.match_info["name"]
    filters = {key: value.strip() for key, value in request.query.items() if value.strip()}
    try:
        listing = await ask_snapshot(request, lambda store, snapshot: _LISTS[name](snapshot, store, filters))
        first = listing.place(filters.pop("start")) if "start" in filters else 0
    except listings.FilterError as error:
        return problem(request, 400, "There is no such list", str(error))
    if wants_csv(request):
        return await download(request, name, listing.columns, _portions(request, listing))
    ids = listing.ids
    first = min(first, max(len(ids) - 1, 0))  # the rest may have left the list
    end = min(first + _ROWS, len(ids))
    return page(
        request,
        f"list_{name}.html",
        screen=name,
        filters=filters,
        snapshot=listing.snapshot,
        entries=await _read(request, listing, ids[first:end], _NAMED),
        total=len(ids),
        shown=f"{first + 1:,} to {end:,} of {len(ids):,}",
        previous=listing.mark(ids[max(first - _ROWS, 0)]) if first else None,
        next=listing.mark(ids[end]) if end < len(ids) else None,
        remedy_for=remedy_for,
    )


async def _read(
    request: web.Request, listing: listings.Listing, ids: Rows, most: int | None = None
) -> Sequence[Entry]:
    return await ask(request, lambda collection: listing.read(collection.store, ids, most))


async def _portions(request: web.Request, listing: listings.Listing) -> AsyncIterator[Sequence[Entry]]:
    for first in range(0, len(listing.ids), ROWS_A_WRITE):
        yield await _read(request, listing, listing.ids[first : first + ROWS_A_WRITE])
