"""Our scripts in a page. They run in an isolated world, which shares the DOM and none of the prototypes."""

from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from playwright.async_api import CDPSession, Error

from scrapy_forager.browser.messages import RenderError

WORLD = "forager"
_FRAMES = 20  # of one document


@cache
def script(name: str) -> str:
    return files("scrapy_forager.browser").joinpath(f"{name}.js").read_text("utf-8")


async def enter(session: CDPSession, frame: str) -> int:
    world = await session.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": WORLD})
    return int(world["executionContextId"])


async def call(session: CDPSession, world: int, function: str, *arguments: dict[str, Any]) -> Any:
    options = {"executionContextId": world, "returnByValue": True, "awaitPromise": True}
    answer = await session.send(
        "Runtime.callFunctionOn", {"functionDeclaration": function, "arguments": list(arguments), **options}
    )
    if "exceptionDetails" in answer:
        raise RenderError("the page could not be read")
    return answer["result"].get("value")


async def snapshot(session: CDPSession, tree: dict[str, Any], room: int) -> str:
    """The HTML of a frame, with that of its own frames in their places."""
    world = await enter(session, tree["frame"]["id"])
    frames: list[dict[str, Any]] = []
    left = room
    for child in [child for child in tree.get("childFrames", ()) if _is_loaded(child["frame"])][:_FRAMES]:
        with suppress(Error, RenderError):  # a frame may go at any time
            html = await snapshot(session, child, left)
            owner = await session.send("DOM.getFrameOwner", {"frameId": child["frame"]["id"]})
            node = {"backendNodeId": owner["backendNodeId"], "executionContextId": world}
            element = (await session.send("DOM.resolveNode", node))["object"]
            frames += [{"objectId": element["objectId"]}, {"value": html}]
            left -= len(html)
    inner = "parentId" in tree["frame"]
    whole = await call(session, world, script("snapshot"), {"value": room}, {"value": inner}, *frames)
    if whole is None:
        raise RenderError("the page grew too large")
    return str(whole)


def _is_loaded(frame: dict[str, Any]) -> bool:
    return bool(frame["url"].startswith(("http", "about:"))) and "unreachableUrl" not in frame
