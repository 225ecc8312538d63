"""A page's body as lines of text, and the boxes around them with what their markup says they are for.

The parser renders the text and reports where each element lies in it, so Python never visits a text node.
"""

import re
from bisect import bisect_left, bisect_right
from copy import copy
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate, compress, count, islice
from operator import add

from scrapy_forager.pages.masks import Box
from scrapy_forager.pages.parsing import Element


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

_Span = tuple[int, int, str]  # a range of characters, and its kind


@dataclass(frozen=True, slots=True)
class Layout:
    text: str  # as rendered, with empty lines
    lines: list[str]
    sizes: list[int]  # of each line, in characters
    starts: list[int]  # of each line in the text
    without_links: list[str]  # what is left of each line
    unlinked: list[int]  # the size of that
    boxes: dict[str, list[Box]]  # by kind, less the plain ones
    plain_spans: list[_Span]

    def plain_boxes(self, least: float) -> list[Box]:
        """Those of at least so many characters. Most are small, and their lines are never looked up."""
        return [self.box_of(start, end) for start, end, _ in self.plain_spans if end - start >= least]

    def box_of(self, start: int, end: int) -> Box:
        first = bisect_right(self.starts, start)
        if first and start < self.starts[first - 1] + self.sizes[first - 1]:
            first -= 1
        return first, bisect_left(self.starts, end)

    def is_mostly_link(self, at: int) -> bool:
        return self.unlinked[at] * 2 < self.sizes[at]

    def has_link(self, at: int) -> bool:
        return self.unlinked[at] < self.sizes[at]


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
_BLOCKS = frozenset({*_KINDS, "p", "li", "dd", "dt", "body"})
_VISITED = (*_UNREAD, *_TAGS, "h1", "pre", "li", "dd", "dt")
_CERTAIN = frozenset({Kind.MAIN, Kind.HEADING, Kind.CODE, Kind.APPENDAGE})
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HEADING_LINKS = 10
_LINK = "a"
_LONGEST_NAMES = 300  # the cut bounds the caches
_LABELS = (*_KINDS, TERM, _LINK)
_SPANS = {"#href": [_LINK], "button": [_LINK], TERM: [TERM], **{kind: [kind] for kind in _KINDS}}


def fold(text: str) -> str:
    """One line with single spaces, and nothing that could not be stored."""
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def lay_out(body: Element) -> Layout:
    body = copy(body)
    for element in list(body.iter_elements(_VISITED)):
        tag = element.tag
        if kind := _TAGS.get(tag):
            if attributes := len(element.attrs):
                classes = (element.attr("class") or "")[:_LONGEST_NAMES]
                is_simple = classes and attributes == 1
                kind = (_by_class(kind, classes) or kind) if is_simple else _kind_of(element, kind, classes)
            # Renaming also keeps the renderer from drawing bullets, indents and grids.
            if tag != "p" or kind != "div":
                element.tag = kind
        elif tag not in _BLOCKS:
            element.extract()
            continue
        if element.parent.tag not in _BLOCKS:  # type: ignore[union-attr]
            _make_blocks_around(element)
    for line in body.select("pre br, pre div"):  # the renderer ignores these breaks
        line.insert_adjacent_html("afterend", "\n")
    return _by_line(*body.to_annotated_text(_SPANS))


def _make_blocks_around(block: Element) -> None:
    """The renderer would run blocks together inside an inline element."""
    for ancestor in block.ancestors:
        if not isinstance(ancestor, Element) or ancestor.tag in _BLOCKS:
            break
        ancestor.tag = Kind.PLAIN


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
    heading = next(element.iter_elements(_HEADINGS), None) if element.tag == "section" else None
    links = islice(heading.iter_elements("a"), _HEADING_LINKS) if heading is not None else ()
    return any(link.attr("href") == f"#{name}" for link in links)


@lru_cache(maxsize=8192)
def _named(names: str) -> Kind | None:
    words = " ".join(_WORD.findall(_DESCRIPTION.sub("", names))).lower()
    return next((kind for kind, pattern in _NAME_PATTERNS.items() if pattern.search(words)), None)


def _by_line(text: str, spans: list[_Span]) -> Layout:
    """Turn spans of characters into ranges of the lines that are not empty."""
    by_kind: dict[str, list[_Span]] = {kind: [] for kind in _LABELS}
    for span in spans:
        by_kind[span[2]].append(span)
    rendered = text.split("\n")
    sizes = list(map(len, rendered))
    starts = map(add, accumulate(sizes, initial=0), count())
    without_links = list(compress(_cut_out(text, by_kind.pop(_LINK)).split("\n"), sizes))
    layout = Layout(
        text=text,
        lines=list(filter(None, rendered)),
        sizes=list(filter(None, sizes)),
        starts=list(compress(starts, sizes)),
        without_links=without_links,
        unlinked=list(map(len, without_links)),
        boxes={},
        plain_spans=by_kind.pop(Kind.PLAIN),
    )
    for kind, found in by_kind.items():
        boxes = [layout.box_of(start, end) for start, end, _ in found]
        layout.boxes[kind] = [box for box in boxes if box[0] < box[1]]
    return layout


def _cut_out(text: str, spans: list[_Span]) -> str:
    """The text without these spans, but with all its lines."""
    pieces: list[str] = []
    done = 0
    for start, end, _ in sorted(spans):
        if end > done:  # or else it lies within another
            pieces += text[done:start], "\n" * text.count("\n", start if start > done else done, end)
            done = end
    return "".join([*pieces, text[done:]])
