"""The `forager` spider's item, from a parsed page."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, cast

from scrapy_forager.model.items import Change, PageItem, PageLink
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.visits import Fetch, Verdict
from scrapy_forager.pages.parsed import ParsedPage


def item_of(record: UrlRecord, fetch: Fetch, change: Change, page: ParsedPage) -> PageItem:
    fields = {
        "url": record.url,
        "status": fetch.status,
        "fetched_at": datetime.fromtimestamp(fetch.at, UTC).isoformat(timespec="seconds"),
        "depth": record.depth,
        "change": change,
        "redirects": list(fetch.redirects),
        "reason": None,
        **described(page),
    }
    return cast(PageItem, {name: fields[name] for name in PageItem.__annotations__})


def gone_item(record: UrlRecord, fetch: Fetch, verdict: Verdict, bulky: Iterable[str]) -> PageItem:
    nothing = ParsedPage(record.url)
    more = {"reason": verdict.reason.code.value, **bulky_fields(nothing, bulky)}
    return widened(item_of(record, fetch, "gone", nothing), more)


def widened(item: PageItem, more: Mapping[str, Any]) -> PageItem:
    return cast(PageItem, {**item, **more})


def described(page: ParsedPage) -> dict[str, Any]:
    """The fields that the page alone decides."""
    return {
        "title": page.title,
        "text": page.text,
        "language": page.language,
        "published": page.metadata.published,
        "headline": page.metadata.headline,
        "description": page.metadata.description,
        "author": page.metadata.author,
        "modified": page.metadata.modified,
        "page_type": page.page_type,
        "rendered": page.source is not None,
    }


def bulky_fields(page: ParsedPage, names: Iterable[str]) -> dict[str, Any]:
    return {name: _listed_links(page) if name == "links" else getattr(page, name) for name in names}


def _listed_links(page: ParsedPage) -> list[PageLink]:
    return [
        {"url": url, "text": text, "in_content": inside} for (url, text), inside in page.page_links.items()
    ]
