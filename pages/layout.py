"""A page's body as lines of text, and the boxes around them with what their markup says they are for.

The parser renders the text and reports where each element lies in it, so Python never visits a text node.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import ExitStack
from enum import StrEnum
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.pages.parsing import Element, Text


class Kind(StrEnum):
    """What a box is for. Its value is the tag that stands for it while the text is rendered."""

    PLAIN = "div"
    MAIN = "main"
    SECTION = "section"  # a part of a manual, or a table of contents: its links are text
    ASIDE = "aside"  # a column beside the content, or an inset in it
    EXTRA = "nav"  # menus, advertisements, captions: seldom longer than the content
    APPENDAGE = "footer"  # footers, comments, cookie notices: often longer than the content
    TITLE = "h1"
    HEADING = "h2"
    CODE = "pre"


TERM = "dt"  # such a box is found only for the page's outline, and has no say in what is kept

Box = tuple[int, int]  # a range of lines, the end excluded
Mask = NDArray[np.bool_]  # a flag for each line
_Span = tuple[int, int, str]  # a range of characters, and its kind


class Layout:
    """The lines of a rendered text that are not empty, and the ranges of them that its spans cover."""

    def __init__(self, text: str, spans: list[_Span]) -> None:
        self._spans: dict[str, list[_Span]] = {label: [] for label in _LABELS}
        for span in spans:
            self._spans[span[2]].append(span)
        rendered = text.split("\n")
        sizes = np.fromiter(map(len, rendered), np.int64, len(rendered))
        self._filled = sizes.nonzero()[0]
        self._without_links = _cut_out(text, self._spans[_LINK]).split("\n")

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

    def mask(self, boxes: Iterable[Box]) -> Mask:
        mask = np.zeros(len(self.lines), np.bool_)
        for first, stop in boxes:
            mask[first:stop] = True
        return mask

    def without_links(self, lines: Mask) -> list[str]:
        return list(map(self._without_links.__getitem__, self._filled[lines].tolist()))

    def _boxes(self, spans: list[_Span]) -> list[Box]:
        if not spans:
            return []
        starts, ends = self._starts, self._ends
        return [
            (first, stop)
            for start, end, _ in spans
            if (first := bisect_right(ends, start)) < (stop := bisect_left(starts, end))
        ]


_UNREAD = (
    "script", "style", "noscript", "template", "title", "svg", "canvas", "audio", "video", "iframe",
    "noframes", "noembed", "select", "datalist", "textarea", "rt", "rp",
)  # fmt: skip
_PLAIN = (
    "div", "section", "article", "form", "fieldset", "legend", "details", "summary", "center", "address",
    "blockquote", "figure", "hgroup", "ul", "ol", "dl", "dir", "menu", "table", "caption", "thead", "tbody",
    "tfoot", "tr", "td", "th", "p",
)  # fmt: skip
_TAGS = {
    **dict.fromkeys(_PLAIN, Kind.PLAIN),
    **dict.fromkeys(("header", "nav", "figcaption"), Kind.EXTRA),
    **dict.fromkeys(("footer", "dialog"), Kind.APPENDAGE),
    **dict.fromkeys(("h2", "h3", "h4", "h5", "h6"), Kind.HEADING),
    **dict.fromkeys(("pre", "listing", "xmp", "plaintext"), Kind.CODE),
    "aside": Kind.ASIDE,
    "main": Kind.MAIN,
}
_ROLES = {
    **dict.fromkeys(("banner", "navigation", "menu", "menubar", "search", "toolbar"), Kind.EXTRA),
    **dict.fromkeys(("contentinfo", "dialog", "alertdialog"), Kind.APPENDAGE),
    **dict.fromkeys(("note", "doc-footnote", "tabpanel"), Kind.PLAIN),
    "complementary": Kind.ASIDE,
    "doc-toc": Kind.SECTION,
    "main": Kind.MAIN,
}
# The words of class names and ids. The first kind that matches decides.
_NAMES = {
    Kind.SECTION: r"toc|toctree|^(sect|section|chapter|appendix|refsect|refentry)$",
    Kind.PLAIN: r"footnotes?|admonition|price",
    Kind.APPENDAGE: r"\w*footer|ft|comments?|commentlist|disqus|cookies?|consent|gdpr",
    Kind.EXTRA: r"""
        \w*nav|nav(bar|header|igation|links)|\w*menu|breadcrumbs?|pagination|pager|toolbar|skip
        |header|hd|masthead|banner|modal|popup
        |ads?|advert\w*|sponsor\w*|promo\w*|newsletter|subscribe|subscription|signup|login
        |share|sharing|social|related\w*|recommend\w*|popular|trending
        |tags|byline|bio|caption|credit|copyright
    """,
    Kind.ASIDE: r"\w*sidebar|aside|rail",
}
_NAME_PATTERNS = {kind: re.compile(rf"\b({words})\b", re.VERBOSE) for kind, words in _NAMES.items()}
# `has-sidebar` and `tag-cookies` describe the content of a box and do not name it.
_DESCRIPTION = re.compile(
    r"\b(has|with|without|no|not|is|and|tag|category)[-_]\S*|\S+-(open|enabled|closed)\b"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1b\x7f\ud800-\udfff\ufeff]")
_KINDS = tuple(kind.value for kind in Kind)
_BLOCKS = frozenset({*_KINDS, "p", "li", "dd", "dt", "body"})
_VISITED = (*_UNREAD, *_TAGS, "h1", "li", "dd", "dt")
_CERTAIN = frozenset({Kind.MAIN, Kind.HEADING, Kind.CODE, Kind.APPENDAGE})
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_HEADING_LINKS = 10
_LINK = "a"
_LONGEST_NAMES = 300  # the cut bounds the caches
_LABELS = (*_KINDS, TERM, _LINK)
_TELLING = tuple(kind for kind in (*_KINDS, TERM) if kind != Kind.PLAIN)
_SPANS = {"#href": [_LINK], "button": [_LINK], TERM: [TERM], **{kind: [kind] for kind in _KINDS}}


def fold(text: str) -> str:
    """One line with single spaces, and nothing that could not be stored."""
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def lay_out(body: Element) -> Layout:
    with _Draft(body) as draft:
        draft.simplify()
        text, spans = body.to_annotated_text(_SPANS)
    return Layout(text, spans)


class _Draft(ExitStack):
    """Edits that fit a tree for the renderer. Undoing them on leaving is cheaper than a copy."""

    def __init__(self, body: Element) -> None:
        super().__init__()
        self._body = body
        self._renamed: list[tuple[Element, str]] = []
        self.callback(self._restore_names)

    def simplify(self) -> None:
        code, renamed = [], self._renamed
        for element in list(self._body.iter_elements(_VISITED)):
            tag = element.tag
            if kind := _TAGS.get(tag):
                if attributes := len(element.attrs):
                    classes = (element.attr("class") or "")[:_LONGEST_NAMES]
                    is_simple = classes and attributes == 1
                    kind = (
                        (_by_class(kind, classes) or kind) if is_simple else _kind_of(element, kind, classes)
                    )
                # Renaming also keeps the renderer from drawing bullets, indents and grids.
                if kind != tag and (tag != "p" or kind != "div"):
                    renamed.append((element, tag))
                    element.tag = kind
                if kind == "pre":
                    code.append(element)
            elif tag not in _BLOCKS:
                self._take_out(element)
                continue
            if element.parent.tag not in _BLOCKS:  # type: ignore[union-attr]
                self._make_blocks_around(element)
        self._break_lines(code)

    def _take_out(self, element: Element) -> None:
        if following := element.next_sibling:
            self.callback(following.insert_before, element)
        elif isinstance(parent := element.parent, Element):
            self.callback(parent.append, element)
        element.extract()

    def _make_blocks_around(self, block: Element) -> None:
        """The renderer would run blocks together inside an inline element."""
        for ancestor in block.ancestors:
            if not isinstance(ancestor, Element) or ancestor.tag in _BLOCKS:
                break
            self._renamed.append((ancestor, ancestor.tag))
            ancestor.tag = Kind.PLAIN
            if ancestor == self._body:
                break

    def _break_lines(self, code: list[Element]) -> None:
        """Inside <pre>, the renderer ignores the breaks that markup makes."""
        nested = set()
        for block in code:
            for inner in () if block in nested else list(block.iter_elements(("br", "div", "pre"))):
                if inner.tag == "pre":
                    nested.add(inner)
                else:
                    inner.insert_after(line_break := Text("\n"))
                    self.callback(line_break.extract)

    def _restore_names(self) -> None:
        for element, tag in self._renamed:
            element.tag = tag


def _kind_of(element: Element, by_tag: Kind, classes: str) -> Kind:
    if by_tag in _CERTAIN:
        return by_tag
    if by_role := _ROLES.get(element.attr("role") or ""):
        return by_role
    if element.attr("hidden") == "" or ((style := element.attr("style")) and _HIDDEN.search(style)):
        return Kind.EXTRA
    kind = _by_class(by_tag, classes)
    if not kind and (name := element.attr("id")):
        kind = Kind.SECTION if _has_permalink(element, name) else _named(name[:_LONGEST_NAMES])
    return kind or by_tag


@lru_cache(maxsize=8192)
def _by_class(by_tag: Kind, classes: str) -> Kind | None:
    if by_tag in _CERTAIN:
        return by_tag
    return Kind.SECTION if by_tag is Kind.EXTRA and "contents" in classes.split() else _named(classes)


def _has_permalink(element: Element, name: str) -> bool:
    """Such an id names a subject and not a purpose, as that of a manual's section on cookies does."""
    heading = element.select_one(_HEADINGS) if element.tag == "section" else None
    links = islice(heading.iter_elements("a"), _HEADING_LINKS) if heading is not None else ()
    return any(link.attr("href") == f"#{name}" for link in links)


@lru_cache(maxsize=8192)
def _named(names: str) -> Kind | None:
    words = " ".join(_WORD.findall(_DESCRIPTION.sub("", names))).lower()
    return next((kind for kind, pattern in _NAME_PATTERNS.items() if pattern.search(words)), None)


def _cut_out(text: str, spans: list[_Span]) -> str:
    """The text without these spans, but with all its lines."""
    pieces: list[str] = []
    done = 0
    for start, end, _ in sorted(spans):
        if end > done:  # or else it lies within another
            pieces += text[done:start], "\n" * text.count("\n", start if start > done else done, end)
            done = end
    return "".join([*pieces, text[done:]])
