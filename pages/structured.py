"""A page's JSON-LD, microdata and Open Graph, as values that a store and any feed can hold."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scrapy_forager.pages.limits import MAX_BODY
from scrapy_forager.pages.parsing import MicrodataItem, Tree
from scrapy_forager.pages.rendering import printable

_DEEPEST = 50
_OPEN_GRAPH = ("og:", "article:", "book:", "profile:", "product:", "music:", "video:")


def structured_data(tree: Tree) -> dict[str, Any]:
    return {
        "json-ld": _plain(list(_json_ld(tree))),
        "microdata": _plain(_microdata(tree)),
        "opengraph": _plain(_open_graph(tree)),
    }


def _json_ld(tree: Tree) -> Iterator[Any]:
    """turbohtml's reader refuses a line break in a string, which is common."""
    for script in tree.by_tag["script"]:
        if "ld+json" in (script.attr("type") or "").lower():
            with suppress(ValueError, RecursionError):
                value = json.loads(script.text, strict=False)
                yield from value if isinstance(value, list) else [value]


def _microdata(tree: Tree) -> list[MicrodataItem]:
    size = 0
    for element in tree.root.select("[itemprop]"):  # properties within one another repeat their text
        if (size := size + len(element.text) * len((element.attr("itemprop") or "").split())) > MAX_BODY:
            return []
    with suppress(RecursionError):
        return tree.root.microdata()
    return []


def _open_graph(tree: Tree) -> dict[str, str]:
    """Of a repeated property the first counts, as the protocol says."""
    properties: dict[str, str] = {}
    for meta in tree.by_tag["meta"]:
        if (name := meta.attr("property") or meta.attr("name") or "").startswith(_OPEN_GRAPH):
            properties.setdefault(name, meta.attr("content") or "")
    return properties


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        return None
    match value:
        case MicrodataItem():
            return _plain({"type": value.type, "id": value.id, "properties": value.properties}, depth)
        case dict():
            return {printable(name): _plain(inner, depth + 1) for name, inner in value.items()}
        case list():
            return [_plain(inner, depth + 1) for inner in value]
        case str():
            return printable(value)
        case float() if not math.isfinite(value):
            return None
        case int() if value.bit_length() > 63:
            return str(value)
    return value
