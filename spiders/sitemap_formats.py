"""Reading sitemaps and feeds: which URLs they list, and when they say that each last changed."""

import re
import zlib
from calendar import timegm
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from enum import StrEnum
from io import BytesIO
from itertools import islice
from typing import NamedTuple

from scrapy.utils.gz import gunzip
from scrapy.utils.sitemap import Sitemap, sitemap_urls_from_robots

from scrapy_forager.pages.urls import resolve

# The limits of the sitemap protocol.
MOST_URLS = 50_000
LARGEST = 50 * 2**20

_LARGEST_FEED = 2 * 2**20  # its newest entries come first
_GZIP = b"\x1f\x8b\x08"
_HEAD = 8192
_ROOT = re.compile(
    rb"[^<]{0,200}+(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>\s*)*+<(?:\w+:)?(\w+)",
    re.DOTALL,
)


class Kind(StrEnum):
    SITEMAP = "sitemap"
    INDEX = "sitemap-index"
    FEED = "feed"


_KINDS = {b"urlset": Kind.SITEMAP, b"sitemapindex": Kind.INDEX} | dict.fromkeys(
    (b"rss", b"feed", b"RDF"), Kind.FEED
)


class Listing(NamedTuple):
    kind: Kind
    dates: dict[str, float | None]  # by URL
    unusable: int  # addresses that are not http(s)
    cut: bool  # whether it goes on beyond the limits


class UnreadableError(Exception):
    """Its text is a reason for the store."""


def sitemaps_in(robots: bytes, url: str) -> list[str]:
    lines = b"\n".join(line.partition(b" #")[0] for line in robots.removeprefix(b"\xef\xbb\xbf").splitlines())
    return list(filter(None, (resolve(href, url) for href in sitemap_urls_from_robots(lines) if href)))


def may_be_listing(body: bytes, *, expected: bool) -> bool:
    """Servers give these files any type, so only the start of the body tells. It takes no time."""
    return body.startswith(_GZIP) or _kind_of(body) is not None or (expected and _is_url_list(body))


def read_listing(body: bytes, url: str, largest: int) -> Listing | None:
    """None if it is another kind of file. `largest` limits what it may unpack to."""
    if body.startswith(_GZIP):
        try:
            body = gunzip(body, max_size=largest)
        except ValueError:
            raise UnreadableError(f"too-large: it unpacks to more than {largest:,} bytes") from None
        except (OSError, EOFError, zlib.error):
            raise UnreadableError("bad-sitemap-or-feed: it is not a whole gzip file") from None
    kind = _kind_of(body)
    if kind is None:
        lines = body.decode("utf-8-sig", errors="replace").split() if _is_url_list(body) else None
        return _listing(Kind.SITEMAP, ((line, None) for line in lines), url) if lines else None
    if b"<!ENTITY" in body.replace(b"\0", b""):
        raise UnreadableError("bad-sitemap-or-feed: it declares XML entities, which could expand without end")
    if b"\0" not in body[:_HEAD]:
        body = body[body.index(b"<") :]  # templates leave blank lines before the declaration
    if kind is Kind.FEED:
        listing = _listing(kind, _feed_entries(body[:_LARGEST_FEED], url), url)
        return listing._replace(cut=len(body) > _LARGEST_FEED)
    try:
        return _listing(kind, ((row["loc"], _time(row.get("lastmod", ""))) for row in Sitemap(body)), url)
    except (SyntaxError, StopIteration, ValueError):
        raise UnreadableError("bad-sitemap-or-feed: it is not well-formed XML") from None


def _kind_of(body: bytes) -> Kind | None:
    root = _ROOT.match(body[:_HEAD].replace(b"\0", b""))
    return _KINDS.get(root[1]) if root else None


def _is_url_list(body: bytes) -> bool:
    return body[:200].lstrip(b"\xef\xbb\xbf \r\n").startswith((b"http://", b"https://"))


def _listing(kind: Kind, rows: Iterable[tuple[str, float | None]], base: str) -> Listing:
    dates, unusable, rows = {}, 0, iter(rows)
    for href, when in islice(rows, MOST_URLS):
        if href and (url := resolve(href, base)):
            dates[url] = when
        else:
            unusable += 1
    return Listing(kind, dates, unusable, cut=next(rows, None) is not None)


def _feed_entries(body: bytes, url: str) -> Iterator[tuple[str, float | None]]:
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
            f"bad-sitemap-or-feed: it cannot be read as a feed ({type(error).__name__})"
        ) from None
    for entry in map(dict, feed.entries):
        stated = entry.get("updated_parsed") or entry.get("published_parsed")
        yield entry.get("link", ""), timegm(stated) if stated and stated.tm_year > 0 else None


def _time(stated: str) -> float | None:
    """A day without a time stands for its end, since the page may have changed until then."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(stated), time.max, UTC).timestamp()
    with suppress(ValueError):
        moment = datetime.fromisoformat(stated)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
