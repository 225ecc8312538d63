"""The frontier, the pacer and a real store, on a simulated clock."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import count, pairwise

import pytest

from scrapy_forager import store
from scrapy_forager.crawling.commit import Committer
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Outlink, Verdict, Visit
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.policies.politeness.limiters import LEAD_TIME
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext import frontier as frontier_module
from scrapy_forager.scheduler_ext.frontier import Frontier, refill_pause
from scrapy_forager.scheduler_ext.refill import read_refill

START = 1_000_000.0


class Crawl:
    """Plays the parts of the scheduler, the writer and the throttle."""

    def __init__(self, opened, pages, *, permits=16, delay=0, address=None, **settings):
        order = order_from("bfs")
        self.pacer = Pacer(Options.from_settings(settings))
        self.pacer.usual_slot.base_delay, self.pacer.usual_slot.base_concurrency = delay, 8
        self.frontier = Frontier(order, self.pacer, permits, visited=10_000)
        self.now, self.wakings = START, 0
        self.starts = defaultdict(list)  # by host, in seconds after the start
        self._committer, self._address = Committer(opened, order), address
        self._events, self._numbers, self._visits = [], count(), []
        urls = [(f"http://{host}/{number}", host) for host, size in pages.items() for number in range(size)]
        self._committer.commit([Outlink(url_key(url), url, host) for url, host in urls])

    def exchange(self):
        visits, self._visits = self._visits, []
        wants = self.frontier.wants(self.now)
        result = self._committer.commit([], visits, wants.notes)
        self.frontier.refill(
            read_refill(self._committer.store, wants, result.hosts), [v.record for v in visits]
        )

    def run(self, latency=lambda host: 0.1):
        frontier, next_exchange = self.frontier, self.now
        while True:
            self.wakings += 1
            while record := frontier.pop(self.now):
                self._at(self.now, self._start, record, self.pacer.expect(record.host, self.now), latency)
            if frontier.hungry or self.now >= next_exchange:
                self.exchange()
                next_exchange = self.now + 1
                if frontier.is_empty and frontier.next_resume is None:
                    return self
                continue
            self.now = min(next_exchange, frontier.next_alarm, *(event[0] for event in self._events[:1]))
            while self._events and self._events[0][0] <= self.now:
                _, _, step, arguments = heappop(self._events)
                step(*arguments)

    def _at(self, when, step, *arguments):
        heappush(self._events, (when, next(self._numbers), step, arguments))

    def _start(self, record, place, latency):
        self.pacer.locate(record.host, self._address or record.host)
        free_at = max(limiter.free_at(self.now) for limiter in self.pacer.limiters(record.host, self.now))
        if free_at > self.now:
            return self._at(min(free_at, self.now + LEAD_TIME), self._start, record, place, latency)
        self.starts[record.host].append(self.now - START)
        self._at(
            self.now + latency(record.host), self._finish, record, self.pacer.start(record.host, self.now)
        )
        return self.pacer.arrive(place)

    def _finish(self, record, turn):
        self.pacer.finish(turn, self.now, 1000)
        self.frontier.downloaded(record)
        self._visits.append(Visit(record, self.now, verdict=Verdict(State.STORED, read_reason("fetched"))))

    @property
    def counts(self):
        return {host: len(starts) for host, starts in self.starts.items()}


@pytest.fixture
def opened(tmp_path):
    opened = store.open_for_crawl(str(tmp_path), "forager")
    yield opened
    opened.close()


def test_each_host_goes_as_fast_as_its_delay_allows_and_no_faster(opened):
    pages = {"huge": 200} | {f"host{number}": 20 for number in range(49)}
    crawl = Crawl(opened, pages, delay=1, address="shared").run()
    assert crawl.counts == pages
    for starts in crawl.starts.values():
        gaps = [after - before for before, after in pairwise(starts)]
        assert min(gaps) >= 1 - 1e-6
        assert max(gaps[1:]) < 1.1


CROWDS = {
    "the worker's permits": {"permits": 16},
    "an address's permits": {"permits": 100, "address": "shared"},
}


@pytest.mark.parametrize("limits", CROWDS.values(), ids=CROWDS)
def test_slow_hosts_leave_room_for_a_quick_one(opened, limits):
    pages = {f"slow{number}": 30 for number in range(6)} | {"quick": 50}
    crawl = Crawl(opened, pages, **limits)
    if "address" in limits:
        for host in pages:  # as fetching robots.txt does
            crawl.pacer.locate(host, limits["address"])
    crawl.run(lambda host: 0.1 if host == "quick" else 30)
    assert crawl.counts == pages
    assert crawl.starts["quick"][-1] < 6


PAUSES = {
    "a lone request": (1, 32, 0.02),
    "half the permits": (16, 32, 0.125),
    "more than all permits": (64, 32, 0.5),
    "few permits, all taken": (8, 8, 0.03125),
    "many permits, mostly free": (32, 256, 0.02),
    "any number of permits": (16, 0, 0.125),
}


@pytest.mark.parametrize(("under_way", "permits", "seconds"), PAUSES.values(), ids=PAUSES)
def test_only_a_busy_crawl_puts_off_its_refills(under_way, permits, seconds):
    assert refill_pause(under_way, permits) == seconds


def test_paused_hosts_hold_up_no_other_and_cost_no_work(opened):
    pauses = {f"paused{number}": 10 + 30 * number for number in range(4)}
    pages = dict.fromkeys([*pauses, "quick"], 10)
    crawl = Crawl(opened, pages, permits=2)
    for host, seconds in pauses.items():
        crawl.pacer.host(host).health.pause(seconds, START)
    crawl.run()
    assert crawl.counts == pages
    assert crawl.starts["quick"][-1] < 2
    assert all(seconds <= crawl.starts[host][0] <= seconds + 1.1 for host, seconds in pauses.items())
    assert crawl.wakings < 4 * (crawl.now - START)


def test_more_hosts_than_memory_holds_lose_nothing(opened):
    pages = {f"host{number}": 1 + number % 2 for number in range(frontier_module._MAX_HOSTS + 1500)}
    crawl = Crawl(opened, pages, permits=400, delay=60).run()
    assert crawl.counts == pages
    assert min(starts[1] - starts[0] for starts in crawl.starts.values() if starts[1:]) >= 60


def test_hosts_with_long_delays_make_room_for_those_that_are_ready(opened, monkeypatch):
    monkeypatch.setattr(frontier_module, "_MAX_HOSTS", 500)
    pages = {f"host{number}": 2 for number in range(1200)}
    crawl = Crawl(opened, pages, permits=400, delay=60).run()
    assert crawl.counts == pages
    assert max(starts[0] for starts in crawl.starts.values()) < 30
    assert min(second - first for first, second in crawl.starts.values()) >= 60


def test_a_url_that_is_put_back_keeps_its_place(opened):
    crawl = Crawl(opened, {"a": 2})
    crawl.exchange()
    frontier = crawl.frontier
    first, second = frontier.pop(START), frontier.pop(START)
    for record in (second, first):
        frontier.put_back(record)
    assert [frontier.pop(START) for _ in range(3)] == [first, second, None]
