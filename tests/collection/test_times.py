import time
from datetime import datetime, timedelta

import pytest

from scrapy_forager import ForagerError
from scrapy_forager.collection.times import exact_moment, microseconds

DAY = 86_400 * 10**6


@pytest.mark.parametrize(
    "given",
    ["1970-01-02", "1970-01-02T01:00+01:00", " 1970-01-02t00:00z", datetime.fromisoformat("1970-01-02")],
)
def test_a_moment(given):
    assert microseconds(given) == DAY


@pytest.mark.parametrize("given", ["7d", "1w", "168h", "10080m", timedelta(days=7)])
def test_a_span(given):
    before = time.time_ns() // 1000
    assert before <= microseconds(given) + 7 * DAY <= time.time_ns() // 1000


@pytest.mark.parametrize("given", ["", "7", "yesterday", "-7d", "2026-13-01", "9" * 30 + "d", "1M", 5])
def test_what_is_no_time(given):
    with pytest.raises(ForagerError, match="is not a time"):
        microseconds(given)


def test_a_place_in_the_log_is_exact():
    assert microseconds(exact_moment(1_800_000_000_000_001)) == 1_800_000_000_000_001
