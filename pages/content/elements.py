"""The main content as a tree of its own."""

from copy import deepcopy

import numpy as np

from scrapy_forager.pages.layout import Layout, Mask
from scrapy_forager.pages.notation import formula
from scrapy_forager.pages.parsing import Element, Node, Text
from scrapy_forager.pages.rendering import FIELDS, UNREAD

_NO_CONTENT = ", ".join([*UNREAD, *FIELDS, "script"])
_TABLE_PARTS = "thead, tbody, tfoot, tr, td, th, caption"


def cut_to(layout: Layout, kept: Mask) -> Element:
    """A copy of the layout's root that holds these lines, and the images among them."""
    rendering, root = layout.rendering, layout.elements[0]
    if not kept.any():
        return Element("div")
    copy = deepcopy(root)
    twins = dict(zip(root.descendants, copy.descendants, strict=True))
    data_tables = {twins[row].closest("table") for row in rendering.rows}
    for node in rendering.nodes:
        if isinstance(node, Element) and node.tag != "sup":
            twins[node].replace_with(source := Text(f"${formula(node)}$"))
            twins[node] = source
    for node in _outside(layout, kept):
        twins[node].extract()
    copy.remove(_NO_CONTENT)
    for element in copy.select("a, button"):
        if not element.text.strip() and element.select_one("img") is None:
            element.unwrap()
    # A table that only lays out the page would come out as one huge cell.
    parts = [part for part in copy.select(f"table, {_TABLE_PARTS}") if _lays_out(part, data_tables)]
    for part in (copy, *parts):
        part.tag = "div"
    return copy


def links_in(layout: Layout, kept: Mask) -> list[str]:
    """The targets of the links whose words stand in these lines, as written."""
    nodes = _nodes_of(layout, kept)
    links = (node.parent.closest("a[href]") for node in nodes if node.parent is not None)
    return [link.attr("href") or "" for link in dict.fromkeys(links) if link is not None]


def nodes_in(layout: Layout, kept: Mask) -> set[Node]:
    """The nodes of these lines' words, and the images between two of them."""
    images = (image for image, _, at in layout.rendering.images if at and kept[at - 1 : at + 1].all())
    return {*_nodes_of(layout, kept), *images}


def _outside(layout: Layout, kept: Mask) -> list[Node]:
    rendering = layout.rendering
    holds = layout.totals(kept) > 0
    nodes = [*rendering.skipped, *_nodes_of(layout, ~kept)]
    nodes += [layout.elements[box] for box in (~holds & holds[layout.parents]).nonzero()[0]]
    in_data = set(rendering.rows)
    first, last = kept.nonzero()[0][[0, -1]]
    for image, owner, at in rendering.images:
        box = owner
        while box and rendering.firsts[box] == rendering.stops[box]:
            box = rendering.parents[box]
        # It stays beside a line of its box that stays, unless that box also holds the frame on that side.
        start, stop = rendering.firsts[box], rendering.stops[box]
        beside = kept[max(at - 1, start) : min(at + 1, stop)]
        stays = beside.any() if first < at <= last else box and beside.all()
        if not stays and rendering.elements[box] not in in_data:
            nodes.append(image)
    return nodes


def _nodes_of(layout: Layout, lines: Mask) -> list[Node]:
    ends = [0, *layout.rendering.node_ends]
    return [node for at in np.flatnonzero(lines) for node in layout.rendering.nodes[ends[at] : ends[at + 1]]]


def _lays_out(part: Element, data_tables: set[Element | None]) -> bool:
    table = part.closest("table")
    return table is None or (table not in data_tables and table.select_one("th") is None)
