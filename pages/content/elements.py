"""The main content as a tree."""

from itertools import compress

import numpy as np

from scrapy_forager.pages.layout import Layout, Mask
from scrapy_forager.pages.parsing import Element, Node, Text
from scrapy_forager.pages.rendering import BLOCKS, FIELDS, UNREAD

_NO_CONTENT = (*UNREAD, *FIELDS, "script")


def cut_to(layout: Layout, kept: Mask) -> Element:
    """Cut the layout's root to these lines and the images among them, in place: a copy is costly."""
    rendering, root = layout.rendering, layout.elements[0]
    if not kept.any():
        return Element("div")
    holds = layout.totals(kept) > 0
    boxes = (layout.elements[box] for box in (~holds & holds[layout.parents]).nonzero()[0])
    lines = _nodes_of(layout, ~kept & holds[layout.owners])
    for node in (*rendering.skipped, *lines, *_images_outside(layout, kept), *boxes):
        if isinstance(node, Element) and node.tag in BLOCKS:  # it still parts the words around it
            node.clear()
            node.tag = node.tag if node.tag in ("td", "th") else "div"
        else:
            node.extract()
    for node, text in rendering.notations:
        if node.parent is not None:
            node.replace_with(Text(text if node.tag == "sup" else f"${text}$"))
    for element in list(root.iter_elements(_NO_CONTENT)):
        element.extract()
    return root


def links_in(layout: Layout, kept: Mask) -> list[str]:
    """The targets of the links whose words stand in these lines, as written."""
    nodes = _nodes_of(layout, kept)
    links = (node.parent.closest("a[href]") for node in nodes if node.parent is not None)
    return [link.attr("href") or "" for link in dict.fromkeys(links) if link is not None]


def nodes_in(layout: Layout, kept: Mask) -> set[Node]:
    """The nodes of these lines' words, and the images between two of them."""
    images = (image for image, _, at in layout.rendering.images if at and kept[at - 1 : at + 1].all())
    return {*_nodes_of(layout, kept), *images}


def _images_outside(layout: Layout, kept: Mask) -> list[Node]:
    rendering = layout.rendering
    nodes: list[Node] = []
    in_data = set(rendering.rows)
    first, last = kept.nonzero()[0][[0, -1]].tolist()
    is_kept = kept.tolist()
    for image, owner, at in rendering.images:
        box = owner
        while box and rendering.firsts[box] == rendering.stops[box]:
            box = rendering.parents[box]
        # It stays beside a line of its box that stays, unless that box also holds the frame on that side.
        start, stop = rendering.firsts[box], rendering.stops[box]
        beside = is_kept[max(at - 1, start) : min(at + 1, stop)]
        stays = any(beside) if first < at <= last else box and all(beside)
        if not stays and rendering.elements[box] not in in_data:
            nodes.append(image)
    return nodes


def _nodes_of(layout: Layout, lines: Mask) -> list[Node]:
    counts = np.diff(np.array([0, *layout.rendering.node_ends]))
    return list(compress(layout.rendering.nodes, lines.repeat(counts).tobytes()))
