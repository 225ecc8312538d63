"""The store's side of renewing the frontier's heads."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from math import inf

from scrapy_forager.model.records import HostNote, HostQueue, UrlRecord
from scrapy_forager.store.base import Store

# Takes out of some heads what is not to go out now, and gives the hosts whose queues it has changed.
Sifter = Callable[[Mapping[str, list[UrlRecord]], Collection[int]], set[str]]
Head = tuple[int, list[UrlRecord]]  # how many of a host's records wait, and the next of them

_SIFTINGS = 4


@dataclass(frozen=True, slots=True)
class RefillRequest:
    now: float
    notes: list[HostNote]  # to commit before `read_refill` is called
    released: list[str]
    sizes: dict[str, int]  # for each leased host, how long a new head should be
    low: set[str]  # the hosts that need one even if their queue did not change
    busy: set[int]  # the records that have been handed out
    returned: set[str]  # the hosts whose latest was a return to a page
    new_hosts: int
    new_size: int
    above: tuple[int, float] | None  # what a new host has to beat


@dataclass(frozen=True, slots=True)
class Refill:
    leased: list[HostQueue]
    heads: dict[str, Head]
    more_hosts: bool
    next_resume: float | None  # only looked up when no host is held


def read_refill(store: Store, wants: RefillRequest, changed: set[str], sift: Sifter | None = None) -> Refill:
    store.release(wants.released)
    leased = store.lease(wants.new_hosts, wants.now, wants.above)
    sizes = {host: wants.sizes[host] for host in wants.low | (changed & wants.sizes.keys())}
    sizes.update({queue.name: wants.new_size for queue in leased})
    return Refill(
        leased,
        _heads(store, sizes, wants, sift),
        more_hosts=len(leased) == wants.new_hosts or wants.above is not None,
        next_resume=None if wants.sizes or leased else store.next_resume(),
    )


def _heads(store: Store, sizes: dict[str, int], wants: RefillRequest, sift: Sifter | None) -> dict[str, Head]:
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
        emptied = (host for host in changed if all(record.key in wants.busy for record in heads[host][1]))
        if not (sizes := {host: max(sizes[host], min(4 * sizes[host], 500)) for host in emptied}):
            break
    return heads


def _in_turns(head: list[UrlRecord], limit: int, busy: set[int], *, return_first: bool) -> list[UrlRecord]:
    """Within a priority, let first visits and returns alternate, so that neither starves."""
    if not head or head[0].is_return == head[-1].is_return:
        return head
    kinds = [
        [record for record in head if record.is_return == kind] for kind in (return_first, not return_first)
    ]
    # Below the end of a list that was cut off, the store may have better.
    floor = max((kind[-1].priority for kind in kinds if len(kind) == limit), default=-inf)
    turns = zip_longest(*([record for record in kind if record.key not in busy] for kind in kinds))
    free = [record for record in chain.from_iterable(turns) if record and record.priority >= floor]
    free.sort(key=lambda record: -record.priority)
    return [record for record in head if record.key in busy] + free
