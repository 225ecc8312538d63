import json
from math import inf

import pytest

from scrapy_forager.options import Options
from scrapy_forager.options.sites import Sites
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.politeness.pacing import Pacer

NOON = 1000 * DAY + DAY / 2


def pacer_with(sites=None, **options):
    pacer = Pacer(Options(sites=Sites(sites), **options))
    pacer.usual_slot.base_concurrency = 8
    return pacer


def free_at(pacer, name, now=NOON):
    return max(now, *(limiter.free_at(now) for limiter in pacer.limiters(name, now)))


def fetch(pacer, name, now=NOON, size=0, **options):
    pacer.finish(pacer.start(name, now, **options), now, size)


def test_a_host_that_passes_to_another_worker_keeps_its_address_and_so_its_region():
    last, heir = pacer_with(), pacer_with()
    heir.ask_for_permits = lambda host, now: None
    last.locate("a", "192.0.2.1")
    heir.enter("a", last.host("a").metadata())
    assert heir.host("a").metadata()["address"] == "192.0.2.1"


def test_hosts_share_their_address():
    pacer = pacer_with(ip_delay=2, ip_concurrency=1)
    for name, address in {"a": "one", "b": "one", "c": "two"}.items():
        pacer.locate(name, address)
    turn = pacer.start("a", NOON)
    assert (free_at(pacer, "b"), free_at(pacer, "c")) == (inf, NOON)
    pacer.finish(turn, NOON)
    assert free_at(pacer, "b") == NOON + 2
    pacer.locate("b", "two")
    assert free_at(pacer, "b") == NOON


def test_the_delay_counts_from_a_first_answer_and_then_from_each_departure():
    pacer = pacer_with({"a": {"delay": 2}})
    pacer.finish(pacer.start("a", NOON), NOON + 1)
    assert free_at(pacer, "a", NOON + 1) == NOON + 3
    turn = pacer.start("a", NOON + 3)
    pacer.sent(turn, NOON + 3.5)
    pacer.finish(turn, NOON + 4)
    assert free_at(pacer, "a", NOON + 4) == NOON + 5.5


def test_the_longest_of_a_hosts_current_crawl_delays_holds():
    pacer, seen = pacer_with(), []
    for source, seconds in [("http", 5), ("https", 2), ("http", 1), ("https", 0)]:
        pacer.learn_crawl_delay("a", source, seconds)
        seen.append(pacer.host("a").crawl_delay)
    assert seen == [5, 5, 2, 1]


def test_a_sites_hosts_share_its_bandwidth():
    pacer = pacer_with({"a": {"bandwidth": 1000}})
    fetch(pacer, "x.a", size=5000)
    assert (free_at(pacer, "y.a"), free_at(pacer, "b")) == (pytest.approx(NOON + 5, abs=0.01), NOON)


def test_requests_that_hang_do_not_use_up_the_bandwidth():
    pacer = pacer_with(bandwidth=1000)
    pacer.start("a", NOON, is_page=False)
    assert free_at(pacer, "b") == NOON
    pacer.start("b", NOON)
    assert free_at(pacer, "c") <= NOON + 1


def test_a_quota_counts_pages_survives_a_run_and_ends_at_midnight():
    sites = {"a": {"daily_quota": 2}}
    first, second = pacer_with(sites), pacer_with(sites)
    fetch(first, "x.a", is_page=False)
    fetch(first, "x.a")
    second.restore_quotas(json.loads(json.dumps(first.quotas())))
    assert free_at(second, "y.a") == NOON
    fetch(second, "y.a")
    assert second.closed_until("x.a", NOON) == NOON + DAY / 2
    assert second.obstacle("x.a", NOON + DAY / 2) is None


def test_hours_change_the_pace():
    pacer = pacer_with({"a": {"delay": 10, "hours": {"13-14": {"delay": 1}}}})
    for now, delay in [(NOON, 10), (NOON + 3600, 1), (NOON + 7200, 10)]:
        fetch(pacer, "a", now)
        assert free_at(pacer, "a", now) == now + delay


def test_among_many_hosts_only_the_idle_are_forgotten():
    pacer = pacer_with()
    pacer.host("paused").health.pause(60, NOON)
    pacer.enter("waiting", {"up_at": 5})
    idle = pacer.host("idle")
    for number in range(10_000):
        fetch(pacer, f"host{number}")
    assert (free_at(pacer, "paused"), pacer.host("waiting").health.up_at) == (NOON + 60, 5)
    assert pacer.host("idle") is not idle
