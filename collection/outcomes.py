"""What came of a fetch. These are the states, except that junk is told from the rest of what was skipped."""

from enum import StrEnum

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord


class Outcome(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    DEAD = "dead"
    JUNK = "junk"
    FAILED = "failed"
    OTHER = "other"


_OF_STATE = {state: Outcome(state.value) for state in State if state.value in set(Outcome)}
_JUNK = {Code.THIN, Code.CHEATING, Code.TRAP}


def outcome_of(record: UrlRecord) -> Outcome | None:
    """What came of fetching a URL; None if it was spared the fetch."""
    if record.history is None or record.state is State.BLOCKED:
        return None
    if record.state is State.SKIPPED:
        return Outcome.JUNK if record.reason.code in _JUNK else Outcome.OTHER
    return _OF_STATE.get(record.state)
