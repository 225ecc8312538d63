"""The text of a page without its frame.

Two steps narrow it, and each keeps what it is unsure of:

1. Boxes that the markup calls frame are dropped, unless they turn out to wrap the content.
2. The content is the smallest box around the headline and most of the prose. If that is an article, nothing
   outside it stays. Around anything else, such as a product or a short notice, only links go.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, compress
from operator import mul

from scrapy_forager.pages.layout import Kind, Layout, fold, printable
from scrapy_forager.pages.masks import Box, Mask, Totals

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
        layout, kept = self.layout, self.kept
        versions = zip(
            self.lines, compress(layout.sizes, kept), compress(layout.without_links, kept), strict=True
        )
        return list(
            filter(
                None,
                [line if len(rest) == size else rest and _close_gaps(rest) for line, size, rest in versions],
            )
        )


def _close_gaps(line: str) -> str:
    return line.replace("  ", " ").strip() if line.isprintable() else fold(line)


def main_text(layout: Layout, title: str) -> MainText:
    if not layout.lines:
        return MainText(layout, Mask(), [])
    selection = _Selection(layout, title)
    selection.drop_frame()
    selection.drop_surroundings()
    return selection.result()


class _Selection:
    """The lines of a page that are still taken for its own."""

    def __init__(self, layout: Layout, title: str) -> None:
        self._layout = layout
        self._lines, self._sizes, self._boxes = layout.lines, layout.sizes, layout.boxes
        self._page = (0, len(layout.lines))
        self._is_link = Mask(
            [
                rest + rest < size and rest < _PARAGRAPH
                for rest, size in zip(layout.unlinked, layout.sizes, strict=True)
            ]
        )
        self._kept = self._mask([self._page])
        self._is_text = self._kept - self._is_link
        self._unlinked = list(map(mul, layout.unlinked, self._is_text))
        self._prose = [size - _LABEL if size - _LABEL > size // 5 else size // 5 for size in self._unlinked]
        # Prose weighs most, but a listing has only its links to show.
        self._weights = [prose + size // 10 for prose, size in zip(self._prose, layout.sizes, strict=True)]
        self._in_section = self._mask(self._boxes[Kind.SECTION])
        self._in_frame = self._mask(self._of(*_FRAME))
        self._in_code = self._mask(self._boxes[Kind.CODE])
        self._title = title[:_LONGEST_TITLE]  # each heading is looked for in it
        self._headline = self._find_headline()
        self._prices = self._find_prices()
        self._has_landmark = False

    def result(self) -> MainText:
        # A page that is all frame has nothing better to offer.
        kept = self._kept if any(self._kept) else self._mask([self._page])
        # The renderer has folded plain spaces. Any other space, like a stray control, is not printable.
        tidied = [
            line.rstrip() if line.isprintable() else printable(line).rstrip() if is_code else fold(line)
            for line, is_code in compress(zip(self._lines, self._in_code, strict=True), kept)
        ]
        own = self._kept - (self._in_frame & self._is_link) - self._mask(self._boxes[Kind.APPENDAGE])
        return MainText(self._layout, kept, tidied, only_frame=not any(own))

    def drop_frame(self) -> None:
        self._drop_small_print()
        self._narrow_to_landmark()
        cards = self._card_parts()
        if self._has_text_besides_appendages():
            self._drop_unless_wrappers(set(self._of(Kind.APPENDAGE)) - cards, majority_wraps=False)
        self._drop_unless_wrappers(set(self._of(*_FRAME)) - cards, majority_wraps=True)
        if self._headline is not None and any(self._kept):
            self._kept[self._headline] = True

    def drop_surroundings(self) -> None:
        start = self._headline or 0
        prose = Totals(self._prose, self._kept)
        content, core = self._find_content(prose)
        own = core if self._headline is None else content
        self._restore_insets(content, core)
        links = (self._is_link & self._kept) - self._in_section
        self._kept -= links & self._mask([(0, start)])
        if self._is_listing(own, links):
            return
        if prose(own) < _ARTICLE or any(self._kept[at] for at in self._prices):
            self._kept -= links - self._mask([own])
            # A product's own price comes first, often in a box beside the description.
            if self._prices:
                self._kept[self._prices[0]] = True
            return
        self._kept &= self._mask([content]) | self._in_section
        self._kept -= links - self._mask([core])
        if prose((content[0], start)) < _LITTLE * prose(content):
            self._kept.drop(0, start)
        self._drop_trailing_links(links)

    def _find_content(self, prose: Totals) -> tuple[Box, Box]:
        """The box of the headline and most of the prose, and the box of nearly all the prose in that."""
        least = _MOST * _NEARLY_ALL * prose.total
        boxes = [self._page, *self._layout.plain_boxes(least), *self._of(*_CONTAINERS)]
        boxes = [box for box in boxes if box[0] < box[1] and prose(box) >= least]
        # What stands beside the headline's box in <main> is seldom frame.
        enough = (_NEARLY_ALL if self._has_landmark else _MOST) * prose.total
        headed = [box for box in boxes if self._has_headline(box) and prose(box) >= enough]
        content = _smallest(headed or [self._page])
        cores = [box for box in boxes if _within(box, content) and prose(box) >= _NEARLY_ALL * prose(content)]
        return content, _smallest(cores or [content])

    def _is_listing(self, own: Box, links: Mask) -> bool:
        """Whether links outweigh the text. A site's menus can outweigh a whole article, but not in <main>."""
        text = list(compress(self._sizes, (self._kept - links) & self._mask([own])))
        if (links & self._kept).total(self._sizes) <= sum(text):
            return False
        return self._has_landmark or sum(size >= _PARAGRAPH for size in text) < _SEVERAL

    def _find_prices(self) -> list[int]:
        """The short lines from the headline on that name a sum of money."""
        lines, sizes = self._lines, self._sizes
        places = self._mask([(self._headline or 0, len(lines))]) - self._in_section - self._in_code
        labels = [at for at in places.numbers() if sizes[at] <= _LABEL]
        if not _CURRENCY.search("\n".join(map(lines.__getitem__, labels))):
            return []
        return [at for at in labels if _PRICE.search(lines[at])]

    def _card_parts(self) -> set[Box]:
        """The headers, captions and footers of a listing's entries, which hold their names and prices."""
        telling = {*self._prices, *(at for at, _ in self._boxes[Kind.HEADING])}
        parts = {
            box
            for box in self._of(Kind.EXTRA, Kind.APPENDAGE)
            if box[1] - box[0] <= _CARD_LINES and not telling.isdisjoint(range(*box))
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
            longest, sizes, unlinked = len(title), self._sizes, self._unlinked
            unframed = (self._kept - self._in_frame).numbers()
            fits = [at for at in unframed if sizes[at] <= longest <= unlinked[at] * 2]
            matches += filter(repeats_title, fits)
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
        rest = self._kept - self._mask(self._of(Kind.EXTRA, Kind.APPENDAGE))
        if self._headline is None:
            rest -= self._is_link & Mask([size <= _LABEL for size in self._sizes])
        else:
            rest.drop(0, self._headline + 1)
        return rest.total(self._sizes) >= _FEW_WORDS

    def _narrow_to_landmark(self) -> None:
        """Believe <main> if it has some text, and the headline or most of the prose."""
        if not self._boxes[Kind.MAIN]:
            return
        own = self._kept - self._in_frame
        if self._headline is not None:
            own[self._headline] = False
        size, prose = Totals(self._sizes, own), Totals(self._prose, own)
        believed = [
            box
            for box in self._boxes[Kind.MAIN]
            if size(box) >= _FEW_WORDS and (self._has_headline(box) or prose(box) >= _MOST * prose.total)
        ]
        if believed:
            self._has_landmark = True
            self._kept &= self._mask(believed)

    def _drop_unless_wrappers(self, boxes: set[Box], *, majority_wraps: bool) -> None:
        if not boxes:
            return
        weight = Totals(self._weights, self._kept)
        landmarks = self._boxes[Kind.MAIN][:1]
        for box in boxes:
            if self._has_headline(box) or any(_within(main, box) for main in landmarks):
                wraps = weight(box) > _SOME * weight.total
            else:
                wraps = majority_wraps and weight(box) > _MOST * weight.total
            if not wraps:
                self._kept.drop(*box)

    def _restore_insets(self, content: Box, core: Box) -> None:
        """Asides amid the content and captions in a manual belong to it, unless they are mostly links."""
        asides = [box for box in self._of(Kind.ASIDE) if _within(box, core) and core != self._page]
        asides += [box for box in self._of(Kind.ASIDE, Kind.EXTRA) if self._in_section[box[0]]]
        if not asides:
            return
        unlinked, size = Totals(self._unlinked, self._is_text), Totals(self._sizes, self._mask([self._page]))
        insets = {box for box in asides if _within(box, content) and unlinked(box) > _MOST * size(box)}
        others = [box for box in self._of(*_FRAME) if box not in insets and not _within(core, box)]
        self._kept |= self._mask(insets) - self._mask(others)

    def _drop_trailing_links(self, links: Mask) -> None:
        """Cut where links begin to outweigh prose for good, unless that is most of the page."""
        if True not in links & self._kept:
            return
        sizes = list(map(mul, self._sizes, self._kept))
        gains = list(
            accumulate([-size if is_link else size for size, is_link in zip(sizes, links, strict=True)])
        )
        end = len(gains) - gains[::-1].index(max(gains))
        if sum(sizes[end:]) < sum(sizes[:end]):
            self._kept.drop(end, len(gains))

    def _has_headline(self, box: Box) -> bool:
        return self._headline is not None and box[0] <= self._headline < box[1]

    def _of(self, *kinds: Kind) -> list[Box]:
        return [box for kind in kinds for box in self._boxes[kind]]

    def _mask(self, boxes: Iterable[Box]) -> Mask:
        return Mask.of(boxes, len(self._lines))


def _within(inner: Box, outer: Box) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _smallest(boxes: Iterable[Box]) -> Box:
    return min(boxes, key=lambda box: box[1] - box[0])
