import pytest

from scrapy_forager.policies.politeness.health import Health

# Request 1 has asked for an hour at time 100. Then: when a served request was sent, who asks, and how long.
CASES = {
    "a second URL says so": (None, 2, 3600, 3600),
    "the host rests as long as both ask": (None, 2, 5, 5),
    "the same URL says so again": (None, 1, 3600, 0),
    "another was served in between": (101, 2, 3600, 0),
    "one that was already under way shows nothing": (99, 2, 3600, 3600),
}


@pytest.mark.parametrize(("served", "key", "seconds", "expected"), CASES.values(), ids=CASES)
def test_the_pause_that_busy_urls_mean_for_their_host(served, key, seconds, expected):
    health = Health()
    assert health.note_busy(1, 3600, now=100) == 0
    if served:
        health.recover(started=served)
    assert health.note_busy(key, seconds, now=102) == expected
