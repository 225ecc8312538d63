"""What a store holds. Times are Unix seconds; keys are signed 64-bit numbers."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from scrapy_forager.model.items import Change, PageLink
from scrapy_forager.model.reasons import Code, Reason


class State(StrEnum):
    QUEUED = "queued"
    STORED = "stored"
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    DEAD = "dead"
    BLOCKED = "blocked"
    SKIPPED = "skipped"
    FAILED = "failed"
    UNKNOWN = "unknown"  # never seen, or not in this run


class Trust(IntEnum):
    """How far a URL is open to the guesses that spare a fetch."""

    DOUBTFUL = 0  # only pages with nothing new link to it
    USUAL = 1
    SURE = 2  # asked for by the user or the spider, or chosen to check a guess


NO_REASON = Reason(Code.NONE)
_decoded = lru_cache(maxsize=256)(json.loads)
DEMOTION = 2**42  # off its priority, which puts a URL behind all that a spider can ask for


@dataclass(slots=True)
class Link:
    """What is known of a URL before it is fetched: all that a crawl order can go by."""

    url: str
    host: str
    depth: int = 0  # links from a seed
    number: int = 0  # how many URLs were found before it
    rank: float = 0.0  # partial PageRank
    past_rank: float = 0.0  # its rank at the end of the last run; 0 if it had none
    cash: float = 0.0  # OPIC: each seed starts with 1, and a fetched page splits its cash among its links
    backlinks: int = 0  # fetched pages that link to it
    votes: float = 0.0  # a fetched page splits up to 1 among its links: the more of them are new, the more
    bloat: int = 0  # 0 to 5: how often its domain has doubled beyond what other domains' links vouch for
    shares: float = 0.0  # an outside count of its popularity
    seed_priority: int = 0  # 1 to 10: the highest among the seeds that lead to it; 0 if none has one
    promise: float = 0.0  # 0 to 1: how likely it is to be on the topic
    detours: int = 0  # the fewest off-topic pages in a row that lead to it


@dataclass(slots=True)
class UrlRecord(Link):
    """One URL of the `forager` spider, or one request of another spider."""

    key: int = 0
    url_key: int | None = None  # the key of its URL, where `key` is that of a request
    state: State = State.UNKNOWN
    reason: Reason = NO_REASON
    # A stored page that is due again waits too, so this is no part of the state.
    waiting: bool = False
    trust: int = Trust.USUAL
    priority: int = 0
    score: float = 0.0
    request: str | None = None  # the request, where the URL alone does not make it
    via: int | None = None  # where it was found
    target: int | None = None  # what it redirects to or duplicates
    similarity: float | None = None
    due: float | None = None
    failures: int = 0  # in a row
    strikes: int = 0  # those of the failures that were the page's and not its whole site's
    history: str | None = None  # JSON; left unread except when the record is visited
    metadata: str | None = None  # JSON: what its visits have taught, such as its ETag and its rate of change
    # What a shared store held when this was read, by which it tells whether another worker has changed it.
    as_read: bytes = field(default=b"", compare=False, repr=False)

    @property
    def is_return(self) -> bool:
        """Whether it waits for another visit, and not for its first."""
        return self.state is not State.QUEUED

    def read_metadata(self) -> dict[str, Any]:
        metadata: dict[str, Any] = json.loads(self.metadata or "{}")
        return metadata

    def lookup(self, name: str) -> Any:
        """One value of the metadata, which must not be altered, or None."""
        return _decoded(self.metadata).get(name) if self.metadata else None

    def update_metadata(self, values: Mapping[str, Any]) -> None:
        """Add to the metadata. None deletes."""
        self.metadata = json.dumps(
            {name: v for name, v in (self.read_metadata() | dict(values)).items() if v is not None}
        )

    @property
    def is_demoted(self) -> bool:
        return self.priority < -DEMOTION // 2

    def restore_priority(self) -> None:
        self.priority += DEMOTION * self.is_demoted


@dataclass(slots=True)
class Document:
    """A stored page, or the compared text of another spider's item."""

    key: int
    source: int  # the key of the page that gave it, the same in every visit
    bands: tuple[int, ...]
    fields: dict[str, Any]


class PageLinks(NamedTuple):
    """All links of a page, followed or not, as columns of one length."""

    keys: list[int]
    urls: list[str]
    texts: list[str]
    in_content: list[bool]

    def listed(self) -> list[PageLink]:
        rows = zip(self.urls, self.texts, self.in_content, strict=True)
        return [{"url": url, "text": text, "in_content": inside} for url, text, inside in rows]


NO_LINKS = PageLinks([], [], [], [])


class LogEntry(NamedTuple):
    """A row of the change log."""

    key: int
    url: str
    change: Change
    reason: str | None = None  # the code, if the page is gone
    version: int = 0  # as in the fields of the version that it has brought
    # Microseconds. Unless it is given, the commit gives one that is later than all before it.
    at: int = 0


Versions = list[dict[str, Any]]  # the fields that a page had earlier, the newest first
Message = dict[str, Any]  # its `kind` says what else it has


class HostQueue(NamedTuple):
    name: str
    waiting: int
    metadata: dict[str, Any]  # what was learned about the host, as the pacer noted it


class HostNote(NamedTuple):
    name: str
    resume_at: float  # the host is not leased before then
    metadata: dict[str, Any]


@dataclass(slots=True)
class Batch:
    """Changes that are kept together or not at all."""

    records: list[UrlRecord] = field(default_factory=list)
    # The keys of those records in which only SIGNALS_ROW has changed, and which so cost less to write.
    rescored: Collection[int] = ()
    links: dict[int, list[int]] = field(default_factory=dict)  # replaces each page's links
    page_links: dict[int, PageLinks] = field(default_factory=dict)  # likewise; NO_LINKS deletes
    documents: list[Document] = field(default_factory=list)
    dropped_documents: list[int] = field(default_factory=list)
    changes: list[LogEntry] = field(default_factory=list)  # to add, unless the log has their `at` already
    versions: dict[int, Versions] = field(default_factory=dict)  # replaces each page's; none erases them
    erased: list[int] = field(default_factory=list)  # forgotten pages, of which the committer drops all
    hosts: list[HostNote] = field(default_factory=list)
    crawl_state: dict[str, Any] = field(default_factory=dict)
    tallies: dict[str, int] = field(default_factory=dict)  # to add to the counts in the crawl state
    site_state: dict[str, Any] = field(default_factory=dict)  # None deletes
    delivered: list[int] = field(default_factory=list)  # the numbers of messages to take out of the inbox
