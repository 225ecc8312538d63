"""The `forager` spider's item."""

from typing import Literal, TypedDict

Change = Literal["new", "changed", "gone"]
PageType = Literal["content", "listing"]
# The fields that are null where a page does not say, and once it is gone.
DESCRIBING_FIELDS = ("language", "published", "headline", "description", "author", "modified", "page_type")
BULKY_FIELDS = ("markdown", "diff", "links", "data", "html")  # in an item only under FORAGER_FIELDS


class PageLink(TypedDict):
    url: str
    text: str
    in_content: bool


class Hop(TypedDict):
    url: str  # the address that was left
    kind: str
    permanent: bool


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
    headline: str | None
    description: str | None
    author: str | None
    modified: str | None
    page_type: PageType | None
    rendered: bool
    reason: str | None  # why it is gone, as a code
