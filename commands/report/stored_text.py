"""A page's stored content for its screen. Each piece is a tag of ours, or text that is yet to be escaped."""

from collections.abc import Iterable, Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from scrapy_forager.collection.page import Page

_PART = 30_000  # characters
_KEPT = ["p", "ul", "ol", "li", "blockquote", "em", "strong", "table", "thead", "tbody", "tr", "th", "td"]
# The page's headings rank below the screen's. Links and images leave only their words.
_TAGS = {tag: tag for tag in _KEPT} | {f"h{level}": f"h{min(level + 2, 6)}" for level in range(1, 7)}


def parts_in(page: Page) -> int:
    return 1 if len(page.markdown) <= _PART else max(-(-len(page.text) // _PART), 1)


def pieces_of(page: Page, part: int) -> Iterator[str]:
    """Markdown cannot be cut just anywhere, so a long page is given as plain text, part by part."""
    if len(page.markdown) <= _PART:
        yield from _pieces(_parser().parse(page.markdown))
        return
    start, end = (_break_after(page.text, number * _PART) for number in (part - 1, part))
    for line in page.text[start:end].split("\n"):
        yield from (Markup('<p dir="auto">'), line, Markup("</p>"))


def _break_after(text: str, at: int) -> int:
    """The end of a line if one is near, or else of a word."""
    found = (text.find(mark, at, at + _PART // 10) for mark in "\n ")
    return next((place for place in found if place > 0), at) if at else 0


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _pieces(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _pieces(token.children)
        elif token.nesting:
            if (tag := _TAGS.get(token.tag)) and not token.hidden:
                start = Markup(' start="%d"') % int(token.attrs["start"]) if "start" in token.attrs else ""
                direction = Markup(' dir="auto"') if token.block and not token.level else ""
                yield (
                    Markup("<%s%s%s>") % (tag, start, direction)
                    if token.nesting > 0
                    else Markup("</%s>") % tag
                )
        elif token.type in ("fence", "code_block"):
            yield Markup("<pre>")
            for line in token.content.expandtabs(4).splitlines():
                yield from (line, Markup("\n"))
            yield Markup("</pre>")
        elif token.type == "code_inline":
            yield from (Markup("<code>"), token.content, Markup("</code>"))
        else:
            yield Markup("<br>") if token.type.endswith("break") else token.content
