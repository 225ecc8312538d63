"""What a crawl finds, and what comes of a fetch, on the way to the store."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy_forager.model.records import Document, State, UrlRecord
from scrapy_forager.store.format import NAMED_FOR, RESULT

TOO_DEEP = "too-deep"
NOFOLLOW = "nofollow"
MAY_LIST = "forager_may_list"  # in the meta of a request that may be for a sitemap or a feed
NOTICED = "noticed/"  # starts the stat of a guess that was not acted on


class Outlink(NamedTuple):
    """A URL or a request that was found. It is queued unless it is refused or already known."""

    key: int
    url: str
    host: str
    depth: int = 0
    via: int | None = None
    refusal: str | None = None
    request: str | None = None
    url_key: int | None = None
    priority: int = 0
    seed: bool = False
    again: bool = False  # queue it even if it is known
    sure: bool = False  # no guess may spare its fetch
    metadata: dict[str, Any] | None = None  # to add to its record's, if it is queued
    # Hints for the crawl order, as in `Link`.
    promise: float = 0.0
    detours: int = 0
    shares: float = 0.0
    seed_priority: int = 0


@dataclass(frozen=True, slots=True)
class Verdict:
    """What became of a URL. The reason is a code, then perhaps a colon and particulars."""

    state: State
    reason: str
    target: int | None = None
    similarity: float | None = None
    due: float | None = None
    failures: int = 0
    strikes: int = 0
    not_before: float | None = None  # as the server asked, with Retry-After


class Reading(NamedTuple):
    """What the guesses about junk need to know of a page."""

    lines: list[str]  # its title, and its text outside links
    digest: int
    quality: float
    fault: str | None  # the reason to withhold it
    links: Iterable[str]  # with those that are not followed
    pictures: list[str]  # their addresses, if it has little text


class Claims(NamedTuple):
    """When a sitemap or a feed says that its pages last changed."""

    form: str
    dates: dict[int, float]  # by key
    # The bounds on the time between two visits to its host's pages.
    shortest: float
    longest: float


@dataclass(slots=True, eq=False)
class Visit:
    """One request, from when it is handed out until all that came of it is committed together."""

    record: UrlRecord | None  # None under another scheduler
    at: float = 0.0
    url: str = ""
    source: int = 0  # the same for every visit to one page
    outputs: int = 0  # the items and requests that its callback has yielded
    postponed: bool = False  # its host closed before it was sent, so it goes back to the frontier
    verdict: Verdict | None = None  # None leaves the record as it was
    reading: Reading | None = None
    changed: bool | None = None  # whether a page that was fetched before has changed; None if unknown
    metadata: dict[str, Any] = field(default_factory=dict)  # to add to its record's
    successor: Outlink | None = None  # a redirect's target, or a retry
    outlinks: list[Outlink] = field(default_factory=list)
    links: list[int] | None = None  # the keys that it passes rank to; None keeps those of the last visit
    news: list[int] = field(default_factory=list)  # the keys of links that, if new, are a reason to return
    claims: Claims | None = None
    findings: object = None  # of forms, or of a form's results
    page: object = None  # the item that stands for the page itself
    stored_fields: dict[str, Any] = field(default_factory=dict)  # of that page, where no pipeline alters them
    documents: list[Document] = field(default_factory=list)
    duplicates: list[Verdict] = field(default_factory=list)  # one for each item that was dropped as such
    kept_items: int = 0

    @property
    def is_result(self) -> bool:
        """A form's result pages are alike and often empty. No guess judges them, or learns from them."""
        return bool(self.record and self.record.metadata and f'"{RESULT}":' in self.record.metadata)


def named_for(record: UrlRecord) -> str | None:
    return record.read_metadata().get(NAMED_FOR) if record.metadata and NAMED_FOR in record.metadata else None


def code_of(reason: str) -> str:
    return reason.partition(":")[0]
