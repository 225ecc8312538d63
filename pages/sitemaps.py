"""Reading sitemaps and feeds: which URLs they list, and when they say that each last changed."""

import re
import zlib
from calendar import timegm
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from enum import StrEnum
from gzip import GzipFile
from io import BytesIO
from itertools import islice
from typing import NamedTuple

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages import loose_xml
from scrapy_forager.pages.media import GZIP, ROOT, UnreadableError, is_url_list, root_of
from scrapy_forager.pages.urls import resolve

MOST_URLS = 50_000  # by the sitemap protocol

_LARGEST_FEED = 2 * 2**20  # its newest entries come first
_SITEMAP_LINE = re.compile(rb"\s*sitemap:(.*?)(?: #|$)", re.IGNORECASE)
_NOT_XML = Reason(Code.BAD_SITEMAP_OR_FEED, "it is not well-formed XML")


class Kind(StrEnum):
    SITEMAP = "sitemap"
    INDEX = "sitemap-index"
    FEED = "feed"


_KINDS = {"urlset": Kind.SITEMAP, "sitemapindex": Kind.INDEX} | dict.fromkeys(
    ("rss", "feed", "RDF"), Kind.FEED
)


class Listing(NamedTuple):
    kind: Kind
    dates: dict[str, float | None]  # by URL
    unusable: int  # addresses that are not http(s)
    cut: bool  # whether it goes on beyond the limits


class _Row(NamedTuple):
    href: str
    when: float | None = None
    alternates: Iterable[str] = ()  # the page in other languages


def sitemaps_in(robots: bytes, url: str) -> list[str]:
    lines = map(_SITEMAP_LINE.match, robots.removeprefix(b"\xef\xbb\xbf").splitlines())
    hrefs = (line[1].strip().decode(errors="replace") for line in lines if line)
    return list(filter(None, (resolve(href, url) for href in hrefs if href and "\ufffd" not in href)))


def read_listing(body: bytes, url: str, largest: int) -> Listing | None:
    """None if it is another kind of file. `largest` limits what it may unpack to."""
    if body.startswith(GZIP):
        body = _gunzip(body, largest)
    kind = _KINDS.get(root_of(body))
    if kind is None:
        lines = body.decode("utf-8-sig", errors="replace").split() if is_url_list(body) else None
        return _listing(Kind.SITEMAP, map(_Row, lines), url) if lines else None
    if kind is Kind.FEED:
        listing = _listing(kind, _feed_entries(_from_root(body[:_LARGEST_FEED]), url), url)
        return listing._replace(cut=len(body) > _LARGEST_FEED)
    try:
        return _listing(kind, _sitemap_entries(_from_root(body)), url)
    except (SyntaxError, ValueError):
        raise UnreadableError(_NOT_XML) from None


def _gunzip(body: bytes, largest: int) -> bytes:
    """As much as there is, of a file that is cut short or has a wrong checksum."""
    file, unpacked = GzipFile(fileobj=BytesIO(body)), BytesIO()
    try:
        while unpacked.write(file.read1(2**16)):
            if unpacked.tell() > largest:
                raise UnreadableError(Reason(Code.TOO_LARGE, f"it unpacks to more than {largest:,} bytes"))
    except (OSError, EOFError, zlib.error) as error:
        if isinstance(error, zlib.error) or not unpacked.tell():
            raise UnreadableError(Reason(Code.BAD_SITEMAP_OR_FEED, "it is not a whole gzip file")) from None
    return unpacked.getvalue()


def _from_root(body: bytes) -> bytes:
    """Entities can be declared only before the root element, and no parser is given that part."""
    text = loose_xml.decode(body)
    if not (root := ROOT.match(text)):
        raise UnreadableError(_NOT_XML)
    if "<!ENTITY" in root["prolog"] and "<!DOCTYPE" in root["prolog"]:
        raise UnreadableError(
            Reason(Code.BAD_SITEMAP_OR_FEED, "it declares XML entities, which could expand without end")
        )
    return loose_xml.mend(text[root.end("prolog") :])


def _listing(kind: Kind, rows: Iterable[_Row], base: str) -> Listing:
    dates: dict[str, float | None] = {}
    unusable, rows, alternates = 0, iter(rows), set[str]()
    for row in islice(rows, MOST_URLS):
        if row.href and (url := resolve(row.href, base)):
            dates[url] = row.when
        else:
            unusable += 1
        for href in row.alternates:
            # Each translation names all the others.
            if href not in alternates and (url := resolve(href, base)):
                alternates.add(href)
                dates.setdefault(url, None)
    return Listing(kind, dates, unusable, cut=next(rows, None) is not None)


def _sitemap_entries(body: bytes) -> Iterator[_Row]:
    from lxml.etree import iterparse  # slow to import, and a parsing process seldom needs it

    options = {"recover": True, "remove_comments": True, "remove_pis": True, "resolve_entities": False}
    for _, entry in iterparse(BytesIO(body), **options):
        if entry.tag.rpartition("}")[2] not in ("url", "sitemap"):
            continue
        texts = {part.tag.rpartition("}")[2]: (part.text or "").strip() for part in entry.iterchildren("*")}
        if "loc" in texts:
            alternates = [href for link in entry.iterchildren("{*}link") if (href := link.get("href"))]
            yield _Row(texts["loc"], _time(texts.get("lastmod", "")), alternates)
        entry.clear()
        while entry.getprevious() is not None:  # the whole tree would take many times the file's size
            del entry.getparent()[0]


def _feed_entries(body: bytes, url: str) -> Iterator[_Row]:
    import feedparser  # slow to import, and most commands never need it

    # Given anything but a stream, feedparser would take it for a file's name or a URL to fetch.
    try:
        feed = feedparser.parse(
            BytesIO(body),
            response_headers={"content-location": url, "content-type": "application/xml"},
            resolve_relative_uris=False,
            sanitize_html=False,
        )
    except Exception as error:  # its lenient parser fails in many ways
        raise UnreadableError(
            Reason(Code.BAD_SITEMAP_OR_FEED, f"it cannot be read as a feed ({type(error).__name__})")
        ) from None
    for entry in map(dict, feed.entries):
        stated = entry.get("updated_parsed") or entry.get("published_parsed")
        yield _Row(entry.get("link", ""), timegm(stated) if stated and stated.tm_year > 0 else None)


def _time(stated: str) -> float | None:
    """A day without a time stands for its end, since the page may have changed until then."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(stated), time.max, UTC).timestamp()
    with suppress(ValueError):
        moment = datetime.fromisoformat(stated)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
