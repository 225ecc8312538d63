"""The numbers by which the model judges a line. None depends on the language of the text."""

import re

import numpy as np

from scrapy_forager.pages.layout import Kind, Layout, Mask, Numbers
from scrapy_forager.pages.lazy import lazy

_LABEL = 30  # characters; only what a line has beyond that counts fully as prose
_LONGEST_TITLE = 1000
_LONGEST_ID = 60
_CURRENCIES = {mark: re.compile(re.escape(mark)) for mark in "$€£¥￥₽₹元円"}  # each alone is found far sooner
_FULL_STOPS = np.array([ord(mark) for mark in ".!?。！？।؟"])
_KINDS = np.array([kind.value for kind in Kind])[:, None]
# Each line is seen in the smallest boxes around it that hold so many lines, or such a share of the prose.
_BOX_LINES = np.array([2, 5, 15])[:, None]
_BOX_SHARES = np.array([0.1, 0.4])[:, None]
_REACHES = np.array([1, 4, 15])[:, None]  # and among so many lines on either side


class Features:
    """Each method gives a row for each feature and a column for each line."""

    def __init__(self, layout: Layout, title: str, declared: list[bool]) -> None:
        self.layout, self._declared = layout, declared
        sizes, unlinked, count = layout.sizes, layout.unlinked, len(layout.lines)
        self.headline = _headline(layout, title[:_LONGEST_TITLE].casefold())
        self.prose = np.maximum(unlinked - _LABEL, unlinked / 5) + 0.01
        self.prose[layout.within(Kind.NAV | Kind.FOOTER | Kind.DIALOG)] *= 0.1
        self._at = np.arange(count)
        self._start = self.headline or 0
        self.has_headline = (layout.firsts <= self._start) & (self._start < layout.stops)
        self.box_sizes, self.box_unlinked, box_prose = layout.totals(np.array([sizes, unlinked, self.prose]))
        self._shares = box_prose / box_prose[0]
        self._lengths = layout.stops - layout.firsts
        self.variety = len(set(layout.places[layout.owners].tolist()))  # how many places have text
        # Siblings that have the same place, such as the posts of a thread or the cards of a listing.
        families = layout.places + layout.parents
        in_order = np.sort(families)
        self.repeats = in_order.searchsorted(families, "right") - in_order.searchsorted(families)
        first_seen = dict(zip(reversed(layout.lines), range(count - 1, -1, -1), strict=True))
        self.originals = np.fromiter(map(first_seen.__getitem__, layout.lines), np.int64, count)
        self.is_copy = self.originals < self._at
        self._text, self._ends = "".join(layout.lines), sizes.cumsum()
        self.has_price = np.zeros(count, np.bool_)
        for mark, pattern in _CURRENCIES.items():
            if mark in self._text:
                ends = [found.end() for found in pattern.finditer(self._text)]
                self.has_price[self._ends.searchsorted(ends)] = True
        self.images = layout.count([box for _, box, _ in layout.rendering.images])
        self.fields = layout.count(layout.rendering.fields)

    @lazy
    def names(self) -> list[str]:
        """The class names and the id of each box."""
        boxes = zip(self.layout.classes, self.layout.elements, strict=True)
        return [f"{names} {own[:_LONGEST_ID]}" if (own := box.attr("id")) else names for names, box in boxes]

    @lazy
    def of_structure(self) -> Numbers:
        layout, at, prose = self.layout, self._at, self.prose
        sizes, unlinked, places = layout.sizes, layout.unlinked, self._places
        digits, commas, ends_sentence = self._characters()
        kinds = layout.line_kinds & _KINDS != 0
        is_heading = layout.within(Kind.HEADING | Kind.TITLE)
        prices, headings, sentences = layout.totals(
            np.array([self.has_price, is_heading, ends_sentence * sizes])
        )
        images = self.images
        density = self.box_unlinked / self.box_sizes
        by_box = np.array([
            density, self._shares, self.box_sizes / self._lengths, self._lengths, sentences / self.box_sizes,
            self.fields / self._lengths, images / self._lengths,
        ])  # fmt: skip
        entries = layout.nearest((self.repeats > 1) & (self._lengths > 1))
        running = prose.cumsum() / prose.sum()
        place_sizes = np.bincount(places, sizes)[places]
        place_lines = np.bincount(places)[places]
        place_prose = np.bincount(places, prose)
        own_prose = np.bincount(layout.parents[layout.owners], prose)
        page = [
            len(at), prose.sum(), density[0], sentences[0] / self.box_sizes[0], prices[0],
            self.headline is not None, running[self._start], place_prose.max() / prose.sum(),
            own_prose.max() / prose.sum(), *(kinds[:2] @ prose / prose.sum()), *self._declared,
        ]  # fmt: skip
        rows = [
            sizes, unlinked, unlinked / sizes, digits / sizes, commas / sizes, ends_sentence, self.has_price,
            np.bincount(self.originals)[self.originals], self.is_copy,
            at / len(at), running, at - self._start, running - running[self._start],
            at - np.maximum.accumulate(at * is_heading),
            layout.depths[layout.owners] - layout.depths[layout.owners[self._start]],
            layout.depths[layout.owners[self._start]] - layout.depths[self._boxes[-1]],
            self._lengths[layout.owners], self.repeats[layout.owners],
            place_lines, place_sizes / place_lines, place_prose[places] / prose.sum(),
            np.bincount(places, unlinked)[places] / place_sizes,
            own_prose[layout.parents[layout.owners]] / prose.sum(),
            self.repeats[entries], self._lengths[entries], density[entries], prices[entries],
            headings[entries], images[entries],
            np.bincount(self._groups, self._shares)[self._groups[entries]],
        ]  # fmt: skip
        around_sizes = self._around(sizes)
        return _stacked(
            [
                np.array(rows, np.float32),
                kinds,
                by_box.take(self._boxes, 1).reshape(-1, len(at)),
                self.has_headline[self._boxes[1:-1]],
                around_sizes,
                self._around(unlinked) / (around_sizes + 1),
                np.broadcast_to(np.array(page)[:, None], (len(page), len(at))),
            ]
        )

    def of_names(self, scores: Numbers) -> Numbers:
        """`scores` is what the names of each box say for it."""
        layout = self.layout
        inner = scores.copy()
        inner[0] = 0
        # A box around the headline and much of the prose wraps the content, whatever it is called.
        apart = inner * ~(self.has_headline & (self._shares > _BOX_SHARES[-1]))
        worst, best = layout.inherited(np.array([-apart, inner]), np.maximum).take(layout.owners, 1)
        total = layout.inherited(apart, np.add)[layout.owners]
        rows = [worst, best, total, scores[layout.owners], scores[layout.parents[layout.owners]]]
        rows += [row - row @ self.prose / self.prose.sum() for row in (worst, total)]
        return _stacked([np.array([*rows, best - best.max()]), scores[self._boxes[:3]]])

    def of_page(self, kept: Mask) -> Numbers:
        """One column, which tells a listing from a page of content."""
        layout = self.layout
        sizes = layout.sizes * kept
        headings = layout.within(Kind.HEADING | Kind.TITLE)
        # A listing's entries are alike, and each is named by a link. A thread's have their authors' names.
        names = layout.mostly_link & ~layout.within(Kind.NAV) & ~self.is_copy
        counts = layout.totals(
            np.array([names & headings, names & (layout.sizes > _LABEL / 2), self.has_price])
        )
        is_entry = (self.repeats > 1) & ~self.has_headline & (counts[1] + counts[0] > 0)
        entries = np.array([counts[0] == 1, counts[1] <= 2, counts[2] > 0, self.images > 0]) & is_entry
        in_entries = layout.inherited(entries, np.logical_or).take(layout.owners, 1)
        shares = np.vstack(
            [in_entries, layout.mostly_link, headings, layout.within(Kind.PARAGRAPH), self.has_price]
        )
        in_places = np.bincount(self._places, self.prose * kept)
        own = np.bincount(layout.parents[layout.owners], self.prose * kept)
        rows = [
            *(shares @ sizes / sizes.sum()), *(shares @ kept / kept.sum()), *self._declared,
            (headings & kept & layout.mostly_link).sum() / ((headings & kept).sum() + 1),
            in_places.max() / in_places.sum(), own.max() / own.sum(), sizes.sum() / kept.sum() / 100,
        ]  # fmt: skip
        return _stacked([np.array(rows)[:, None]])

    @lazy
    def _boxes(self) -> Numbers:
        return self.layout.nearest(
            np.vstack([self._lengths >= _BOX_LINES, self._shares >= _BOX_SHARES, self.has_headline])
        )

    @lazy
    def _groups(self) -> Numbers:
        """The place of each box, as a small number."""
        return np.sort(self.layout.places).searchsorted(self.layout.places)

    @lazy
    def _places(self) -> Numbers:
        """That of each line."""
        return np.asarray(self._groups[self.layout.owners])

    def _around(self, by_line: Numbers) -> Numbers:
        """The sums over the lines before each line, and over those after it."""
        running = np.concatenate([[0], by_line.cumsum()])
        before = running.take(self._at - _REACHES, mode="clip")
        after = running.take(self._at + _REACHES + 1, mode="clip")
        return np.vstack([running[:-1] - before, after - running[1:]])

    def _characters(self) -> tuple[Numbers, Numbers, Numbers]:
        """The digits and the commas of each line, and whether it ends a sentence."""
        text, ends = self._text, self._ends
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        marks = (codes - ord("0") < 10, (codes == ord(",")) | (codes == ord("，")))
        digits, commas = (
            np.bincount(ends.searchsorted(mark.nonzero()[0], "right"), minlength=len(ends)) for mark in marks
        )
        return digits, commas, (codes[ends - 1] == _FULL_STOPS[:, None]).any(0)


def _stacked(blocks: list[Numbers]) -> Numbers:
    """On a scale that is linear near zero and logarithmic beyond, so that counts and shares can mix."""
    rows = np.concatenate(blocks, dtype=np.float32)
    return np.arcsinh(np.multiply(rows, 2, out=rows), out=rows)


def _headline(layout: Layout, title: str) -> int | None:
    """The line that repeats the title, or else the first <h1>."""
    lines, is_link = layout.lines, layout.mostly_link
    in_frame = layout.within(Kind.NAV | Kind.FOOTER | Kind.ASIDE | Kind.DIALOG | Kind.HIDDEN)

    def words(at: int) -> str:
        return lines[at].casefold()

    def is_site_name(at: int) -> bool:
        line = words(at)
        is_suffix = title.endswith(line) and not title.startswith(line)
        return is_suffix and (len(line) * 2 < len(title) or bool(is_link[at]))

    def repeats_title(at: int) -> bool:
        line = words(at)
        quotes = line in title or (len(title) > _LABEL and title[:_LABEL] in line)
        return quotes and len(line) > 1 and not is_site_name(at)

    h1s = set(layout.within(Kind.TITLE).nonzero()[0].tolist())
    # A short subheading may share its words with the title by chance.
    subheadings = (layout.within(Kind.HEADING) & (layout.sizes * 3 > len(title)) & ~in_frame).nonzero()[0]
    matches = list(filter(repeats_title, [*h1s, *subheadings.tolist()]))
    others = [at for at in h1s if not is_link[at] and not is_site_name(at)]
    if all(len(lines[at]) * 2 < len(title) for at in matches) and not any(
        len(lines[at]) * 2 >= len(title) or at in matches for at in others
    ):
        # Old pages set their headline in bold type.
        fits = (layout.unlinked * 2 >= len(title)) & (layout.sizes <= len(title)) & ~in_frame
        matches += filter(repeats_title, (fits & ~layout.within(Kind.ITEM)).nonzero()[0].tolist())
    if matches:
        return max(matches, key=lambda at: (len(words(at)), not is_link[at], at in h1s, -at))
    return min(others, key=lambda at: (in_frame[at], at), default=None)
