"""What every screen needs in order to answer a request."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from io import StringIO
from typing import Any, TypeVar

from aiohttp import web

from scrapy_forager.collection.collection import Collection
from scrapy_forager.collection.csv_file import write_csv
from scrapy_forager.collection.snapshot import Snapshot
from scrapy_forager.commands.report.addresses import without_logins
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.rendering import render
from scrapy_forager.errors import ForagerError
from scrapy_forager.store.base import Store

_T = TypeVar("_T")
ROWS_A_WRITE = 500  # of a download
STORE = web.AppKey("store", LiveStore)
TOKEN = web.AppKey("token", str)  # that a form must send; empty where nothing may be changed


async def ask(request: web.Request, question: Callable[[Collection], _T]) -> _T:
    """In another thread, so that the server goes on answering."""

    def answer() -> _T:
        with request.app[STORE].open() as collection:
            return question(collection)

    return await asyncio.to_thread(answer)


async def ask_snapshot(request: web.Request, question: Callable[[Store, Snapshot], _T]) -> _T:
    return await ask(request, lambda one: question(one.store, request.app[STORE].snapshots.latest(one.store)))


def page(request: web.Request, template: str, status: int = 200, **values: Any) -> web.Response:
    """The template also gets `asked`, the request's parameters, and `token`."""
    text = render(template, served=True, asked=dict(request.query), token=request.app[TOKEN], **values)
    return web.Response(text=text, status=status, content_type="text/html")


def problem(
    request: web.Request, status: int, heading: str, text: str, onward: str | None = None
) -> web.Response:
    return page(request, "problem.html", status, heading=heading, problem=text, onward=onward)


def number_in(request: web.Request, name: str, first: int, last: int) -> int:
    """A parameter, brought within these bounds."""
    with suppress(ValueError):
        return min(max(int(request.query.get(name, "")), first), last)
    return first


def wants_csv(request: web.Request) -> bool:
    return request.query.get("format") == "csv"


async def download(
    request: web.Request,
    name: str,
    columns: Sequence[str],
    portions: AsyncIterator[Iterable[Mapping[str, Any]]],
) -> web.StreamResponse:
    """Send `name`.csv, a portion of its rows at a time."""

    def written(rows: Iterable[Mapping[str, Any]], *, heading: bool = False) -> bytes:
        write_csv(rows, columns, file := StringIO(newline=""), heading=heading)
        return without_logins(file.getvalue()).encode("utf-8-sig" if heading else "utf-8")

    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})
    response.content_type, response.charset = "text/csv", "utf-8"
    await response.prepare(request)
    try:
        if request.method == "GET":
            await response.write(written((), heading=True))
            async for rows in portions:
                await response.write(await asyncio.to_thread(written, rows))
    except (ForagerError, ConnectionError):
        # Cut off, so that a part of the file does not pass for all of it.
        if request.transport:
            request.transport.abort()
    return response
