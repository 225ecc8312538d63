"""What a step of a commit may do."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from scrapy_forager.model.records import Batch, UrlRecord
from scrapy_forager.model.visits import Outlink, Visit

Visited = Sequence[tuple[UrlRecord, Visit]]  # each visit of a batch, with its record as it now is


@dataclass(slots=True)
class CommitResult:
    hosts: set[str] = field(default_factory=set)  # whose queues changed
    known: list[Outlink] = field(default_factory=list)  # requests that were not queued, having been seen
    stats: Counter[str] = field(default_factory=Counter)
    pauses: dict[str, float] = field(default_factory=dict)  # hosts that have used up their quota, until when


class Transaction(Protocol):
    batch: Batch
    result: CommitResult
    records: dict[int, UrlRecord]  # all that were read
    changed: dict[int, UrlRecord]
    introduced: set[int]  # the keys of the URLs that are new to the crawl

    def read(self, keys: Iterable[int]) -> None: ...

    def add(self, outlink: Outlink) -> UrlRecord: ...

    def requeue(self, record: UrlRecord) -> None: ...
