"""The text of a page without its frame.

Two steps narrow it, and each keeps what it is unsure of:

1. Boxes that the markup calls frame are dropped, unless they turn out to wrap the content.
2. The content is the smallest box around the headline and most of the prose. If that is an article, nothing
   outside it stays. Around anything else, such as a product or a short notice, only links go.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, count
from operator import not_

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.pages.kinds import Kind
from scrapy_forager.pages.layout import Box, Layout, Mask, fold, printable

# In characters. Only what a line has beyond the length of a label counts fully as prose.
_LABEL = 30
_PARAGRAPH = 80
_ARTICLE = 300
_FEW_WORDS = 12
_SMALL_PRINT_LENGTH = 250
_LONGEST_TITLE = 1000

# Counts of lines or boxes.
_SEVERAL = 3
_CARD_LINES = 4
_SMALL_PRINT_LINES = 8

# Shares of the prose.
_LITTLE = 0.1
_SOME = 0.25
_MOST = 0.5
_NEARLY_ALL = 0.8

_FRAME = (Kind.ASIDE, Kind.EXTRA, Kind.APPENDAGE)
_CONTAINERS = (Kind.MAIN, Kind.SECTION, *_FRAME)
_COPYRIGHT = re.compile(r"^(copyright\W+\d|©|\(c\) ?\d)|© ?\d{4}|all rights reserved|版权所有", re.IGNORECASE)
_COOKIE_NOTICE = re.compile(
    r"\b(we|(this|our) (web ?)?site)\b[^.]{0,40}\buses? [^.]{0,20}cookies", re.IGNORECASE
)
_ABOUT_COOKIES = re.compile(r"cookie|privacy", re.IGNORECASE)
_PRICE = re.compile(r"(?:[$€£¥￥₽₹]|USD|EUR|GBP) ?\d|\d ?(?:[$€£₽元円]|USD|EUR|GBP|руб)")
_CURRENCY = re.compile(r"\$|€|£|¥|￥|₽|₹|元|円|USD|EUR|GBP|руб")  # far quicker to look for


@dataclass(frozen=True, slots=True)
class MainText:
    layout: Layout
    kept: Mask  # which lines of the layout
    lines: list[str]  # those lines, tidied; some may have become empty
    only_frame: bool = False  # menus, footers and cookie notices are all that it has

    @property
    def text(self) -> str:
        return "\n".join(filter(None, self.lines))

    @property
    def prose(self) -> list[str]:
        """The lines without the words of links."""
        layout, lines = self.layout, self.lines.copy()
        has_link = layout.unlinked < layout.sizes
        places = has_link[self.kept].nonzero()[0].tolist()
        for at, rest in zip(places, layout.without_links(has_link & self.kept), strict=True):
            lines[at] = rest and (rest.replace("  ", " ").strip() if rest.isprintable() else fold(rest))
        return list(filter(None, lines))


def main_text(layout: Layout, title: str) -> MainText:
    if not layout.lines:
        return MainText(layout, np.zeros(0, np.bool_), [])
    selection = _Selection(layout, title)
    selection.drop_frame()
    selection.drop_surroundings()
    return selection.result()


class _Totals:
    """Sums of one number a line over any box, in constant time."""

    def __init__(self, by_line: NDArray[np.int64]) -> None:
        self._up_to = by_line.cumsum().item
        self.total = self._up_to(-1)

    def __call__(self, box: Box) -> int:
        first, stop = box
        return (stop and self._up_to(stop - 1)) - (first and self._up_to(first - 1))


class _Selection:
    """The lines of a page that are still taken for its own."""

    def __init__(self, layout: Layout, title: str) -> None:
        self._layout = layout
        self._lines, self._sizes, self._boxes = layout.lines, layout.sizes, layout.boxes
        self._page = (0, len(layout.lines))
        self._is_link = layout.mostly_link & (layout.unlinked < _PARAGRAPH)
        self._unlinked = np.where(self._is_link, 0, layout.unlinked)
        self._prose = np.maximum(self._unlinked - _LABEL, self._unlinked // 5)
        self._in_section = self._layout.mask(self._boxes[Kind.SECTION])
        self._in_frame = self._layout.mask(self._of(*_FRAME))
        self._in_code = self._layout.mask(self._boxes[Kind.CODE])
        self._title = title[:_LONGEST_TITLE]  # each heading is looked for in it
        self._headline = self._find_headline()
        self._prices = self._find_prices()
        self._has_landmark = False
        self._kept = ~self._layout.mask(())

    def result(self) -> MainText:
        # A page that is all frame has nothing better to offer.
        kept = self._kept if _any(self._kept) else ~self._kept
        lines = list(compress(self._lines, kept.tobytes()))
        # The renderer has folded plain spaces. Any other space, like a stray control, is not printable.
        is_code = self._in_code[kept]
        for at in compress(count(), map(not_, map(str.isprintable, lines))):
            lines[at] = printable(lines[at]) if is_code[at] else fold(lines[at])
        own = self._kept & ~(self._in_frame & self._is_link)
        for first, stop in self._boxes[Kind.APPENDAGE]:
            own[first:stop] = False
        return MainText(self._layout, kept, list(map(str.rstrip, lines)), only_frame=not _any(own))

    def drop_frame(self) -> None:
        self._drop_small_print()
        self._narrow_to_landmark()
        cards = self._card_parts()
        if (appendages := set(self._boxes[Kind.APPENDAGE]) - cards) and self._has_text_besides_appendages():
            self._drop_unless_wrappers(appendages, majority_wraps=False)
        self._drop_unless_wrappers(set(self._of(*_FRAME)) - cards, majority_wraps=True)
        if self._headline is not None and _any(self._kept):
            self._kept[self._headline] = True

    def drop_surroundings(self) -> None:
        start = self._headline or 0
        prose = _Totals(self._prose * self._kept)
        content, core = self._find_content(prose)
        own = core if self._headline is None else content
        self._restore_insets(content, core)
        links = self._is_link & self._kept & ~self._in_section
        self._kept[:start] &= ~links[:start]
        if self._is_listing(own, links):
            return
        if prose(own) < _ARTICLE or any(self._kept[at] for at in self._prices):
            self._kept &= ~links | self._layout.mask([own])
            # A product's own price comes first, often in a box beside the description.
            self._kept[self._prices[:1]] = True
            return
        self._kept &= (self._layout.mask([content]) | self._in_section) & (~links | self._layout.mask([core]))
        if prose((content[0], start)) < _LITTLE * prose(content):
            self._kept[:start] = False
        self._drop_trailing_links(links)

    def _find_content(self, prose: _Totals) -> tuple[Box, Box]:
        """The box of the headline and most of the prose, and the box of nearly all the prose in that."""
        least = _MOST * _NEARLY_ALL * prose.total
        boxes = [self._page, *self._layout.plain_boxes(least), *self._of(*_CONTAINERS)]
        boxes = [box for box in boxes if prose(box) >= least]
        # What stands beside the headline's box in <main> is seldom frame.
        enough = (_NEARLY_ALL if self._has_landmark else _MOST) * prose.total
        headed = [box for box in boxes if self._has_headline(box) and prose(box) >= enough]
        content = _smallest(headed or [self._page])
        cores = [box for box in boxes if _within(box, content) and prose(box) >= _NEARLY_ALL * prose(content)]
        return content, _smallest(cores or [content])

    def _is_listing(self, own: Box, links: Mask) -> bool:
        """Whether links outweigh the text. A site's menus can outweigh a whole article, but not in <main>."""
        if not _any(links & self._kept):
            return False
        text = (self._sizes * (self._kept & ~links))[slice(*own)]
        if not self._has_landmark and np.count_nonzero(text >= _PARAGRAPH) >= _SEVERAL:
            return False
        return bool(self._sizes @ (links & self._kept) > text.sum())

    def _find_prices(self) -> list[int]:
        """The short lines from the headline on that name a sum of money."""
        labels = (self._sizes <= _LABEL) & ~self._in_section & ~self._in_code
        labels[: self._headline or 0] = False
        if not _CURRENCY.search("".join(compress(self._lines, labels.tobytes()))):
            return []
        return [at for at in labels.nonzero()[0].tolist() if _PRICE.search(self._lines[at])]

    def _card_parts(self) -> set[Box]:
        """The headers, captions and footers of a listing's entries, which hold their names and prices."""
        if len(boxes := self._of(Kind.EXTRA, Kind.APPENDAGE)) < _SEVERAL:
            return set()
        telling = {*self._prices, *(at for at, _ in self._boxes[Kind.HEADING])}
        parts = {
            box for box in boxes if box[1] - box[0] <= _CARD_LINES and not telling.isdisjoint(range(*box))
        }
        return parts if len(parts) >= _SEVERAL else set()

    def _find_headline(self) -> int | None:
        """The line that repeats the title, or else the first <h1>."""
        title = self._title.casefold()

        def words(at: int) -> str:
            return " ".join(self._lines[at].casefold().split()).rstrip("¶# ")

        def is_site_name(at: int) -> bool:
            line = words(at)
            is_suffix = title.endswith(line) and not title.startswith(line)
            return is_suffix and (len(line) * 2 < len(title) or bool(self._is_link[at]))

        def repeats_title(at: int) -> bool:
            line = words(at)
            quotes = line in title or (len(title) > _LABEL and title[:_LABEL] in line)
            return quotes and len(line) > 1 and not is_site_name(at)

        h1s = {at for at, _ in self._boxes[Kind.TITLE]}
        # A short subheading may share its words with the title by chance.
        subheadings = [at for at, _ in self._boxes[Kind.HEADING] if len(self._lines[at]) * 3 > len(title)]
        matches = list(filter(repeats_title, [*h1s, *subheadings]))
        others = [at for at in h1s if not self._is_link[at] and not is_site_name(at)]
        if all(len(self._lines[at]) * 2 < len(title) for at in matches or others):
            # Old pages set their headline in bold type.
            fits = (self._unlinked * 2 >= len(title)) & (self._sizes <= len(title)) & ~self._in_frame
            matches += filter(repeats_title, fits.nonzero()[0].tolist())
        if matches:
            return max(matches, key=lambda at: (len(words(at)), not self._is_link[at], at in h1s, -at))
        return min(others, key=lambda at: (self._in_frame[at], at), default=None)

    def _drop_small_print(self) -> None:
        """Drop the notices that give themselves away by their wording, whatever the markup."""
        lines = self._lines
        last = range(len(lines))[-_SMALL_PRINT_LINES:]
        found = [at for at in last if len(lines[at]) < _SMALL_PRINT_LENGTH and _COPYRIGHT.search(lines[at])]
        if "ookies" in self._layout.text and not _ABOUT_COOKIES.search(self._title):
            found += [at for at, line in enumerate(lines) if "ookies" in line and _COOKIE_NOTICE.search(line)]
        for at in found:
            self._kept[at] = self._in_section[at] or self._in_code[at]

    def _has_text_besides_appendages(self) -> bool:
        rest = self._kept & ~self._layout.mask(self._of(Kind.EXTRA, Kind.APPENDAGE))
        if self._headline is None:
            rest &= ~self._is_link | (self._sizes > _LABEL)
        else:
            rest[: self._headline + 1] = False
        return bool(self._sizes @ rest >= _FEW_WORDS)

    def _narrow_to_landmark(self) -> None:
        """Believe <main> if it has some text, and the headline or most of the prose."""
        if not self._boxes[Kind.MAIN]:
            return
        own = self._kept & ~self._in_frame
        if self._headline is not None:
            own[self._headline] = False
        size, prose = _Totals(self._sizes * own), _Totals(self._prose * own)
        believed = [
            box
            for box in self._boxes[Kind.MAIN]
            if size(box) >= _FEW_WORDS and (self._has_headline(box) or prose(box) >= _MOST * prose.total)
        ]
        if believed:
            self._has_landmark = True
            self._kept &= self._layout.mask(believed)

    def _drop_unless_wrappers(self, boxes: set[Box], *, majority_wraps: bool) -> None:
        if not boxes:
            return
        # Prose weighs most, but a listing has only its links to show.
        weight = _Totals((self._prose + self._sizes // 10) * self._kept)
        landmarks = self._boxes[Kind.MAIN][:1]
        for box in boxes:
            if self._has_headline(box) or any(_within(main, box) for main in landmarks):
                wraps = weight(box) > _SOME * weight.total
            else:
                wraps = majority_wraps and weight(box) > _MOST * weight.total
            if not wraps:
                self._kept[slice(*box)] = False

    def _restore_insets(self, content: Box, core: Box) -> None:
        """Asides amid the content and captions in a manual belong to it, unless they are mostly links."""
        asides = [box for box in self._of(Kind.ASIDE) if _within(box, core) and core != self._page]
        asides += [box for box in self._of(Kind.ASIDE, Kind.EXTRA) if self._in_section[box[0]]]
        if not asides:
            return
        unlinked, size = _Totals(self._unlinked), _Totals(self._sizes)
        insets = {box for box in asides if _within(box, content) and unlinked(box) > _MOST * size(box)}
        others = [box for box in self._of(*_FRAME) if box not in insets and not _within(core, box)]
        self._kept |= self._layout.mask(insets) & ~self._layout.mask(others)

    def _drop_trailing_links(self, links: Mask) -> None:
        """Cut where links begin to outweigh prose for good, unless that is most of the page."""
        if not _any(links & self._kept):
            return
        gain = np.where(links, -self._sizes, self._sizes) * self._kept
        end = len(gain) - gain.cumsum()[::-1].argmax()
        sizes = self._sizes * self._kept
        if sizes[end:].sum() < sizes[:end].sum():
            self._kept[end:] = False

    def _has_headline(self, box: Box) -> bool:
        return self._headline is not None and box[0] <= self._headline < box[1]

    def _of(self, *kinds: Kind) -> list[Box]:
        return [box for kind in kinds for box in self._boxes[kind]]


def _any(mask: Mask) -> bool:
    return True in mask.tobytes()  # a tenth of the cost of `any`


def _within(inner: Box, outer: Box) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _smallest(boxes: Iterable[Box]) -> Box:
    return min(boxes, key=lambda box: box[1] - box[0])
