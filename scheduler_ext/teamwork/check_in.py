"""A worker's check-in with the shared store, and how many hosts it should hold by the roll that it gets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

from scrapy_forager.scheduler_ext.recording.ledger import Ledger
from scrapy_forager.scheduler_ext.recording.posting import Receipt
from scrapy_forager.store.crew import ANY_NUMBER, Card, Crew, Roll, Worker


@dataclass
class CheckIn:
    crew: Crew
    ledger: Ledger
    card: Card
    held: Mapping[str, list[str]]  # the worker's hosts by region, with those it would miss least first
    seats: dict[str, tuple[int, int]]
    lanes_left: list[str]
    takes_hosts: bool
    # What comes of it.
    roll: Roll = field(init=False)
    surplus: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)
    facts: dict[str, Any] = field(default_factory=dict)

    def open(self, receipt: Receipt) -> None:
        self.roll = self.crew.check_in(self.card, self.seats, self.lanes_left)
        receipt.hosts |= self.roll.changed
        self.crew.rooms = []
        for regions, allowed in allotments(self.roll, self.held):
            held = [name for region in regions for name in self.held.get(region, ())]
            room = allowed * self.takes_hosts - len(held)
            self.surplus += held[: max(-room, 0)]
            self.crew.rooms.append((regions, max(room, 0)))

    def close(self) -> None:
        self.lost, self.facts = set(self.crew.lost), self.crew.changed_facts()
        self.ledger.take_facts(self.facts)


class Allotment(NamedTuple):
    regions: list[str]
    hosts: int


def allotments(roll: Roll, regions_held: Iterable[str]) -> list[Allotment]:
    """Its own region's hosts come first. All workers share those of no region, or of one without a worker."""
    mine = roll.me.card.region
    staffed = {worker.card.region for worker in (roll.me, *roll.others)} - {""}
    known = {"", *roll.ready, *regions_held}
    colleagues = [worker for worker in roll.others if worker.card.region == mine]
    return [
        *([_equal_part(roll, [mine], colleagues)] if mine else []),
        _equal_part(roll, sorted(known - staffed), roll.others),
        Allotment(sorted(staffed - {mine}), 0),
    ]


def _equal_part(roll: Roll, regions: list[str], others: list[Worker]) -> Allotment:
    """An equal part, among those who could use more. A worker that has its hands full keeps what it has."""
    rivals = [worker for worker in others if worker.card.wants_hosts]
    if not rivals:
        return Allotment(regions, ANY_NUMBER)
    counts = (roll.ready, roll.me.hosts, *(rival.hosts for rival in rivals))
    total = sum(count.get(region, 0) for count in counts for region in regions)
    return Allotment(regions, ceil(total / (1 + len(rivals))))
