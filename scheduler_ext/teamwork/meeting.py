"""The store's side of a worker's dealings with the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scrapy_forager.scheduler_ext.ledger import Ledger, Receipt
from scrapy_forager.scheduler_ext.teamwork.division import shares
from scrapy_forager.store.crew import Card, Crew, Roll


@dataclass
class Meeting:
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
        for regions, share in shares(self.roll, self.held):
            held = [name for region in regions for name in self.held.get(region, ())]
            room = share * self.takes_hosts - len(held)
            self.surplus += held[: max(-room, 0)]
            self.crew.rooms.append((regions, max(room, 0)))

    def close(self) -> None:
        self.lost, self.facts = set(self.crew.lost), self.crew.changed_facts()
        self.ledger.take_facts(self.facts)
