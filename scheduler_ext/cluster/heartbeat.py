"""A worker's heartbeat with the shared store, and how many hosts it should hold, given the others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.store.cluster import ANY_NUMBER, Cluster, Membership, Worker, WorkerStatus


@dataclass
class Heartbeat:
    cluster: Cluster
    committer: Committer
    status: WorkerStatus
    held: Mapping[str, list[str]]  # the worker's hosts by region, with those it would miss least first
    permits: dict[str, tuple[int, int]]
    limiters_left: list[str]
    takes_hosts: bool
    # What comes of it.
    membership: Membership = field(init=False)
    surplus: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)
    crawl_state: dict[str, Any] = field(default_factory=dict)

    def open(self, result: CommitResult) -> None:
        self.membership = self.cluster.heartbeat(self.status, self.permits, self.limiters_left)
        result.hosts |= self.membership.changed
        self.cluster.rooms = []
        for regions, allowed in allotments(self.membership, self.held):
            held = [name for region in regions for name in self.held.get(region, ())]
            room = allowed * self.takes_hosts - len(held)
            self.surplus += held[: max(-room, 0)]
            self.cluster.rooms.append((regions, max(room, 0)))

    def close(self) -> None:
        self.lost, self.crawl_state = set(self.cluster.lost), self.cluster.changed_crawl_state()
        self.committer.take_crawl_state(self.crawl_state)


class Allotment(NamedTuple):
    regions: list[str]
    hosts: int


def allotments(membership: Membership, regions_held: Iterable[str]) -> list[Allotment]:
    """Its own region's hosts come first. All workers share those of no region, or of one without a worker."""
    mine = membership.me.status.region
    staffed = {worker.status.region for worker in (membership.me, *membership.others)} - {""}
    known = {"", *membership.ready, *regions_held}
    colleagues = [worker for worker in membership.others if worker.status.region == mine]
    return [
        *([_equal_part(membership, [mine], colleagues)] if mine else []),
        _equal_part(membership, sorted(known - staffed), membership.others),
        Allotment(sorted(staffed - {mine}), 0),
    ]


def _equal_part(membership: Membership, regions: list[str], others: list[Worker]) -> Allotment:
    """An equal part, among those who could use more. A worker that has its hands full keeps what it has."""
    rivals = [worker for worker in others if worker.status.wants_hosts]
    if not rivals:
        return Allotment(regions, ANY_NUMBER)
    counts = (membership.ready, membership.me.hosts, *(rival.hosts for rival in rivals))
    total = sum(count.get(region, 0) for count in counts for region in regions)
    return Allotment(regions, ceil(total / (1 + len(rivals))))
