"""A page as programs get it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from scrapy_forager.collection.rows import Row
from scrapy_forager.model.items import Change, Hop, PageLink, PageType
from scrapy_forager.store.format import EXTRA


@dataclass(frozen=True, eq=False, kw_only=True)
class Page(Row):
    """The fields of the `forager` spider's item, and those that a subclass has added."""

    url: str
    status: int | None = None
    fetched_at: str | None = None
    depth: int | None = None
    title: str = ""
    text: str = field(default="", repr=False)
    language: str | None = None
    published: str | None = None
    change: Change | None = None
    redirects: Sequence[Hop] = field(default_factory=list)
    headline: str | None = None
    description: str | None = None
    author: str | None = None
    modified: str | None = None
    page_type: PageType | None = None
    rendered: bool = False
    reason: str | None = None
    markdown: str = field(default="", repr=False)
    links: Sequence[PageLink] = field(default_factory=list, repr=False)
    diff: str | None = field(default=None, repr=False)
    # These two are stored only under FORAGER_FIELDS.
    data: Mapping[str, Any] | None = field(default=None, repr=False)
    html: str | None = field(default=None, repr=False)
    extra: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, stored: Mapping[str, Any], **given: Any) -> Self:
        """From a document's fields. One of an earlier release lacks some, and gives its text for Markdown."""
        known = {name: value for name, value in stored.items() if name in FIELDS}
        return cls(**{"markdown": stored["text"], **known, **given}, extra=stored.get(EXTRA, {}))

    def __iter__(self) -> Iterator[str]:
        return iter((*FIELDS, *self.extra))

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in FIELDS else self.extra[name]

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["extra"][name]
        except KeyError:
            raise AttributeError(f"A page has no field {name!r}.") from None


FIELDS = tuple(name for name in Page.__dataclass_fields__ if name != "extra")
