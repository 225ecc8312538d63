import pytest

from scrapy_forager.model.visits import Intervals
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits.lastmod import TrackRecord, believed, is_claim, next_reading


def record_of(outcomes):
    record = TrackRecord()
    for outcome in outcomes:
        record = record.after(right=outcome == "+")
    return record


BELIEFS = {
    "a minority of dates is believed": ("", 40, 40),
    "most dates at once are put on trial": ("", 90, 5),
    "two right claims prove nothing": ("++", 90, 5),
    "three do": ("+++", 90, 90),
    "three wrong ones leave one claim to try": ("---", 40, 1),
    "a site that mends is believed again": ("-" * 100 + "+" * 14, 90, 90),
}


@pytest.mark.parametrize(("outcomes", "moved", "expected"), BELIEFS.values(), ids=BELIEFS)
def test_how_many_claims_are_believed(outcomes, moved, expected):
    assert believed(record_of(outcomes), moved, dated=100) == expected


CLAIMS = {
    "after the last visit": (60, 10, 30, True),
    "the same date": (10, 10, 30, False),
    "a change that the last visit saw": (40, 10, 30, False),
    "a date that was published late": (20, 10, 30, True),
    "a first date, after the last visit": (60, None, 30, True),
    "a first date, before it": (40, None, 30, False),
    "a first reading": (60, None, 0, False),
}


@pytest.mark.parametrize(("stated", "earlier", "last_read", "expected"), CLAIMS.values(), ids=CLAIMS)
def test_what_is_a_claim(stated, earlier, last_read, expected):
    assert is_claim(stated, earlier, visited=50, last_read=last_read) is expected


@pytest.mark.parametrize(
    ("quiet", "announced", "wait"),
    [(0, False, 600), (8000, False, 2000), (40 * DAY, False, DAY / 2), (40 * DAY, True, 10 * DAY)],
)
def test_next_reading(quiet, announced, wait):
    assert next_reading(quiet, Intervals(600, 30 * DAY), announced=announced) == wait
