"""A page's body as lines of text, and the boxes around them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.pages.kinds import BY_TAG, Kind
from scrapy_forager.pages.lines import place_within
from scrapy_forager.pages.parsing import Element, Node, Text
from scrapy_forager.pages.rendering import LINK, TERM, UNREAD, Span, render

Box = tuple[int, int]  # a range of lines, the end excluded
Mask = NDArray[np.bool_]  # a flag for each line

_TELLING = (*(kind for kind in Kind if kind is not Kind.PLAIN), TERM)
_LABELS = (*_TELLING, Kind.PLAIN, LINK)
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1b\x7f\ud800-\udfff\ufeff]")


class Layout:
    """The lines of a rendered text that are not empty, and the ranges of them that its spans cover."""

    def __init__(self, text: str, spans: list[Span], root: Element) -> None:
        self._root = root
        self._spans: dict[str, list[Span]] = {label: [] for label in _LABELS}
        for span in spans:
            self._spans[span[2]].append(span)
        rendered = text.split("\n")
        sizes = np.fromiter(map(len, rendered), np.int64, len(rendered))
        self._filled = sizes.nonzero()[0]
        self._without_links = _cut_out(text, self._spans[LINK]).split("\n")

        self.text = text
        self.lines = list(filter(None, rendered))
        self.sizes = sizes[self._filled]  # of each line, in characters
        # How many of those are outside links.
        self.unlinked = np.fromiter(map(len, self._without_links), np.int64, len(rendered))[self._filled]
        self.mostly_link: Mask = self.unlinked + self.unlinked < self.sizes

        ends = self.sizes.cumsum() + self._filled
        self._starts, self._ends = (ends - self.sizes).tolist(), ends.tolist()
        self.boxes = {kind: self._boxes(self._spans[kind]) for kind in _TELLING}

    def plain_boxes(self, least: float) -> list[Box]:
        """Those of at least so many characters. Most are small, and their lines are never looked up."""
        return self._boxes([span for span in self._spans[Kind.PLAIN] if span[1] - span[0] >= least])

    def places(self) -> list[int]:
        """The place of each line's block, found by counting the characters that are not spaces."""
        ends, places, count = [], [], 0
        stack: list[tuple[Node, int]] = [(child, 0) for child in reversed(self._root.children)]
        while stack:
            node, place = stack.pop()
            if isinstance(node, Text):
                ends.append(count := count + len("".join(node.data.split())))
                places.append(place)
            elif isinstance(node, Element) and node.tag not in UNREAD:
                if node.tag in BY_TAG or node.tag in ("h1", "li", "dd", "dt"):
                    place = place_within(place, node.tag, node.attr("class") or "")
                stack += [(child, place) for child in reversed(node.children)]
        starts = np.cumsum([0, *(len("".join(line.split())) for line in self.lines)])[:-1].tolist()
        return [places[min(bisect_right(ends, start), len(places) - 1)] for start in starts]

    def mask(self, boxes: Iterable[Box]) -> Mask:
        mask = np.zeros(len(self.lines), np.bool_)
        for first, stop in boxes:
            mask[first:stop] = True
        return mask

    def without_links(self, lines: Mask) -> list[str]:
        return list(map(self._without_links.__getitem__, self._filled[lines].tolist()))

    def _boxes(self, spans: list[Span]) -> list[Box]:
        if not spans:
            return []
        starts, ends = self._starts, self._ends
        return [
            (first, stop)
            for start, end, _ in spans
            if (first := bisect_right(ends, start)) < (stop := bisect_left(starts, end))
        ]


def fold(text: str) -> str:
    """One line with single spaces, and nothing that could not be stored."""
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def lay_out(body: Element) -> Layout:
    return Layout(*render(body), body)


def _cut_out(text: str, spans: list[Span]) -> str:
    """The text without these spans, but with all its lines."""
    pieces: list[str] = []
    done = 0
    for start, end, _ in sorted(spans):
        if end > done:  # or else it lies within another
            pieces += text[done:start], "\n" * text.count("\n", start if start > done else done, end)
            done = end
    return "".join([*pieces, text[done:]])
