"""The seeds, and what can be done to them."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident
from typing import Any

from aiohttp import web

from scrapy_forager.collection.collection import Collection
from scrapy_forager.commands.common import when_taken_up
from scrapy_forager.commands.report.actions import Flash, flash_for, form_value, redirect_to
from scrapy_forager.commands.report.addresses import as_typed, readable
from scrapy_forager.commands.report.answers import ask, number_in, page, problem
from scrapy_forager.commands.seeds import AFTER_REMOVAL, login_notes, shown_seed, summary_of, write_seeds
from scrapy_forager.errors import ForagerError
from scrapy_forager.policies.scope.rules import Scope
from scrapy_forager.spiders import seed_lists

routes, actions = web.RouteTableDef(), web.RouteTableDef()

_A_PAGE = 50
_PRIORITIES = {"": "Usual"} | {str(n): str(n) for n in range(1, 11)} | {"1": "1, lowest", "10": "10, highest"}
_SCOPES = {
    Scope.SITE: "Its site",
    Scope.DOMAIN: "Its whole domain",
    Scope.HOST: "This host only",
    Scope.PREFIX: "Its folder only",
    Scope.ANY: "Anywhere",
}


@routes.get("/seeds")
async def seeds(request: web.Request) -> web.Response:
    if (suffix := request.query.get("format")) not in ("csv", "xlsx"):
        return await _screen(request, flash_for(request))

    def exported(collection: Collection) -> bytes:
        with TemporaryDirectory() as folder:
            write_seeds(collection, path := Path(folder, f"seeds.{suffix}"))
            return path.read_bytes()

    headers = {"Content-Disposition": f'attachment; filename="seeds.{suffix}"'}
    return web.Response(body=await ask(request, exported), headers=headers)


@actions.post("/seeds")
async def change(request: web.Request) -> web.Response:
    action, url, priority = [await form_value(request, name) for name in ("action", "url", "priority")]
    text, file = await form_value(request, "addresses"), (await request.post()).get("file")

    def work(collection: Collection) -> list[str]:
        if action == "add":
            if not text.strip():
                raise ForagerError("Type at least one address.")
            return _import(collection, "the list.txt", text.encode(errors="replace"))
        if action == "import":
            if not isinstance(file, web.FileField):
                raise ForagerError("Choose a file to import.")
            return _import(collection, file.filename, file.file.read())
        if action == "remove":
            collection.seeds().remove([url])
            return [f"{readable(url)} is a seed no more. {AFTER_REMOVAL}"]
        if action != "prioritise" or priority not in _PRIORITIES:
            raise ForagerError("The form was not filled in as it should be, so nothing was changed.")
        collection.seeds().prioritise(url, int(priority or 0))
        return [f"The priority of {readable(url)} is now {_PRIORITIES[priority].lower()}."]

    try:
        lines = await ask(request, work)
    except ForagerError as error:
        trouble = str(error).replace("the list.txt", "the list")
        return await _screen(request, Flash(trouble=trouble), 400, text)
    return redirect_to(
        request, "seeds", Flash(lines), **{name: request.query.get(name, "") for name in ("q", "page")}
    )


async def _screen(
    request: web.Request, flash: Flash | None, status: int = 200, text: str = ""
) -> web.Response:
    sought = request.query.get("q", "").strip().casefold()

    def listing(collection: Collection) -> dict[str, Any]:
        seeds = collection.seeds()
        every = seeds.listed()
        found = [seed for seed in every if _has(seed.url, sought)] if sought else every
        found = sorted(found, key=lambda seed: seed.url not in seeds.pending)
        last = max(-(-len(found) // _A_PAGE), 1)
        number = number_in(request, "page", 1, last)
        rows = [shown_seed(seed, "$") for seed in found[(number - 1) * _A_PAGE : number * _A_PAGE]]
        values = {"rows": rows, "total": len(every), "found": len(found), "number": number, "last": last}
        return values | {"pending": seeds.pending, "taken_up": when_taken_up(running=collection.is_running())}

    try:
        values = await ask(request, listing)
    except ForagerError as error:
        return problem(request, 503, "No seeds to show", str(error))
    values |= {"priorities": _PRIORITIES, "scopes": _SCOPES, "flash": flash}
    return page(request, "seeds.html", status, typed=list(map(as_typed, text.splitlines())), **values)


def _has(url: str, sought: str) -> bool:
    return sought in url.casefold() or (not sought.isascii() and sought in readable(url).casefold())


def _import(collection: Collection, name: str, content: bytes) -> list[str]:
    """The sheet readers take a file, tell its kind by its name, and give that name in their messages."""
    with TemporaryDirectory() as folder, _warnings() as warnings:
        path = Path(folder, re.sub(r"[^\w .()-]", "_", name)[-60:].lstrip(".") or "upload")
        path.write_bytes(content)
        try:
            seeds = seed_lists.read_seed_file(path, to_store=True)
        except ForagerError as error:
            raise ForagerError(str(error).replace(folder + os.sep, "")) from None
        notes = [warning.replace(folder + os.sep, "") for warning in warnings()]
    counts = collection.seeds().add(seeds)
    return [summary_of(counts, running=collection.is_running()), *notes, *login_notes(seeds)]


@contextmanager
def _warnings() -> Iterator[Callable[[], list[str]]]:
    """What the command would print of the sheet that this thread reads."""
    handler, logger = BufferingHandler(10**6), logging.getLogger("scrapy_forager")
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield lambda: [record.getMessage() for record in handler.buffer if record.thread == get_ident()]
    finally:
        logger.removeHandler(handler)
