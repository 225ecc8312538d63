"""What every screen needs in order to answer a request."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from io import StringIO
from typing import Any, TypeVar

from aiohttp import web

from scrapy_forager.collection.collection import Collection
from scrapy_forager.collection.csv_file import write_csv
from scrapy_forager.commands.report.addresses import without_logins
from scrapy_forager.commands.report.live_store import LiveStore
from scrapy_forager.commands.report.rendering import render

_T = TypeVar("_T")

STORE = web.AppKey("store", LiveStore)
TOKEN = web.AppKey("token", str)  # that a form must send; empty where nothing may be changed


async def ask(request: web.Request, question: Callable[[Collection], _T]) -> _T:
    """In another thread, so that the server goes on answering."""

    def answer() -> _T:
        with request.app[STORE].collection() as collection:
            return question(collection)

    return await asyncio.to_thread(answer)


def page(request: web.Request, template: str, status: int = 200, **values: Any) -> web.Response:
    """The template also gets `asked`, the request's parameters, and `token`."""
    text = render(template, served=True, asked=dict(request.query), token=request.app[TOKEN], **values)
    return web.Response(text=text, status=status, content_type="text/html")


def problem(
    request: web.Request, status: int, heading: str, text: str, onward: str | None = None
) -> web.Response:
    return page(request, "problem.html", status, heading=heading, problem=text, onward=onward)


def page_number(request: web.Request, last: int = 10**9) -> int:
    with suppress(ValueError):
        return min(max(int(request.query.get("page", "")), 1), last)
    return 1


def wants_csv(request: web.Request) -> bool:
    return request.query.get("format") == "csv"


async def download(name: str, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> web.Response:
    """`name`.csv. The rows are drawn in one other thread, so a generator may open the store."""

    def written() -> bytes:
        file = StringIO(newline="")
        write_csv(rows, columns, file)
        return without_logins(file.getvalue()).encode("utf-8-sig")

    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    body = await asyncio.to_thread(written)
    return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=headers)
