"""What has happened lately."""

from collections.abc import AsyncIterator
from itertools import islice

from aiohttp import web

from scrapy_forager.collection.history import PageChange
from scrapy_forager.commands.diffs import Line, diff_lines
from scrapy_forager.commands.report.answers import ROWS_A_WRITE, ask, download, page, wants_csv
from scrapy_forager.errors import ForagerError

routes = web.RouteTableDef()

_A_PAGE = 25
_KINDS = {"new": "New", "changed": "Changed", "gone": "Gone"}
_CHARACTERS_A_LINE = 200


@routes.get("/changes")
async def changes(request: web.Request) -> web.StreamResponse:
    kind, before = request.query.get("kind") or None, request.query.get("before") or None
    limit = ROWS_A_WRITE if wants_csv(request) else _A_PAGE + 1

    async def latest(before: str | None) -> list[PageChange]:
        return await ask(request, lambda collection: collection.latest_changes(limit, before, kind))

    async def portions(found: list[PageChange]) -> AsyncIterator[list[PageChange]]:
        while found:
            yield found
            found = await latest(found[-1].at)

    try:
        found, trouble = await latest(before), None
    except ForagerError as error:
        found, trouble = [], str(error)
    if wants_csv(request) and not trouble:
        return await download(request, "changes", ("at", "change", "url", "reason", "diff"), portions(found))
    rows = [(change, *excerpt(change.diff)) for change in found[:_A_PAGE]]
    older = found[_A_PAGE - 1].at if len(found) > _A_PAGE else None
    return page(request, "changes.html", rows=rows, older=older, kinds=_KINDS, problem=trouble)


def excerpt(diff: str | None, most: int = 10) -> tuple[list[Line], bool]:
    """The first edited lines of a diff, and whether it has more."""
    edits = (line for line in diff_lines(diff, most * _CHARACTERS_A_LINE) if line.sign) if diff else ()
    lines = list(islice(edits, most + 1))
    return lines[:most], len(lines) > most
