"""The store's side of renewing the frontier's heads."""

from dataclasses import dataclass

from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, HostNote, HostQueue


@dataclass(frozen=True, slots=True)
class Wants:
    now: float
    notes: list[HostNote]  # to commit before `supply` is called
    released: list[str]
    sizes: dict[str, int]  # for each leased host, how long a new head should be
    low: set[str]  # the hosts that need one even if their queue did not change
    new_hosts: int
    new_size: int
    above: tuple[int, float] | None  # what a new host has to beat


@dataclass(frozen=True, slots=True)
class Supply:
    leased: list[HostQueue]
    heads: dict[str, tuple[int, list[Entry]]]
    more_hosts: bool
    next_resume: float | None  # only looked up when no host is held


def supply(store: Store, wants: Wants, changed: set[str]) -> Supply:
    store.release(wants.released)
    leased = store.lease(wants.new_hosts, wants.now, wants.above)
    sizes = {host: wants.sizes[host] for host in wants.low | (changed & wants.sizes.keys())}
    sizes.update({queue.name: wants.new_size for queue in leased})
    return Supply(
        leased,
        store.heads(sizes),
        more_hosts=len(leased) == wants.new_hosts or wants.above is not None,
        next_resume=None if wants.sizes or leased else store.next_resume(),
    )
