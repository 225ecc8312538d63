"""A page's body as lines of text, and the tree of boxes around them."""

import re
from collections.abc import Collection
from enum import IntEnum, auto
from functools import lru_cache
from hashlib import blake2b
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.parsing import Element, Node
from scrapy_forager.pages.rendering import CODE, HEADINGS, Rendering, fold, printable

__all__ = ["Kind", "Layout", "Mask", "Numbers", "fold", "innermost", "lay_out", "printable"]

Mask = NDArray[np.bool_]
Numbers = NDArray[Any]


class Kind(IntEnum):
    """What HTML and ARIA say that a box is, as bits. Joining IntFlags would cost a Python call each time."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return 1 << count

    MAIN = auto()
    ARTICLE = auto()
    SECTION = auto()
    HEADER = auto()
    NAV = auto()
    FOOTER = auto()
    ASIDE = auto()
    DIALOG = auto()
    FORM = auto()
    FIGURE = auto()
    QUOTE = auto()
    TABLE = auto()
    ITEM = auto()
    TERM = auto()
    PARAGRAPH = auto()
    TITLE = auto()
    HEADING = auto()
    CODE = auto()
    FOLDED = auto()
    HIDDEN = auto()
    CONTENTS = auto()
    LIST = auto()


_TAGS_AND_ROLES = {
    Kind.MAIN: ("main",),
    Kind.ARTICLE: ("article",),
    Kind.SECTION: ("section", "note", "doc-footnote"),
    Kind.HEADER: ("header", "banner"),
    Kind.NAV: ("nav", "navigation", "menu", "menubar", "search", "toolbar"),
    Kind.FOOTER: ("footer", "contentinfo"),
    Kind.ASIDE: ("aside", "complementary"),
    Kind.DIALOG: ("dialog", "alertdialog"),
    Kind.FORM: ("form",),
    Kind.FIGURE: ("figure",),
    Kind.QUOTE: ("blockquote",),
    Kind.TABLE: ("table",),
    Kind.ITEM: ("li", "dd"),
    Kind.LIST: ("ul", "ol", "dl"),
    Kind.TERM: ("dt",),
    Kind.PARAGRAPH: ("p",),
    Kind.TITLE: HEADINGS[:1],
    Kind.HEADING: HEADINGS[1:],
    Kind.CODE: CODE,
    Kind.FOLDED: ("details", "tabpanel"),
    Kind.CONTENTS: ("doc-toc",),
}
_KINDS = {name: kind.value for kind, names in _TAGS_AND_ROLES.items() for name in names}
# What DocBook, Docutils and Sphinx write for parts of a manual that HTML had no tag for.
_CLASSES = {
    **dict.fromkeys(("toc", "toctree-wrapper"), Kind.CONTENTS),
    **dict.fromkeys(("section", "sect1", "chapter", "refsect1"), Kind.SECTION),
}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_UNNUMBERED = re.compile(r"(?<!\S)[^\s\d]+(?!\S)")
_LONGEST_NAMES = 200  # the cut bounds the caches


class Layout:
    """The lines of a rendering, and those of its boxes that hold any. Outer boxes come first."""

    def __init__(self, rendering: Rendering) -> None:
        self.rendering = rendering
        self.lines = rendering.lines
        self.sizes = np.fromiter(map(len, self.lines), np.int64)  # of each line, in characters
        self.unlinked = np.fromiter(map(len, rendering.prose), np.int64)  # how many are outside links
        self.mostly_link: Mask = self.unlinked + self.unlinked < self.sizes

        firsts, stops = np.fromiter(rendering.firsts, np.int64), np.fromiter(rendering.stops, np.int64)
        filled = firsts < stops
        filled[0] = True
        self._filled, numbers = filled.nonzero()[0], filled.cumsum() - 1
        self.firsts, self.stops = firsts[filled], stops[filled]  # each box's range of lines
        self.parents = numbers[np.fromiter(rendering.parents, np.int64)[filled]]
        self.owners = numbers[np.fromiter(rendering.owners, np.int64)]  # the innermost box of each line
        self.elements = list(compress(rendering.elements, filled.tobytes()))
        self.tags = list(compress(rendering.tags, filled.tobytes()))

    @lazy
    def classes(self) -> list[str]:
        """The class names of each box."""
        return [(element.attr("class") or "")[:_LONGEST_NAMES] for element in self.elements]

    @lazy
    def kinds(self) -> Numbers:
        """Of each box."""
        kinds = list(self._described[0])
        boxes = dict(zip(self.elements, range(len(kinds)), strict=True))
        for element in self.elements[0].select("[role], [hidden], [style]"):
            if (box := boxes.get(element)) is None:
                continue
            if role := element.attr("role"):
                kinds[box] = _KINDS.get(role, kinds[box])
            if element.attr("hidden") is not None or (
                (style := element.attr("style")) and _HIDDEN.search(style)
            ):
                # React streams a page's parts in hidden boxes, which its script then moves into place.
                kinds[box] |= 0 if (element.attr("id") or "").startswith("S:") else Kind.HIDDEN.value
        kinds[0] = 0
        return np.array(kinds)

    @lazy
    def line_kinds(self) -> Numbers:
        """The kinds of all the boxes around each line."""
        kinds: Numbers = self.inherited(self.kinds, np.bitwise_or)[self.owners]
        return kinds

    @lazy
    def depths(self) -> Numbers:
        return self.inherited(np.minimum(np.arange(len(self.parents)), 1), np.add)

    @lazy
    def places(self) -> Numbers:
        """For each box, a digest of the tags and class names that lead to it."""
        steps = np.array([0, *self._described[1][1:]], np.int64)
        return self.inherited(steps * (2 * self.depths + 1), np.add)

    def within(self, kinds: int) -> Mask:
        """Which lines stand in a box of any of these kinds."""
        inside: Mask = (self.line_kinds & int(kinds)).astype(np.bool_)
        return inside

    def are(self, kinds: int) -> Mask:
        """Which boxes are of any of these kinds."""
        found: Mask = (self.kinds & int(kinds)).astype(np.bool_)
        return found

    def totals(self, by_line: Numbers) -> Numbers:
        """The sum over the lines of each box, along the last axis."""
        running = np.zeros((*by_line.shape[:-1], len(self.lines) + 1))
        by_line.cumsum(-1, out=running[..., 1:])
        return running.take(self.stops, -1) - running.take(self.firsts, -1)

    def count(self, owners: list[int]) -> Numbers:
        """How many of some things each box holds, given the rendering's box of each."""
        if not owners:
            return np.zeros_like(self._filled)
        found = np.sort(owners)
        stops = np.fromiter(self.rendering.box_stops, np.int64)[self._filled]
        return found.searchsorted(stops) - found.searchsorted(self._filled)

    def inherited(self, by_box: Numbers, combine: np.ufunc) -> Numbers:
        """Each box's value combined with those of all around it. The root's must be neutral."""
        for ancestors in self._ancestors:
            by_box = combine(by_box, by_box.take(ancestors, -1))
        return by_box

    def nearest(self, boxes: Mask) -> Numbers:
        """For each line, the innermost of these boxes around it, or else the root."""
        chosen = self.inherited(boxes * np.arange(boxes.shape[-1]), np.maximum)
        return np.asarray(chosen.take(self.owners, -1))

    def lines_of(self, boxes: Mask) -> Mask:
        inside: Mask = self.inherited(boxes, np.logical_or).take(self.owners, -1)
        return inside

    def lines_in(self, box: int) -> Mask:
        lines = np.zeros(len(self.lines), np.bool_)
        lines[self.firsts[box] : self.stops[box]] = True
        return lines

    @lazy
    def _described(self) -> list[tuple[int, ...]]:
        """The kinds of the boxes, and their digests."""
        return list(zip(*map(_kind_and_digest, self.tags, self.classes), strict=True))

    @lazy
    def _ancestors(self) -> list[Numbers]:
        """Each box's parent, its ancestor two levels up, four levels up, and so on."""
        levels = [self.parents]
        while np.count_nonzero(higher := levels[-1][levels[-1]]):
            levels.append(higher)
        return levels


def lay_out(body: Element, skipped: Collection[Node] = ()) -> Layout:
    return Layout(Rendering(body, skipped))


def innermost(boxes: Mask) -> int:
    """The last of these boxes, which lie within one another, or else the root."""
    return int((boxes * np.arange(len(boxes))).max())


@lru_cache(maxsize=8192)
def _kind_and_digest(tag: str, classes: str) -> tuple[int, int]:
    """Only the first name is digested: later ones tell of a state or a subject, which vary."""
    name = _UNNUMBERED.search(classes)
    kind = _KINDS.get(tag) or next(filter(None, map(_CLASSES.get, classes.split())), 0)
    return int(kind), _digest(f"{tag}.{name[0] if name else ''}")


@lru_cache(maxsize=8192)
def _digest(step: str) -> int:
    return int.from_bytes(blake2b(step.encode(errors="replace"), digest_size=8).digest(), signed=True)
