"""The main content of a page, as lines and as elements."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from scrapy_forager.pages.content.declared import declared_types
from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.content.model import fitted
from scrapy_forager.pages.content.plain import FRAME_NAME
from scrapy_forager.pages.content.selection import is_listing, select
from scrapy_forager.pages.layout import Kind, Layout, Mask, lay_out
from scrapy_forager.pages.notation import DRAWN_FORMULAS
from scrapy_forager.pages.parsing import Element, Node, Text, Tree

_SCRIPT_WARNING_LENGTH = 400
_NOTICE_LENGTH = 400
_MOST_JUDGED = 20_000  # lines; a longer page is a book or a table, and the model's arrays would be large


class Selectors(NamedTuple):
    """The CSS selectors by which a user says what a site's content is, and what it is not."""

    content: str = ""
    remove: str = ""


NO_SELECTORS = Selectors()


@dataclass(frozen=True, slots=True)
class MainText:
    layout: Layout
    kept: Mask  # which lines of the layout
    features: Features | None = None  # unless no judgement was needed
    from_noscript: bool = False

    @property
    def lines(self) -> list[str]:
        return list(compress(self.layout.lines, self.kept.tobytes()))

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def prose(self) -> list[str]:
        """The lines without the words of links."""
        text = "\n".join(compress(self.layout.rendering.prose, self.kept.tobytes()))
        return list(filter(None, text.split("\n")))

    @property
    def only_frame(self) -> bool:
        """Whether menus, footers and notices are all that the page has."""
        layout = self.layout
        menus = layout.within(Kind.NAV | Kind.HEADER | Kind.ASIDE) & layout.mostly_link
        own = self.kept & ~menus & ~layout.within(Kind.FOOTER | Kind.DIALOG)
        if self.features and self.features.headline is None and layout.sizes @ own < _NOTICE_LENGTH:
            own &= ~layout.lines_of((fitted().names(self.features) < FRAME_NAME) & (layout.depths > 0))
        return bool(layout.lines) and not own.any()

    @property
    def is_listing(self) -> bool:
        return bool(self.features and self.kept.any() and is_listing(self.features, self.kept, fitted()))


def main_text(tree: Tree, title: str, selectors: Selectors = NO_SELECTORS) -> MainText:
    layout, from_noscript = read_body(tree, selectors.remove)
    root = layout.elements[0]
    chosen = root.select(selectors.content) if selectors.content else []
    if selectors.content and root.matches(selectors.content):
        chosen = [root]
    elif chosen:
        layout = lay_out(root, {*layout.rendering.skipped, *_all_but(chosen, root)})
    kept = np.ones(len(layout.lines), np.bool_)
    if not 0 < len(kept) <= _MOST_JUDGED:
        kept = kept if chosen else ~layout.within(Kind.NAV | Kind.FOOTER)
        return MainText(layout, kept, from_noscript=from_noscript)
    features = Features(layout, title, declared_types(tree))
    kept = kept if chosen else select(features, fitted())
    return MainText(layout, kept, features, from_noscript)


def read_body(tree: Tree, remove: str = "") -> tuple[Layout, bool]:
    """The layout, and whether it needed <noscript>: some sites serve their text there, beside a shell."""
    body = next(iter(tree.by_tag["body"]), None) or Element("body")
    layout = _lay_out(body, remove)
    least = max(_SCRIPT_WARNING_LENGTH, layout.unlinked.sum() / 2) if layout.lines else 0
    if any(len(noscript.text) > least for noscript in tree.by_tag["noscript"]):
        opened = deepcopy(body)
        # Those of the head become one, since each new node holds a tree's worth of memory.
        early = (one.text for one in tree.by_tag["noscript"] if one.closest("head"))
        joined = "".join(f"<div>{markup}</div>" for markup in early if len(markup) > least)
        opened.append(Element("noscript", children=[Text(joined)]))
        for noscript in opened.select("noscript"):
            if len(markup := noscript.text) > least:
                noscript.tag = "div"
                noscript.set_inner_html(markup)
        fuller = _lay_out(opened, remove)
        if fuller.sizes.sum() - layout.sizes.sum() > least:
            return fuller, True
    return layout, False


def _lay_out(body: Element, remove: str) -> Layout:
    removed = body.select(remove) if remove else []
    if body.has_class("mediawiki"):  # it writes "[edit]" into each heading
        removed += body.select(".mw-editsection")
    layout = lay_out(body, set(removed))
    has_formulas = any(element.tag != "sup" for element, _ in layout.rendering.notations)
    drawn = body.select(DRAWN_FORMULAS) if has_formulas else []
    return lay_out(body, {*removed, *drawn}) if drawn else layout


def _all_but(chosen: Collection[Element], root: Element) -> set[Node]:
    """The nodes to skip so that only these elements are read."""
    around: set[Node] = {root}
    for element in chosen:
        for ancestor in element.ancestors:
            if ancestor in around:
                break
            around.add(ancestor)
    inside = {node for element in around.intersection(chosen) for node in element.descendants}
    leading = around.difference(chosen, inside)
    return {child for parent in leading for child in parent}.difference(chosen, around)
