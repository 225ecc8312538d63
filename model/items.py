"""The `forager` spider's item."""

from datetime import UTC, datetime
from typing import Literal, TypedDict

from scrapy.http import Response

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.document import Page
from scrapy_forager.scheduler_ext.hops import Hop

Change = Literal["new", "changed", "gone"]


class PageItem(TypedDict):
    url: str
    status: int | None
    fetched_at: str
    depth: int
    title: str
    text: str
    language: str | None
    published: str | None
    change: Change
    redirects: list[Hop]


def page_item(
    record: UrlRecord, at: float, change: Change, response: Response | None, page: Page | None
) -> PageItem:
    return PageItem(
        url=record.url,
        status=response.status if response else None,
        fetched_at=datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
        depth=record.depth,
        title=page.title if page else "",
        text=page.text if page else "",
        language=page.language if page else None,
        published=page.published if page else None,
        change=change,
        redirects=response.meta.get("forager_redirects", []) if response else [],
    )
