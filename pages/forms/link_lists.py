"""Records that have pages of their own: lists of links that stand alike."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import repeat
from typing import cast
from urllib.parse import parse_qsl

from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.records import (
    FEW,
    LAYOUT,
    MOST_ELEMENTS,
    ROWS,
    TOKEN,
    Record,
    mark_of,
    text_of,
    without_echoes,
)
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import resolve, site_of

_TRAIL = ("pos", "position", "rank", "ref", "src", "source", "back", "return", "searchid", "search_id", "qid")


def link_lists(
    page: Page, body: Element, echoes: Collection[str], frame: Collection[int], not_records: Collection[str]
) -> Iterator[list[Record]]:
    places: dict[object, dict[str, Element]] = defaultdict(dict)
    for link in body.select("a[href]")[:MOST_ELEMENTS]:
        url = resolve(link.attr("href") or "", page.base_url, page.encoding)
        if url and url != page.url and url not in not_records:
            places[tuple(getattr(element, "tag", "") for element in link.ancestors)].setdefault(url, link)
    for place, links in places.items():
        shapes = defaultdict(list)
        for url in links:
            shapes[pattern_of(url).shape].append(url)
        own = [urls for urls in shapes.values() if any(link_mark(u, echoes, page) not in frame for u in urls)]
        # A row may also link to its record's author or employer.
        urls, commonest = [url for urls in own for url in urls], max(own, key=len, default=[])
        urls = commonest if len(commonest) * 3 >= len(urls) else urls
        # A link or two to other sites are advertisements.
        if len(urls) > FEW or any(site_of(url) == site_of(page.url) for url in urls):
            marks = [link_mark(url, echoes, page, alone=len(urls) == 1) for url in urls]
            records = map(
                Record, marks, urls, _texts_around([links[url] for url in urls]), repeat(mark_of(repr(place)))
            )
            yield list({record.mark: record for record in records}.values())


def _texts_around(links: list[Element]) -> list[str]:
    """The text of the widest element that each link has to itself."""
    around = links
    for _ in range(4):
        parents = [cast(Element, element.parent) for element in around]
        if len(set(parents)) < len(links) or around[0].tag in (*ROWS, "body"):
            break
        if parents[0].select_one(f"{LAYOUT}, table") is not None:
            break
        around = parents
    return list(map(text_of, around))


def link_mark(url: str, echoes: Collection[str], page: Page, *, alone: bool = False) -> int:
    """A record's link often carries the query along, and the record's place in the list.

    One that stands alone may be no record, but a feed or an export with the query worked into it.
    """
    path, _, query = without_tracking(url).partition("?")
    asked = parse_qsl(page.url.partition("?")[2], encoding=page.encoding)
    words = [echo for echo in echoes if not echo.isdigit()]
    pairs = [
        (name, value)
        for name, value in parse_qsl(query, encoding=page.encoding)
        if (name, value) not in asked
        and name.lower() not in _TRAIL
        and (value.isdigit() or TOKEN.search(without_echoes(words, value.casefold())))
        and not (alone and " " in value)
    ]
    return mark_of(repr((path, sorted(pairs))))
