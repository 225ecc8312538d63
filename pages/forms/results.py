"""The records on a result page.

They are its longest list: of links, or else of rows. A list that the form's own page shows whole is frame.
"""

import re
from collections.abc import Collection, Iterable
from copy import copy
from itertools import islice
from typing import NamedTuple

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.link_lists import link_lists, link_mark
from scrapy_forager.pages.forms.records import (
    FEW,
    MOST_ELEMENTS,
    MOST_LINES,
    NUMBER,
    Record,
    bare_words,
    is_remark,
    mark_of,
)
from scrapy_forager.pages.forms.row_lists import row_lists
from scrapy_forager.pages.layout import lay_out
from scrapy_forager.pages.parsing import Element

_FRAME = (
    "script, style, noscript, select, button, label, nav, aside, thead, [role=navigation], [hidden],"
    " body > header, body > footer, .ad, .ads, .advert, .advertisement, [rel~=sponsored]"
)
_HIGHLIGHTS = "mark, em, b, strong, font, span, i, u"
_FIGURE = re.compile(r"[1-9]")


class Results(NamedTuple):
    records: list[Record]
    shown: set[int]  # the marks of the records and of every other line, by which to tell if the page has news


def frame_of(page: Page) -> list[int]:
    """The marks of all that a form's own page shows."""
    body = _content(page)
    links = [link_mark(url, (), page) for url in (page.url, *islice(page.links, MOST_ELEMENTS))]
    rows = [record.mark for records in row_lists(body, ()) for record in records]
    lines = map(_frame_mark, _lines(body, (), ()).values())
    return sorted({*links, *rows, *lines})


def read_results(
    page: Page, echoes: Collection[str], frame: Collection[int], not_records: Collection[str]
) -> Results:
    """`not_records` are the links that page or alter the query."""
    echoes = sorted({echo.casefold() for echo in echoes if echo}, key=len, reverse=True)
    body = _without_highlights(_content(page), echoes)
    links, rows = (
        max((found for found in lists if any(r.mark not in frame for r in found)), key=len, default=[])
        for lists in (link_lists(page, body, echoes, frame, not_records), row_lists(body, echoes))
    )
    records = links if _stand_for(links, rows) else rows
    lines = {
        bare: line
        for bare, line in _lines(body, echoes, (*records, *rows)).items()
        if _frame_mark(line) not in frame
    }
    if not records:  # one that stands alone makes no list, but has figures beside what was asked for
        alone = (
            bare for bare, line in lines.items() if _FIGURE.search(bare) and bare != bare_words(line, ())
        )
        records = [Record(mark_of(bare), None, lines[bare]) for bare in islice(alone, 1)]
    return Results(records, {record.mark for record in (*records, *rows)}.union(map(mark_of, lines)))


def _stand_for(links: list[Record], rows: list[Record]) -> bool:
    """Whether the links are the records, and not a way back or the few airlines of many flights."""
    in_links, in_rows = (sum(len(record.text) for record in records) for records in (links, rows))
    return in_links >= 0.9 * in_rows or len(links) >= max(0.9 * len(rows), FEW + 1)


def _frame_mark(line: str) -> int:
    """A line of the frame may have a clock or a counter in it."""
    return mark_of(NUMBER.sub("", bare_words(line, ())))


def _content(page: Page) -> Element:
    return copy(page.select("body, frameset")[0]).remove(_FRAME)


def _without_highlights(body: Element, echoes: Collection[str]) -> Element:
    """One that marks part of a word, or of a Chinese title, would split it anew for each query."""
    words = {word for echo in echoes for word in (echo, *echo.split())}
    for marked in body.select(_HIGHLIGHTS)[:MOST_ELEMENTS]:
        is_field = any(isinstance(node, Element) for node in (marked.previous_sibling, marked.next_sibling))
        if not is_field and marked.text.casefold() in words:
            marked.unwrap()
    body.normalize()
    return body


def _lines(body: Element, echoes: Collection[str], records: Iterable[Record]) -> dict[str, str]:
    """The lines outside these records, each under what is left of it without echoes."""
    listed = "".join(record.text for record in records).replace(" ", "")
    lines = [line for line in lay_out(body).lines[:MOST_LINES] if "".join(line.split()) not in listed]
    return {bare_words(line, echoes): line for line in lines if not is_remark(line, echoes)}
