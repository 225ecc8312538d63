"""What a crawl finds, and what comes of a fetch, on the way to the store."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from scrapy_forager.model.items import Hop, PageItem
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Document, PageLinks, State, UrlRecord

MAY_LIST = "forager_may_list"  # in the meta of a request that may be for a sitemap or a feed
NOTICED = "noticed/"  # starts the stat of a guess that was not acted on
SECOND_FETCH = "changes/second-fetches"  # the stat of a visit that took one


class Outlink(NamedTuple):
    """A URL or a request that was found. It is queued unless it is refused or already known."""

    key: int
    url: str
    host: str
    depth: int = 0
    via: int | None = None
    refusal: Reason | None = None
    request: str | None = None
    url_key: int | None = None
    priority: int = 0
    seed: bool = False
    again: bool = False  # queue it even if it is known
    sure: bool = False  # no guess may spare its fetch
    metadata: dict[str, Any] | None = None  # to add to its record's, if it is queued
    acts: str | None = None  # how its link shows that it acts, which its record keeps
    # Hints for the crawl order, as in `Link`.
    promise: float = 0.0
    detours: int = 0
    shares: float = 0.0
    seed_priority: int = 0


@dataclass(frozen=True, slots=True)
class Verdict:
    """What became of a URL."""

    state: State
    reason: Reason
    target: int | None = None
    similarity: float | None = None
    due: float | None = None
    failures: int = 0
    strikes: int = 0
    not_before: float | None = None  # as the server asked, with Retry-After
    hop: str | None = None  # the kind of redirect that it answered with, if it did


@dataclass(frozen=True, slots=True)
class Intervals:
    """The bounds, in seconds, on the time between two visits."""

    shortest: float
    longest: float

    def within(self, seconds: float) -> float:
        return min(max(seconds, self.shortest), self.longest)


class Reading(NamedTuple):
    """What the guesses about junk need to know of a page."""

    lines: list[str]  # its title, and its text outside links
    digest: int
    quality: float
    fault: Reason | None  # the reason to withhold it
    links: Iterable[str]  # with those that are not followed
    pictures: list[str]  # their addresses, if it has little text


class Claims(NamedTuple):
    """When a sitemap or a feed says that its pages last changed."""

    form: Code
    dates: dict[int, float]  # by key
    intervals: Intervals  # for its host's pages


@dataclass(frozen=True, slots=True)
class Fetch:
    """How a download went, and what the store had to say of it beforehand."""

    at: float
    verdict: Verdict  # by its status, or by the middleware that refused it
    status: int | None = None
    redirects: Sequence[Hop] = ()
    directives: Collection[str] = ()  # to robots, from its headers and its tags
    validators: Mapping[str, Any] = field(default_factory=dict)
    leads_to: str | None = None  # the target of a redirect that is not followed, but may be a real page
    known_links: Collection[int] = ()  # those of its last visit
    reported: Mapping[str, Any] = field(default_factory=dict)  # how and when the stored page last was an item
    extra: Mapping[str, Any] = field(default_factory=dict)  # the fields that a subclass gives the page
    is_twice: bool = False  # whether a second fetch was asked for
    unseen_records: Collection[int] = ()  # the marks of what no other result page of its host has shown


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What is to come of a fetch."""

    verdict: Verdict | None = None  # None leaves the record as it was
    item: PageItem | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)  # of the page to store, if its item is kept
    bands: tuple[int, ...] | None = None  # of its text, where they are known
    rewritten: Document | None = None  # an unchanged page as it now is, to store without an item
    displaces: tuple[int, float] | None = None  # the key and similarity of a page whose place it takes
    changed: bool | None = None  # whether a page that was fetched before has changed; None if unknown
    metadata: Mapping[str, Any] = field(default_factory=dict)  # to add to its record's
    outlinks: Sequence[Outlink] = ()
    links: list[int] | None = None  # the keys that it passes rank to; None keeps those of the last visit
    page_links: PageLinks | None = None  # likewise
    news: Sequence[int] = ()  # the keys of links that, if new, are a reason to return
    feeds: Sequence[Outlink] = ()
    reading: Reading | None = None
    claims: Claims | None = None
    findings: object = None  # of forms, or of a form's results
    stats: Sequence[str] = ()  # to count when it is committed

    def skipped(self, reason: Reason) -> Self:
        assert self.verdict
        return replace(self, verdict=replace(self.verdict, state=State.SKIPPED, reason=reason))


@dataclass(frozen=True, eq=False)
class Visit(Decision):
    """All that came of one request, which is committed together."""

    record: UrlRecord | None  # as it was handed out; None under another scheduler
    at: float = 0.0
    successor: Outlink | None = None  # a redirect's target, or a retry
    documents: Sequence[Document] = ()
    duplicates: Sequence[Verdict] = ()  # on those of its items that were dropped as such
    moved_from: int | None = None  # the key of the stored page that has proved to redirect here
