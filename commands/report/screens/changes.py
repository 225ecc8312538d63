"""What has happened lately."""

import sys
from itertools import islice

from aiohttp import web

from scrapy_forager.commands.diffs import Line, diff_lines
from scrapy_forager.commands.report.answers import ask, download, page, wants_csv
from scrapy_forager.errors import ForagerError

routes = web.RouteTableDef()

_A_PAGE = 25
_KINDS = {"new": "New", "changed": "Changed", "gone": "Gone"}
_CHARACTERS_A_LINE = 200


@routes.get("/changes")
async def changes(request: web.Request) -> web.Response:
    kind, before = request.query.get("kind") or None, request.query.get("before") or None
    limit, trouble = sys.maxsize if wants_csv(request) else _A_PAGE + 1, None
    try:
        found = await ask(request, lambda collection: collection.latest_changes(limit, before, kind))
    except ForagerError as error:
        found, trouble = [], str(error)
    if wants_csv(request) and not trouble:
        return await download("changes", found, ("at", "change", "url", "reason", "diff"))
    rows = [(change, *excerpt(change.diff)) for change in found[:_A_PAGE]]
    older = found[_A_PAGE - 1].at if len(found) > _A_PAGE else None
    return page(request, "changes.html", rows=rows, older=older, kinds=_KINDS, problem=trouble)


def excerpt(diff: str | None, most: int = 10) -> tuple[list[Line], bool]:
    """The first edited lines of a diff, and whether it has more."""
    edits = (line for line in diff_lines(diff, most * _CHARACTERS_A_LINE) if line.sign) if diff else ()
    lines = list(islice(edits, most + 1))
    return lines[:most], len(lines) > most
