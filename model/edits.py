"""A short difference between two versions of a page, and the evidence that it is noise."""

from dataclasses import dataclass
from enum import StrEnum


class Evidence(StrEnum):
    """The values are stored, and public."""

    COUNTER_OR_TIME = "counter-or-time"
    SECOND_FETCH = "second-fetch"
    NOISY_PLACE = "noisy-place"


@dataclass(frozen=True, slots=True)
class Edit:
    before: str  # empty where a block was added
    after: str  # empty where one was removed
    place: int | None = None  # by which it is known again; much narrower than the place of a line
    evidence: Evidence | None = None  # without any, the edit counts
