"""The `forager` spider's item."""

from typing import Literal, TypedDict

Change = Literal["new", "changed", "gone"]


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
