"""The screen of one URL."""

from typing import Any

from aiohttp import web
from babel import Locale

from scrapy_forager.collection.collection import Collection
from scrapy_forager.collection.listings import Links
from scrapy_forager.collection.near import near
from scrapy_forager.collection.page import Page
from scrapy_forager.collection.redirects import is_broken
from scrapy_forager.collection.why import Why
from scrapy_forager.commands.report.actions import flash_for
from scrapy_forager.commands.report.addresses import as_typed
from scrapy_forager.commands.report.answers import STORE, ask, number_in, page
from scrapy_forager.commands.report.outcomes import STATES
from scrapy_forager.commands.report.screens.changes import excerpt
from scrapy_forager.commands.report.stored_text import parts_in, pieces_of
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State

routes = web.RouteTableDef()

_MOST = 20  # rows of each list
_WHOLE_DIFF = 500  # lines
_ENDS = {
    State.STORED: "It leads on to a page that is in the collection.",
    State.DUPLICATE: "It leads on to a copy of a page that is in the collection.",
    State.QUEUED: "It leads on to an address that is waiting for its turn.",
    State.DEAD: "It leads on to an address where there is no page.",
    State.FAILED: "It leads on to an address that could not be fetched.",
    State.BLOCKED: "It leads on to an address that the crawler may not fetch.",
    State.SKIPPED: "It leads on to an address that was left out.",
}
_NO_END = {
    Code.REDIRECT_LOOP: "It redirects in a circle, and never reaches a page.",
    Code.TOO_MANY_REDIRECTS: "It redirects again and again, and reaches no page.",
}


@routes.get("/why")
async def why(request: web.Request) -> web.Response:
    url = request.query.get("url", "").strip()
    values: dict[str, Any] = {"answer": None, "problem": None, "near": None}
    try:
        values |= await ask(request, lambda collection: _about(collection, url, request)) if url else {}
    except ForagerError as error:
        values["problem"] = str(error)
    return page(request, "why.html", url=as_typed(url), most=_MOST, flash=flash_for(request), **values)


def _about(collection: Collection, url: str, request: web.Request) -> dict[str, Any]:
    answer = collection.why(url, most_referrers=0)
    try:
        versions, is_forager = collection.versions(answer.url), True
    except ForagerError:  # another spider's crawl keeps none
        versions, is_forager = list(filter(None, [collection.page(answer.url)])), False
    links_out, links_in_all = collection.first_links(answer.url, _MOST)
    opened = request.query.get("diff")
    return (
        _content(versions, request)
        | _from_snapshot(collection, answer, request)
        | {
            "answer": answer,
            "verdict": _verdict(answer),
            "is_broken": answer.end_state
            and answer.end_reason
            and is_broken(answer.end_state, answer.end_reason),
            "is_forager": is_forager,
            "links_out": links_out,
            "links_in_all": links_in_all,
            "versions": [
                (
                    one.fetched_at,
                    *(excerpt(one.diff, _WHOLE_DIFF) if opened == str(at) else excerpt(one.diff)),
                )
                for at, one in enumerate(versions, 1)
            ],
        }
    )


def _from_snapshot(collection: Collection, answer: Why, request: web.Request) -> dict[str, Any]:
    snapshot = request.app[STORE].snapshots.latest(collection.store)
    if answer.state is State.UNKNOWN:
        return {"near": near(snapshot, answer.url)}
    links = Links(snapshot, collection.store, {"to": answer.url})
    return {"referrers": len(links.ids), "links_in": links.read(collection.store, links.ids[:_MOST])}


def _content(versions: list[Page], request: web.Request) -> dict[str, Any]:
    if not versions:
        return {"shown": None, "title": ""}
    version = number_in(request, "version", 0, len(versions) - 1)
    shown = versions[version]
    part = number_in(request, "page", 1, parts_in(shown))
    return {
        "shown": shown,
        "title": shown.title,
        "language": Locale("en").languages.get(shown.language or "", shown.language),
        "version": version,
        "pieces": list(pieces_of(shown, part)),
        "part": part,
        "parts_in_all": parts_in(shown),
    }


def _verdict(answer: Why) -> str:
    if endless := _NO_END.get((answer.end_reason or answer.reason).code):
        return endless
    if answer.end_state and answer.state is State.REDIRECT:
        return _ENDS.get(answer.end_state, STATES[answer.state])
    return "It has been forgotten." if answer.reason.code is Code.FORGOTTEN else STATES[answer.state]
