"""What all actions share: telling the console's own forms from forged ones, and saying what came of one."""

import asyncio
import secrets
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from aiohttp import web

from scrapy_forager.commands.report.answers import TOKEN


@dataclass
class Flash:
    """The screen after the redirect finds it by its key, so no link can make the console say a thing."""

    lines: list[str] = field(default_factory=list)
    trouble: str = ""
    task: asyncio.Task[None] | None = None  # while the work goes on


FLASHES = web.AppKey("flashes", MutableMapping[str, Flash])
TAKEDOWN_LOCK = web.AppKey("turn", asyncio.Lock)  # one takedown at a time, since each writes the store anew


async def is_from_console(request: web.Request) -> bool:
    """Another port of this machine is `same-site`, and is refused too."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin", "null")
    if site not in (None, "same-origin"):
        return False
    # Under `no-referrer` our own forms send `null`, and then the token alone decides.
    if site is None and origin != "null" and origin.partition("://")[2] != request.host:
        return False
    try:
        token = await form_value(request, "token")
    except (ValueError, LookupError):  # the body is no form
        return False
    return secrets.compare_digest(token.encode(errors="replace"), request.app[TOKEN].encode())


async def form_value(request: web.Request, name: str) -> str:
    value = (await request.post()).get(name)
    return value if isinstance(value, str) else ""


def redirect_to(request: web.Request, screen: str, flash: Flash, **asked: str) -> web.Response:
    key = secrets.token_hex(6)
    request.app[FLASHES][key] = flash
    query = urlencode({name: value for name, value in asked.items() if value} | {"done": key})
    return web.Response(status=303, headers={"Location": f"{screen}?{query}"})


def flash_for(request: web.Request) -> Flash | None:
    return request.app[FLASHES].get(request.query.get("done", ""))
