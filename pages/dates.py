"""When a page says that it was published."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime

from scrapy_forager.pages.parsing import Tree

_PUBLISHED_NAMES = (
    "article:published_time",
    "og:published_time",
    "datepublished",
    "citation_publication_date",
    "dcterms.issued",
    "dc.date.issued",
    "pubdate",
    "publishdate",
    "publish-date",
    "dc.date",
    "date",
)
_NOT_PUBLICATION = "aside, nav, .updated:not(.published), [itemprop=dateModified]"
_JSON_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]*)"')
_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")


def published(html: str, tree: Tree, meta: Mapping[str, list[str]]) -> str | None:
    """The first date that can be read, in ISO 8601. `meta` has the contents of meta tags by their names."""
    return next(filter(None, map(_iso_8601, _stated_dates(html, tree, meta))), None)


def _stated_dates(html: str, tree: Tree, meta: Mapping[str, list[str]]) -> Iterator[str]:
    for name in _PUBLISHED_NAMES:
        yield from meta.get(name, ())
    for script in tree.by_tag["script"]:
        # Much JSON-LD is not valid JSON, and one field does not need a parser.
        if "ld+json" in (script.attr("type") or ""):
            yield from (value.replace("\\/", "/") for value in _JSON_PUBLISHED.findall(script.text))
    if "datePublished" in html:
        for element in tree.root.select("[itemprop~=datePublished]"):
            yield element.attr("content") or element.attr("datetime") or element.text
    times = [time for time in tree.by_tag["time"] if not time.closest(_NOT_PUBLICATION)]
    # The times in a listing of several articles are not the listing's own.
    articles = {time: article for time in times if (article := time.closest("article:not(article *)"))}
    alone = len(set(articles.values())) == 1
    for time, article in articles.items():
        if (alone or article.select_one("h1")) and time.closest("article") == article:
            yield time.attr("datetime") or time.text


def _iso_8601(stated: str) -> str | None:
    stated = stated.strip()
    with suppress(ValueError):
        return date.fromisoformat(stated).isoformat()
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return read(stated).isoformat()
    with suppress(ValueError):
        if day := _DAY.match(stated):
            return date(*map(int, day.groups())).isoformat()
    return None
