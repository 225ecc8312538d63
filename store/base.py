"""The contract between a crawl and its store.

A store belongs to one spider and holds no policy. Every call blocks, takes or gives a batch, and
raises ForagerError when the store fails. A crawl makes all its calls from one thread. A damaged
record is named in the log and passed over. An iterator holds nothing in the store while its reader waits.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import (
    Batch,
    Document,
    HostQueue,
    LogEntry,
    Message,
    PageLinks,
    State,
    UrlRecord,
    Versions,
)
from scrapy_forager.store.cluster import Cluster
from scrapy_forager.store.format import BARE_LINKS, SPEC

_T = TypeVar("_T")

PORTION = 2_000  # records in one call, which then keeps nobody else waiting for long

# From the best score among a host's waiting URLs, and their number, to the host's own score.
HostRater = Callable[[float, int], float]


def best_alone(best: float, waiting: int) -> float:
    return best


def batched(values: Iterable[_T], size: int) -> Iterator[list[_T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(values)
    return iter(lambda: list(islice(rest, size)), [])


class Nodes(NamedTuple):
    """A stretch of the link graph's nodes, in the order of their keys."""

    keys: NDArray[np.int64]
    hosts: list[str]
    ranks: NDArray[np.float32]
    waiting: NDArray[np.bool_]
    moved: NDArray[np.int64]  # pairs: the key of a redirect or a duplicate, and that of its target


class Edges(NamedTuple):
    """The links of a stretch of pages: `counts[i]` of `targets`, in turn, are those of `sources[i]`."""

    sources: NDArray[np.int64]
    counts: NDArray[np.int64]
    targets: NDArray[np.int64]


class Store(ABC):
    cluster: Cluster | None = None  # where several workers can share it
    is_outdated = False  # whether it has yet to be migrated, as only one that is opened for reading may

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def commit(self, batch: Batch, rate_host: HostRater = best_alone) -> None:
        """Apply a batch atomically, and rate anew the hosts of its records.

        A record that the store has must have been read from it, and is committed once for each reading.
        """

    @abstractmethod
    def start_afresh(self) -> None:
        """Every record becomes unknown, with its rank kept. Documents and links go."""

    @abstractmethod
    def purge(self, keys: Collection[int]) -> None:
        """Take what was ever deleted of these pages out of the store's very files. It may take long."""

    def empty_log(self) -> None:  # noqa: B027
        """Finish a purge, where a log holds on to what was deleted. Any opened store can do this."""

    @abstractmethod
    def crawl_state(self) -> dict[str, Any]:
        """The crawl's few loose values, such as its seeds and how its last run ended."""

    @abstractmethod
    def site_state(self, names: Collection[str]) -> dict[str, Any]:
        """What has been learned about sites. A name is a kind, a space, and what it is about."""

    @abstractmethod
    def site_state_from(self, start: str) -> Iterator[tuple[str, Any]]:
        """The site state whose names start so."""

    def all_site_state(self, kind: str) -> Iterator[tuple[str, Any]]:
        """All site state of one kind, each with what it is about."""
        return ((name.partition(" ")[2], value) for name, value in self.site_state_from(f"{kind} "))

    # Messages from commands to the crawl

    @abstractmethod
    def send(self, messages: Sequence[Message]) -> None:
        """Add to the inbox. A store that was opened for reading can do this too."""

    @abstractmethod
    def inbox(self, after: int, limit: int) -> list[tuple[int, Message]]:
        """The oldest messages that have not been delivered, with their numbers, which start at 1.

        Of several workers, one gets them.
        """

    # The frontier

    @abstractmethod
    def lease(self, limit: int, now: float, above: tuple[int, float] | None = None) -> list[HostQueue]:
        """Take the best hosts that have URLs waiting, are not leased and are not resting.

        With `above`, take only those that beat that priority and score.
        """

    @abstractmethod
    def release(self, hosts: Collection[str]) -> None: ...

    @abstractmethod
    def wake_hosts(self) -> None:
        """End every host's rest."""

    @abstractmethod
    def heads(self, limits: Mapping[str, int]) -> dict[str, tuple[int, list[UrlRecord]]]:
        """For each host, how many records wait, and the best of them. They go on waiting.

        The limit holds for first visits and for returns apart. The first visits come first.
        """

    @abstractmethod
    def next_resume(self) -> float | None:
        """When the first host that has URLs waiting and is not leased can be; None if there is none."""

    @abstractmethod
    def due(self, now: float, limit: int) -> list[UrlRecord]:
        """Records that are due again and not yet waiting."""

    # Looking up

    @abstractmethod
    def records(self, keys: Collection[int]) -> dict[int, UrlRecord]: ...

    def each_of(self, keys: Iterable[int]) -> Iterator[UrlRecord]:
        """The records of any number of keys."""
        return (record for portion in batched(keys, PORTION) for record in self.records(portion).values())

    @abstractmethod
    def record_for_url(self, url_key: int) -> UrlRecord | None: ...

    @abstractmethod
    def copies_of(self, keys: Collection[int]) -> list[UrlRecord]:
        """The duplicates whose target is one of these."""

    @abstractmethod
    def scan(
        self, states: Collection[State], after: int | None, limit: int, codes: Collection[Code] = ()
    ) -> list[UrlRecord]:
        """Records in these states, in the order of their keys. With `codes`, only those of such reasons."""

    def portions(
        self, *states: State, after: int | None = None, codes: Collection[Code] = ()
    ) -> Iterator[list[UrlRecord]]:
        """All that `scan` gives, so many at a time that each portion can be one commit."""
        while records := self.scan(states, after, PORTION, codes):
            after = records[-1].key
            yield records

    def each(self, *states: State, codes: Collection[Code] = ()) -> Iterator[UrlRecord]:
        return chain.from_iterable(self.portions(*states, codes=codes))

    @abstractmethod
    def links(self, keys: Collection[int]) -> dict[int, list[int]]: ...

    @abstractmethod
    def page_links(self, keys: Collection[int]) -> dict[int, PageLinks]:
        """Another spider's pages have only `links`, and so have those that format 1 stored."""

    @abstractmethod
    def referrers(self, key: int) -> list[int]:
        """The pages whose `page_links` or `links` have this key, in order. It searches those of all pages."""

    def _link_tables(self) -> tuple[str, ...]:
        """Where `page_links` has every page's, `links` need not be searched."""
        crawl_state = self.crawl_state()
        has_all = SPEC in crawl_state and not (self.is_outdated or crawl_state.get(BARE_LINKS))
        return ("page_links",) if has_all else ("page_links", "links")

    @abstractmethod
    def documents(self, keys: Collection[int]) -> dict[int, Document]: ...

    @abstractmethod
    def sharing(self, bands: Collection[int], limit: int) -> list[list[int]]:
        """For each band, the keys of up to `limit` documents that have it."""

    # The change log, and earlier versions

    @abstractmethod
    def changes(self, beyond: int | None, limit: int, *, backwards: bool = False) -> list[LogEntry]:
        """The entries that follow the `at` of `beyond`, or that precede it, the nearest first."""

    def change_log(self, beyond: int | None = None, *, backwards: bool = False) -> Iterator[LogEntry]:
        while entries := self.changes(beyond, PORTION, backwards=backwards):
            beyond = entries[-1].at
            yield from entries

    def latest_changes(self, change: str, before: int | None, limit: int) -> list[LogEntry]:
        """The entries of one kind, the newest first."""
        return list(
            islice((one for one in self.change_log(before, backwards=True) if one.change == change), limit)
        )

    @abstractmethod
    def changes_of(self, keys: Collection[int]) -> list[LogEntry]:
        """The entries of some pages. Each page's come in their order."""

    @abstractmethod
    def await_commit(self) -> None:
        """Return once every entry whose `at` has passed can be read."""

    @abstractmethod
    def versions(self, keys: Collection[int]) -> dict[int, Versions]: ...

    # The graph, without unknown records and links that were never followed

    @abstractmethod
    def nodes(self, after: int | None, limit: int) -> Nodes: ...

    @abstractmethod
    def edges(self, after: int | None, limit: int, *, of_page_links: bool = False) -> Edges: ...

    def all_edges(self, limit: int, *, of_page_links: bool = False) -> Iterator[Edges]:
        after = None
        while len((edges := self.edges(after, limit, of_page_links=of_page_links)).sources):
            after = int(edges.sources[-1])
            yield edges

    # Reporting

    @abstractmethod
    def all_documents(self) -> Iterator[Document]: ...

    @abstractmethod
    def counts(self) -> dict[str, dict[State, int]]:
        """Records by host and state."""

    @abstractmethod
    def hosts(self) -> list[HostQueue]: ...

    @abstractmethod
    def in_use(self) -> bool:
        """Whether a crawl is running on the store."""
