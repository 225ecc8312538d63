"""A page's body as lines of text, and the boxes around them with what their markup says they are for.

The parser renders the text and reports where each element lies in it, so Python never visits a text node.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from copy import copy
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import islice, repeat
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from collections.abc import Iterator

    from turbohtml import Element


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


@dataclass(frozen=True, slots=True)
class Layout:
    lines: list[str]
    sizes: NDArray[np.int64]  # of each line, in characters
    linked: NDArray[np.int64]  # how many of those are in links
    boxes: dict[str, list[Box]]  # by kind
    starts: list[int]  # of each line in `in_link`
    in_link: bytearray  # 1 for each character of a link

    def without_links(self, at: int) -> str:
        line, start = self.lines[at], self.starts[at]
        gaps = _OUTSIDE_LINKS.finditer(self.in_link, start, start + len(line))
        return fold(" ".join([line[gap.start() - start : gap.end() - start] for gap in gaps]))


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
    **dict.fromkeys(("listing", "xmp", "plaintext"), Kind.CODE),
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
_BLOCKS = (*_KINDS, "p", "li", "dd", "dt", "body")
_BLOCK_IN_INLINE = ":not({0}) > :is({0})".format(", ".join(_BLOCKS))
_CERTAIN = frozenset({Kind.MAIN, Kind.HEADING, Kind.CODE, Kind.APPENDAGE})
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HEADING_LINKS = 10
_LINK = "a"
_OUTSIDE_LINKS = re.compile(b"\0+")
_SPANS = {"#href": [_LINK], "button": [_LINK], TERM: [TERM], **{kind: [kind] for kind in _KINDS}}


def fold(text: str) -> str:
    """One line with single spaces, and nothing that could not be stored."""
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def lay_out(body: Element) -> Layout:
    body = copy(body)
    for element in list(body.iter_elements((*_UNREAD, *_TAGS))):
        tag = element.tag
        if by_tag := _TAGS.get(tag):
            kind = _kind_of(element, by_tag) if element.attrs else by_tag
            # Renaming also keeps the renderer from drawing bullets, indents and grids.
            if kind is not Kind.PLAIN or tag not in ("p", "div"):
                element.tag = kind
        else:
            element.extract()
    _keep_lines_apart(body)
    return _by_line(*body.to_annotated_text(_SPANS))


def _keep_lines_apart(body: Element) -> None:
    """The renderer would run blocks together inside an inline element, and ignore breaks inside <pre>."""
    for block in body.select(_BLOCK_IN_INLINE):
        for ancestor in cast("Iterator[Element]", block.ancestors):
            if ancestor.tag in _BLOCKS:
                break
            ancestor.tag = Kind.PLAIN
    for line in body.select("pre br, pre div"):
        line.insert_adjacent_html("afterend", "\n")


def _kind_of(element: Element, by_tag: Kind) -> Kind:
    if by_tag in _CERTAIN:
        return by_tag
    if by_role := _ROLES.get(element.attr("role") or ""):
        return by_role
    if element.attr("hidden") == "" or ((style := element.attr("style")) and _HIDDEN.search(style)):
        return Kind.EXTRA
    if by_tag is Kind.EXTRA and element.has_class("contents"):
        return Kind.SECTION
    kind = (classes := element.attr("class")) and _named(classes)
    if not kind and (name := element.attr("id")):
        kind = Kind.SECTION if _has_permalink(element, name) else _named(name)
    return kind or by_tag


def _has_permalink(element: Element, name: str) -> bool:
    """Such an id names a subject and not a purpose, as that of a manual's section on cookies does."""
    heading = next(element.iter_elements(_HEADINGS), None) if element.tag == "section" else None
    links = islice(heading.iter_elements("a"), _HEADING_LINKS) if heading is not None else ()
    return any(link.attr("href") == f"#{name}" for link in links)


def _named(names: str) -> Kind | None:
    return _named_briefly(names[:300])  # the cut bounds the cache


@lru_cache(maxsize=8192)
def _named_briefly(names: str) -> Kind | None:
    words = " ".join(_WORD.findall(_DESCRIPTION.sub("", names))).lower()
    return next((kind for kind, pattern in _NAME_PATTERNS.items() if pattern.search(words)), None)


def _by_line(text: str, spans: list[tuple[int, int, str]]) -> Layout:
    """Turn spans of characters into ranges of the lines that are not empty."""
    rendered = text.split("\n")
    sizes = np.fromiter(map(len, rendered), np.int64, len(rendered))
    filled = sizes.nonzero()
    sizes, breaks = sizes[filled], ((sizes + 1).cumsum() - 1)[filled]
    starts, ends = (breaks - sizes).tolist(), breaks.tolist()
    boxes: dict[str, list[Box]] = {kind: [] for kind in (*_KINDS, TERM)}
    in_link = bytearray(len(text))
    for start, end, label in spans:
        if label == _LINK:
            in_link[start:end] = b"\1" * (end - start)
        elif (first := bisect_right(ends, start)) < (stop := bisect_left(starts, end)):
            boxes[label].append((first, stop))
    linked = np.fromiter(map(in_link.count, repeat(1), starts, ends), np.int64, len(starts))
    return Layout(list(filter(None, rendered)), sizes, linked, boxes, starts, in_link)
