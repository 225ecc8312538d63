"""A page's own title: the heading that its stated titles bear out, or one of those less the site's name."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from scrapy_forager.pages.parsing import Element, Node, parse_part

_MOST_HEADINGS = 20
_LONGEST, _LONGEST_MARKUP = 300, 20_000  # characters
_AGREES = 0.5  # of the words of a heading and a title
_SAME = 0.9
_SEPARATOR = re.compile(r"(\s(?:[-–—·•»«/~>]|--|::)\s|\s?[|\uff5c]\s?|(?<=[\u3040-\u9fff])[_-])")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_PERMALINK_MARKS = "¶\u200b\uf0c1 "
_UNSEEN = "script, style, svg, button, noscript"
_FRAME = "nav, aside, footer, dialog, [role=dialog]"


class Headline(NamedTuple):
    text: str
    element: Element | None = None


def find_headline(root: Node, titles: Sequence[str], site_names: Iterable[str]) -> Headline:
    """`titles` are those that the page states, the most trusted first."""
    names = set(filter(None, map(_letters, site_names)))
    own = [_without_site(title[:_LONGEST], names) for title in titles if title]
    own.sort(key=lambda title: _letters(title) in names)
    wordings = [_words(wording) for title in own for wording in (title, *_SEPARATOR.split(title)[:1])]

    def agreement(heading: Headline) -> float:
        words = _words(heading.text)
        return max((2 * len(words & other) / (len(words) + len(other)) for other in wordings), default=0)

    first = _headings(root, ("h1",), names)
    best = max(first, key=agreement, default=None)
    if best and agreement(best) >= _AGREES:
        return best
    lesser = max(_headings(root, ("h2", "h3"), names), key=agreement, default=None)
    if lesser and agreement(lesser) >= _SAME:
        return lesser
    unframed = (heading for heading in first if heading.element and not heading.element.closest(_FRAME))
    heading = next(unframed, None)
    # A heading that no title bears out is often a slogan. But a lone, plain title may be the whole site's.
    is_lone = len(titles) == 1 and not _SEPARATOR.search(titles[0])
    if heading and (is_lone or not own or _letters(own[0]) in names):
        return heading
    text = own[0] if own else ""
    return Headline(text, _showing(root, text) or (heading and heading.element))


def _showing(root: Node, text: str) -> Element | None:
    """Forums, above all, show their title in no heading."""
    found = text and root.xpath_one("//body//text()[normalize-space() = $text]/..", text=text)
    return found if isinstance(found, Element) else None


def _headings(root: Node, tags: tuple[str, ...], names: set[str]) -> list[Headline]:
    headings = (
        Headline(_text(element), element) for element in islice(root.iter_elements(tags), _MOST_HEADINGS)
    )
    return [
        heading
        for heading in headings
        if len(heading.text) <= _LONGEST and (letters := _letters(heading.text)) and letters not in names
    ]


def _text(heading: Element) -> str:
    """What a reader sees of it. A copy is pruned, since the tree must stay as it is."""
    if heading.select_one(f"br, div, {_UNSEEN}") and len(markup := heading.inner_html) <= _LONGEST_MARKUP:
        heading = parse_part(markup.replace("<br", " <br").replace("<div", " <div"))
        heading.remove(_UNSEEN)
    return " ".join(heading.text[:_LONGEST_MARKUP].split()).rstrip(_PERMALINK_MARKS)


def _without_site(title: str, names: set[str]) -> str:
    parts = _SEPARATOR.split(title)  # with the separators between them
    if len(parts) == 1:
        return title
    if _letters(parts[0]) in names:
        return "".join(parts[2:])
    for at in range(2, len(parts), 2):
        if _letters(parts[at]) in names:
            return "".join(parts[: at - 1])
    return "".join(parts[:-2])  # by custom, the name comes last


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _letters(text: str) -> str:
    return "".join(_WORD.findall(text.casefold()))
