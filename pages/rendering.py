"""An element as text, a block a line, in one walk that leaves the tree as it was."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum, auto

from scrapy_forager.pages.lazy import lazy
from scrapy_forager.pages.notation import exponent, formula
from scrapy_forager.pages.parsing import Element, Node, Text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CODE = ("pre", "listing", "xmp", "plaintext")
UNREAD = (
    "style", "noscript", "template", "title", "svg", "canvas", "audio", "video", "iframe", "noframes",
    "noembed", "datalist", "rt", "rp",
)  # fmt: skip
FIELDS = ("input", "select", "textarea")
BLOCKS = (
    "div", "section", "article", "form", "fieldset", "legend", "details", "summary", "center", "address",
    "blockquote", "figure", "figcaption", "hgroup", "ul", "ol", "li", "dl", "dt", "dd", "dir", "menu",
    "table", "caption", "thead", "tbody", "tfoot", "td", "th", "p", "header", "nav", "footer", "dialog",
    "aside", "main", "search", "body", *HEADINGS,
)  # fmt: skip
PERMALINK_SIGNS = frozenset("¶#§🔗")
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1b\x7f\ud800-\udfff\ufeff]")
_NOT_IN_DATA = frozenset({"table", "form", "nav", *CODE, *HEADINGS})
_LONGEST_CELL = 400  # characters, in a table without header cells
_WIDEST_SPAN = 30


class _Part(IntEnum):
    BLOCK = auto()
    CODE = auto()
    ROW = auto()
    LINK = auto()
    BREAK = auto()
    IMAGE = auto()
    FIELD = auto()
    EXPONENT = auto()
    FORMULA = auto()
    UNREAD = auto()


_BLOCK, _CODE, _ROW, _LINK, _BREAK, _IMAGE, _FIELD, _EXPONENT, _FORMULA, _UNREAD = _Part
_PARTS = {
    **dict.fromkeys(BLOCKS, _BLOCK),
    **dict.fromkeys(CODE, _CODE),
    **dict.fromkeys(UNREAD, _UNREAD),
    **dict.fromkeys(FIELDS, _FIELD),
    "tr": _ROW,
    "a": _LINK,
    "button": _LINK,
    "br": _BREAK,
    "hr": _BREAK,
    "img": _IMAGE,
    "sup": _EXPONENT,
    "math": _FORMULA,
    "script": _FORMULA,
}
_BREAK_CODE = ("br", "div", "p", "li", "tr", "button", "script", "style", "svg")


def fold(text: str) -> str:
    """One line with single spaces, and nothing that could not be stored."""
    line = text.strip()
    if "  " not in line and line.isprintable():  # no space but the plain one is printable
        return line
    line = " ".join(line.split())
    return line if line.isprintable() else " ".join(printable(line).split())


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


class Rendering:
    """The lines of an element, and its boxes in the order in which they open. The root is box 0.

    A row of a data table is one line. So is a block of code, which keeps its own line breaks.
    """

    def __init__(self, root: Element, skipped: Collection[Node] = ()) -> None:
        self.lines: list[str] = []
        self.prose: list[str] = []  # each line without the words of links and buttons
        self.owners: list[int] = []  # the box of each line
        self.nodes: list[Node] = []  # all that gave text
        self.node_ends: list[int] = []  # how many of those had been read at the end of each line
        self.elements = [root]  # of each box
        self.tags = [root.tag]
        self.parents = [0]
        self.firsts, self.stops = [0], [0]  # its range of lines
        self.box_stops = [0]  # the first box after those within it
        self.images: list[tuple[Element, int, int]] = []  # each with its box and the line at or after it
        self.fields: list[int] = []  # the box of each field and button
        self.rows: list[Element] = []  # of data tables
        self.notations: list[tuple[Element, str]] = []  # exponents and formulas, each with its text
        self.skipped = skipped
        self._pieces: list[str] = []
        self._unlinked: list[str] = []
        self._headed: set[Node | None] = set()  # the tables that have shown a header cell
        self._spanned: dict[Node | None, dict[int, int]] = {}  # the rows that a cell above still covers
        self._walk(root)

    def _walk(self, root: Element) -> None:
        # This loop is most of a page's cost, hence the local names.
        lines, pieces, unlinked, nodes = self.lines, self._pieces, self._unlinked, self.nodes
        elements, parents, firsts, stops = self.elements, self.parents, self.firsts, self.stops
        box_stops, skipped, end_line, part_of = self.box_stops, self.skipped, self._end_line, _PARTS.get
        tags = self.tags
        stack: list[tuple[Iterator[Node], _Part | None]] = []
        children, box, links = iter(root), 0, 0
        while True:
            for node in children:
                if type(node) is Text:
                    text = node.data
                    if (pieces or not text.isspace()) and not (skipped and node in skipped):
                        pieces.append(text)
                        nodes.append(node)
                        if not links:
                            unlinked.append(text)
                    continue
                if type(node) is not Element:
                    continue
                if skipped and node in skipped:
                    if part_of(node.tag) is _BLOCK:
                        end_line(box)
                    continue
                if (part := part_of(tag := node.tag)) is None:
                    pass
                elif part <= _ROW:
                    if pieces:
                        end_line(box)
                    parents.append(box)
                    box = len(elements)
                    elements.append(node)
                    tags.append(tag)
                    firsts.append(len(lines))
                    stops.append(0)
                    box_stops.append(0)
                    if part is _CODE:
                        self._read_code(node, box)
                        stack.append((children, part))
                        children = iter(())
                        break
                elif part is _LINK:
                    if node.matches("[href]"):  # its value may be huge, and copied into each paragraph
                        if node.matches("[href^='#']") and node.text.strip() in PERMALINK_SIGNS:
                            continue
                        links += 1
                    elif tag == "button":
                        links += 1
                        self.fields.append(box)
                        if pieces:
                            pieces.append(" ")
                    else:
                        part = None
                elif self._read_whole(node, part, box, links):
                    continue
                else:
                    part = None
                stack.append((children, part))
                children = iter(node)
                break
            else:
                if not stack:
                    break
                children, part = stack.pop()
                if part is _LINK:
                    links -= 1
                elif part:
                    if pieces:
                        end_line(box)
                    if part is _ROW:
                        self._join_cells(box)
                    stops[box], box_stops[box] = len(lines), len(elements)
                    box = parents[box]
        end_line(0)
        stops[0], box_stops[0] = len(lines), len(elements)

    def _end_line(self, box: int) -> None:
        pieces, unlinked = self._pieces, self._unlinked
        if line := fold("".join(pieces)):
            prose = line if len(unlinked) == len(pieces) else fold("".join(unlinked)) if unlinked else ""
            self._add_line(line, prose, box)
        pieces.clear()
        unlinked.clear()

    def _add_line(self, line: str, prose: str, box: int) -> None:
        self.lines.append(line)
        self.prose.append(prose)
        self.owners.append(box)
        self.node_ends.append(len(self.nodes))

    def _read_whole(self, element: Element, part: _Part, box: int, links: int) -> bool:
        """Whether that was all, and the element's children are not to be read."""
        text = None
        if part is _IMAGE:
            self.images.append((element, box, len(self.lines)))
        elif part is _BREAK:
            self._end_line(box)
        elif part is _FIELD and element.attr("type") != "hidden":
            self.fields.append(box)
        elif part is _FORMULA:
            text = formula(element)
        elif part is _EXPONENT and not (text := exponent(element, "".join(self._pieces[-1:]))):
            return False
        if text:
            self._pieces.append(text)
            self.nodes.append(element)
            self.notations.append((element, text))
            if not links:
                self._unlinked.append(text)
        return True

    @lazy
    def _around_skipped(self) -> set[Node]:
        return {ancestor for node in self.skipped for ancestor in node.ancestors}

    def _read_code(self, code: Element, box: int) -> None:
        is_plain = code not in self._around_skipped and next(code.iter_elements(_BREAK_CODE), None) is None
        text = code.text if is_plain else self._code_with_breaks(code)
        if text := "\n".join(map(str.rstrip, printable(text).split("\n"))).strip("\n"):
            self._add_line(text, text, box)

    def _code_with_breaks(self, code: Element) -> str:
        pieces: list[str] = []
        stack: list[Node | None] = [code]  # None for the end of a block
        while stack:
            node = stack.pop()
            if isinstance(node, Text):
                pieces.append(node.data)
                continue
            part = _PARTS.get(node.tag) if isinstance(node, Element) else _UNREAD
            is_block = part in (_BLOCK, _CODE, _ROW)
            if part is _BREAK or ((node is None or is_block) and pieces and pieces[-1][-1:] != "\n"):
                pieces.append("\n")
            if isinstance(node, Element) and part not in (_UNREAD, _FORMULA, _FIELD):
                is_read = node.tag != "button" and node not in self.skipped
                stack += [*[None] * is_block, *reversed(list(node))] if is_read else []
        return "".join(pieces)

    def _join_cells(self, row: int) -> None:
        """Make one line of a row, unless its cells lay out a page."""
        elements, lines, first = self.elements, self.lines, self.firsts[row]
        inner = range(row + 1, len(elements))
        tags = set(self.tags[row + 1 :])
        if not _NOT_IN_DATA.isdisjoint(tags):
            return
        cells = [box for box in inner if self.parents[box] == row]
        group = elements[row].parent
        table = group and group.parent
        if "th" in tags:
            self._headed.add(table)
        covered = self._spanned.setdefault(group, {})
        has_spans = covered or elements[row].select_one("[colspan], [rowspan]") is not None
        columns: Sequence[int | None] = self._columns(cells, covered) if has_spans else cells
        spans = [slice(0) if cell is None else slice(self.firsts[cell], self.stops[cell]) for cell in columns]
        texts = [" ".join(lines[span]) for span in spans]
        is_plain = len(lines) - first <= 2 * len(cells) and max(map(len, texts), default=0) <= _LONGEST_CELL
        if len(columns) < 2 or not any(texts) or not (is_plain or table in self._headed):
            return
        if all(texts):
            line = " | ".join(texts)
        else:
            icons = (
                icon_in(elements[cell]) if cell and not text else text
                for text, cell in zip(texts, columns, strict=True)
            )
            line = fold(" | ".join(icons))
        prose = line if self.prose[first:] == lines[first:] else " ".join(filter(None, self.prose[first:]))
        del lines[first:], self.prose[first:], self.owners[first:], self.node_ends[first:]
        self._add_line(line, prose, row)
        self.firsts[row + 1 :] = self.stops[row + 1 :] = [first] * len(inner)
        self.rows.append(elements[row])

    def _columns(self, cells: list[int], covered: dict[int, int]) -> list[int | None]:
        """The cell that begins in each column, or None where another spans it."""
        columns: list[int | None] = []
        for cell in cells:
            while covered.get(len(columns)):
                columns.append(None)
            width, height = (span_of(self.elements[cell], name) for name in ("colspan", "rowspan"))
            if height > 1:
                covered.update(dict.fromkeys(range(len(columns), len(columns) + width), height))
            columns += [cell, *[None] * (width - 1 if len(cells) > 1 else 0)]
        for column in list(covered):
            covered[column] -= 1
            if not covered[column]:
                del covered[column]
        return columns


def span_of(cell: Element, name: str) -> int:
    value = cell.attr(name) or ""
    return min(max(int(value[:4]), 1), _WIDEST_SPAN) if value.isdecimal() else 1


def icon_in(cell: Element) -> str:
    """What a cell without text says by a picture, such as a tick."""
    icon = cell.select_one("img[alt], [aria-label], [title]")
    return "" if icon is None else icon.attr("alt") or icon.attr("aria-label") or icon.attr("title") or ""
