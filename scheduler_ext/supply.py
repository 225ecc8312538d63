"""The store's side of renewing the frontier's heads."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, HostNote, HostQueue

# Takes out of some heads what is not to go out now, and gives the hosts whose queues it has changed.
Sifter = Callable[[Mapping[str, list[Entry]], Collection[int]], set[str]]

_SIFTINGS = 4


@dataclass(frozen=True, slots=True)
class Wants:
    now: float
    notes: list[HostNote]  # to commit before `supply` is called
    released: list[str]
    sizes: dict[str, int]  # for each leased host, how long a new head should be
    low: set[str]  # the hosts that need one even if their queue did not change
    busy: set[int]  # the entries that have been handed out
    new_hosts: int
    new_size: int
    above: tuple[int, float] | None  # what a new host has to beat


@dataclass(frozen=True, slots=True)
class Supply:
    leased: list[HostQueue]
    heads: dict[str, tuple[int, list[Entry]]]
    more_hosts: bool
    next_resume: float | None  # only looked up when no host is held


def supply(store: Store, wants: Wants, changed: set[str], sift: Sifter | None = None) -> Supply:
    store.release(wants.released)
    leased = store.lease(wants.new_hosts, wants.now, wants.above)
    sizes = {host: wants.sizes[host] for host in wants.low | (changed & wants.sizes.keys())}
    sizes.update({queue.name: wants.new_size for queue in leased})
    return Supply(
        leased,
        _sifted_heads(store, sizes, wants.busy, sift) if sift else store.heads(sizes),
        more_hosts=len(leased) == wants.new_hosts or wants.above is not None,
        next_resume=None if wants.sizes or leased else store.next_resume(),
    )


def _sifted_heads(
    store: Store, sizes: dict[str, int], busy: set[int], sift: Sifter
) -> dict[str, tuple[int, list[Entry]]]:
    heads: dict[str, tuple[int, list[Entry]]] = {}
    for attempt in range(_SIFTINGS):
        read = store.heads({host: min(size * 4**attempt, max(size, 500)) for host, size in sizes.items()})
        lengths = {host: len(head) for host, (_, head) in read.items()}
        changed = sift({host: head for host, (_, head) in read.items()}, busy)
        for host, (waiting, head) in read.items():
            # What is held back waits for the head's visits, so there is no use in asking for more.
            holds_back = host not in changed and len(head) < lengths[host]
            heads[host] = len(head) if holds_back else waiting, head[: sizes[host]]
        sizes = {host: sizes[host] for host in changed if len(heads[host][1]) < sizes[host]}
        if not sizes:
            break
    return heads
