"""A template is a set of inputs that are varied while the rest keep their defaults. This judges one."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

INFORMATIVE = 0.25  # the share of distinct pages among those that show records
SAMPLE = 4

# Queries in a row without a new record, after which a template stops.
_PATIENCE, _PATIENCE_FOR_WORDS = 10, 40
_PATIENCE_FOR_EMPTY, _PATIENCE_AS_LAST_RESORT = 24, 80


class Status(StrEnum):
    RUNNING = "running"
    EXHAUSTED = "exhausted"  # every query that could bring more was sent
    DRY = "dry"  # it no longer brings new records
    EMPTY = "empty"  # it finds nothing
    UNINFORMATIVE = "uninformative"  # its pages are alike


class Outcome(NamedTuple):
    filled: bool  # it showed records
    distinct: bool  # and not the same ones as another query of the template, or a wider one
    new: int


@dataclass
class Template:
    inputs: list[int]
    status: str = Status.RUNNING
    queries: int = 0
    filled: int = 0
    distinct: int = 0
    records: int = 0  # that were new
    # Since the last new record.
    stale: int = 0
    empty: int = 0

    @property
    def is_informative(self) -> bool:
        return self.distinct > 0 and self.distinct >= INFORMATIVE * self.filled

    def count(self, outcomes: Sequence[Outcome]) -> None:
        """Counted anew each time: only later answers show that a page is the site's "nothing found"."""
        self.queries = len(outcomes)
        self.filled = sum(outcome.filled for outcome in outcomes)
        self.distinct = sum(outcome.distinct for outcome in outcomes)
        self.records = sum(outcome.new for outcome in outcomes)
        gap = outcomes[max((at + 1 for at, outcome in enumerate(outcomes) if outcome.new), default=0) :]
        self.stale = sum(outcome.filled for outcome in gap)
        self.empty = len(gap) - self.stale

    def judge(self, *, has_more: bool, by_words: bool, is_last_resort: bool) -> Status:
        """`is_last_resort` says that no other template could find what this one is after."""
        if self.filled and not self.is_informative and (self.filled >= SAMPLE or not has_more):
            return Status.UNINFORMATIVE
        if not has_more:
            return Status.EXHAUSTED if self.filled else Status.EMPTY
        if not self.filled:
            patience = _PATIENCE_AS_LAST_RESORT if is_last_resort else _PATIENCE_FOR_EMPTY
            return Status.EMPTY if self.empty >= patience else Status.RUNNING
        # The longer it has run, and the sparser its finds, the less a gap means.
        patience = max(_PATIENCE_FOR_WORDS if by_words and self.records else _PATIENCE, self.queries // 5)
        # An early find must not make it give up sooner than none would.
        least = _PATIENCE_AS_LAST_RESORT if is_last_resort and not by_words else _PATIENCE_FOR_EMPTY
        sparse = max(least, patience, 8 * (self.queries - self.empty) // self.filled)
        return Status.DRY if self.stale >= patience or self.empty >= sparse else Status.RUNNING
