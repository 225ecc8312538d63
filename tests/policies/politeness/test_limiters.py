from math import inf

import pytest

from scrapy_forager.options.sites import SiteRule, Window
from scrapy_forager.policies.lifecycle import DAY, Fault
from scrapy_forager.policies.politeness.health import Health
from scrapy_forager.policies.politeness.limiters import LEAD_TIME, HostLimiter, Limiter, Pool

DELAYS = {
    "the slot's": ({"base_delay": 1}, 1),
    "under jitter": ({"base_delay": 1, "stretch": 0.6}, 0.6),
    "jitter never shortens a Crawl-delay": ({"base_delay": 1, "stretch": 0.6, "crawl_delay": 1}, 1),
    "a shorter Crawl-delay": ({"base_delay": 1, "crawl_delay": 0.5}, 1),
    "strain": ({"base_delay": 1, "health": Health(strain=4)}, 4),
    "the owner's rule": ({"crawl_delay": 9, "health": Health(strain=4), "rule": SiteRule(delay=0)}, 0),
    "a back-off outlasts the owner's rule": ({"health": Health(backoff=2), "rule": SiteRule(delay=0)}, 2),
}


@pytest.mark.parametrize(("known", "expected"), DELAYS.values(), ids=DELAYS)
def test_delay(known, expected):
    host = HostLimiter(**known)
    host.update(100)
    assert host.delay == expected


def test_an_off_peak_concurrency_ends_with_its_hours():
    host = HostLimiter(rule=SiteRule(hours=(Window(0, 3600, {"concurrency": 8}),)))
    width, seen = 2, []
    for now in (0, 1, 3600):
        host.follow(0, width)
        host.update(now)
        width = max(width, host.widen())
        seen.append(host.concurrency)
    assert seen == [8, 8, 2]


def test_a_clock_that_is_set_back_costs_one_delay():
    assert Limiter(delay=1, last_start=5000).free_at(100) == 101


def test_a_place_in_a_shared_limiter_is_kept_only_briefly():
    shared, host = Limiter(concurrency=1), HostLimiter(concurrency=1)
    for limiter in (shared, host):
        limiter.expect(100)
    assert (shared.hand_out_at(100), host.hand_out_at(100)) == (100.25, inf)
    shared.arrive()
    assert shared.hand_out_at(100) == -LEAD_TIME


PERMITS = {
    "a first permit, however full": (0, [15], True),
    "a host alone takes them all": (15, [], True),
    "up to its share": (6, [8], True),
    "beyond its share": (8, [4], False),
    "one stays free for a newcomer": (7, [8], False),
    "one stays free for each host without": (2, [10, 0, 0, 0], False),
    "idle hosts keep half at most": (2, [0] * 40, True),
}


@pytest.mark.parametrize(("held", "others", "spared"), PERMITS.values(), ids=PERMITS)
def test_sharing_16_permits(held, others, spared):
    hosts = [HostLimiter(active=active) for active in (held, *others)]
    assert (
        Pool(concurrency=16, active=held + sum(others), hosts=set(hosts)).spares_permit_for(hosts[0])
        == spared
    )


def test_back_off_doubles_once_for_each_overload_and_then_fades():
    health, seen = Health(), []
    for now in range(1, 9):
        for _ in range(4):
            health.back_off(health.backoff, started=now - 0.5, now=now)
        seen.append(health.backoff)
    assert seen == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert health.is_down

    health.recover(started=7.9)
    assert (health.backoff, health.is_down) == (30, False)
    health.recover(started=9)
    assert health.backoff == 21
    for _ in range(20):
        health.recover(started=9)
    assert health.backoff == 0


LATENCIES = {
    "always slow": ([2] * 20, 0),
    "a quick first page": ([0.01] + [2] * 8, 0),
    "one slow page": ([0.1] * 10 + [5], 0),
    "still quick": ([0.01] * 10 + [0.1] * 5, 0),
    "rising": ([0.1] * 10 + [1, 2, 3], 3),
    "staying high": ([0.1] * 6 + [2] * 20, 2),
    "recovered": ([0.1] * 10 + [2] * 5 + [0.1], 0),
    "slow for good": ([0.1] * 10 + [2] * 60, 0),
}


@pytest.mark.parametrize(("latencies", "strain"), LATENCIES.values(), ids=LATENCIES)
def test_latency(latencies, strain):
    health = Health()
    for latency in latencies:
        health.time_answer(latency)
    assert health.strain == strain


def test_a_pause_is_capped_and_never_shortened():
    health = Health()
    health.pause(10 * DAY, 100)
    health.pause(1, 200)
    assert health.paused_until == 100 + DAY


def test_only_refusals_in_a_row_are_a_ban():
    health = Health()
    named = [health.fail(fault) for fault in (Fault.SERVER, Fault.SERVER, Fault.BAN, Fault.BAN)]
    health.recover(started=0)
    named += [health.fail(Fault.BAN) for _ in range(3)]
    assert named == [Fault.SERVER, Fault.SERVER, None, None, None, None, Fault.BAN]
