"""The store's side of renewing the frontier's heads."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from math import inf

from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, HostNote, HostQueue

# Takes out of some heads what is not to go out now, and gives the hosts whose queues it has changed.
Sifter = Callable[[Mapping[str, list[Entry]], Collection[int]], set[str]]
Head = tuple[int, list[Entry]]  # how many of a host's entries wait, and the next of them

_SIFTINGS = 4


@dataclass(frozen=True, slots=True)
class Wants:
    now: float
    notes: list[HostNote]  # to commit before `supply` is called
    released: list[str]
    sizes: dict[str, int]  # for each leased host, how long a new head should be
    low: set[str]  # the hosts that need one even if their queue did not change
    busy: set[int]  # the entries that have been handed out
    returned: set[str]  # the hosts whose latest was a return to a page
    new_hosts: int
    new_size: int
    above: tuple[int, float] | None  # what a new host has to beat


@dataclass(frozen=True, slots=True)
class Supply:
    leased: list[HostQueue]
    heads: dict[str, Head]
    more_hosts: bool
    next_resume: float | None  # only looked up when no host is held


def supply(store: Store, wants: Wants, changed: set[str], sift: Sifter | None = None) -> Supply:
    store.release(wants.released)
    leased = store.lease(wants.new_hosts, wants.now, wants.above)
    sizes = {host: wants.sizes[host] for host in wants.low | (changed & wants.sizes.keys())}
    sizes.update({queue.name: wants.new_size for queue in leased})
    return Supply(
        leased,
        _heads(store, sizes, wants, sift),
        more_hosts=len(leased) == wants.new_hosts or wants.above is not None,
        next_resume=None if wants.sizes or leased else store.next_resume(),
    )


def _heads(store: Store, sizes: dict[str, int], wants: Wants, sift: Sifter | None) -> dict[str, Head]:
    heads: dict[str, Head] = {}
    for _ in range(_SIFTINGS):
        read = {
            host: (waiting, _in_turns(head, sizes[host], wants.busy, return_first=host not in wants.returned))
            for host, (waiting, head) in store.heads(sizes).items()
        }
        lengths = {host: len(head) for host, (_, head) in read.items()}
        changed = sift({host: head for host, (_, head) in read.items()}, wants.busy) if sift else set()
        for host, (waiting, head) in read.items():
            # What is held back waits for the head's visits, so there is no use in asking for more.
            holds_back = host not in changed and len(head) < lengths[host]
            heads[host] = len(head) if holds_back else waiting, head
        emptied = (host for host in changed if all(entry.key in wants.busy for entry in heads[host][1]))
        if not (sizes := {host: max(sizes[host], min(4 * sizes[host], 500)) for host in emptied}):
            break
    return heads


def _in_turns(head: list[Entry], limit: int, busy: set[int], *, return_first: bool) -> list[Entry]:
    """Within a priority, let first visits and returns alternate, so that neither starves."""
    if not head or head[0].is_return == head[-1].is_return:
        return head
    kinds = [
        [entry for entry in head if entry.is_return == kind] for kind in (return_first, not return_first)
    ]
    # Below the end of a list that was cut off, the store may have better.
    floor = max((kind[-1].priority for kind in kinds if len(kind) == limit), default=-inf)
    turns = zip_longest(*([entry for entry in kind if entry.key not in busy] for kind in kinds))
    free = [entry for entry in chain.from_iterable(turns) if entry and entry.priority >= floor]
    return [entry for entry in head if entry.key in busy] + sorted(free, key=lambda entry: -entry.priority)
