"""A crawl of a link graph on a simulated clock.

The frontier, the pacer, the committer, the store and the ranking are the product's. This module stands in
for Scrapy's engine and the network, and calls them as the scheduler and the writer do.
"""

from contextlib import closing
from heapq import heappop, heappush
from itertools import count
from math import inf
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.crawling.ranks import revisions
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Outlink, Verdict, Visit
from scrapy_forager.options import Options
from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.policies.ordering.pagerank import round_is_due
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.frontier import Frontier
from scrapy_forager.scheduler_ext.refill import read_refill
from scrapy_forager.store import open_for_crawl

START = 1e9
COMMIT_INTERVAL = 1.0
BETWEEN_REFILLS = 0.02
PAGE_SIZE = 20_000


class Conditions(NamedTuple):
    permits: int
    permits_a_host: int
    delay: float  # between two requests to a host
    latency: float  # an answer takes from half to one and a half times this


SERIAL = Conditions(permits=1, permits_a_host=1, delay=0, latency=0.005)


class Fetch(NamedTuple):
    node: int
    seconds: float  # from the start of the crawl to the answer


def replay(graph, order, conditions, *, pages=inf, share=inf):
    """Crawl until so many pages, or that share of the true PageRank, are in hand. Give the fetches."""
    with (
        TemporaryDirectory(prefix="forager-replay-") as folder,
        closing(open_for_crawl(folder, "a")) as store,
    ):
        fetches, lacking = [], share * graph.ranks[graph.reachable].sum()
        for fetch in _Crawl(graph, order_from(order), store, conditions).run():
            fetches.append(fetch)
            lacking -= graph.ranks[fetch.node]
            if len(fetches) >= pages or lacking <= 0:
                break
        return fetches


class _Crawl:
    """A record's key is its node."""

    def __init__(self, graph, order, store, conditions):
        self._graph, self._order, self._store, self._conditions = graph, order, store, conditions
        self._committer = Committer(store, order)
        self._pacer = Pacer(Options())
        self._pacer.usual_slot.base_delay = conditions.delay
        self._pacer.usual_slot.base_concurrency = conditions.permits_a_host
        self._frontier = Frontier(order, self._pacer, conditions.permits)
        self._now = self._committed_at = START
        self._events, self._numbers = [], count()
        self._under_way = self._ranked = 0
        self._visits = []

    def run(self):
        self._committer.commit([self._outlink(self._graph.seed, seed=True)])
        self._commit()
        while self._under_way or not self._frontier.is_empty or self._frontier.hungry:
            self._hand_out()
            event_at, commit_at = self._events[0][0] if self._events else inf, self._commit_at()
            alarm_at = self._frontier.next_alarm if self._has_permit else inf
            self._now = max(self._now, min(event_at, commit_at, alarm_at))
            if commit_at <= self._now:
                self._commit()
            elif event_at <= self._now:
                _, _, step, arguments = heappop(self._events)
                if fetch := step(*arguments):
                    yield fetch

    def _at(self, time, step, *arguments):
        heappush(self._events, (time, next(self._numbers), step, arguments))

    @property
    def _has_permit(self):
        """Without one, the engine does not ask the scheduler."""
        return self._under_way < self._conditions.permits

    def _hand_out(self):
        while self._has_permit and (record := self._frontier.pop(self._now)):
            self._under_way += 1
            self._send(record, self._pacer.expect(record.host, self._now))

    def _send(self, record, place):
        free_at = max(limiter.free_at(self._now) for limiter in self._pacer.limiters(record.host, self._now))
        if free_at > self._now:
            self._at(min(free_at, self._now + self._conditions.latency), self._send, record, place)
            return
        self._pacer.arrive(place)
        latency = self._conditions.latency * Random(record.key).uniform(0.5, 1.5)
        self._at(self._now + latency, self._answer, record, self._pacer.start(record.host, self._now))

    def _answer(self, record, turn):
        self._pacer.finish(turn, self._now, PAGE_SIZE)
        self._frontier.downloaded(record)
        self._under_way -= 1
        links = [node for node in self._graph.links[record.key] if node != record.key]
        outlinks = [self._outlink(node, depth=record.depth + 1, via=record.key) for node in links]
        for outlink in outlinks:
            self._frontier.announce(outlink.host)
        verdict = Verdict(State.STORED, read_reason("fetched"))
        self._visits.append(Visit(record, self._now, verdict=verdict, outlinks=outlinks, links=links))
        return Fetch(record.key, self._now - START)

    def _outlink(self, node, **particulars):
        return Outlink(node, self._graph.url(node), self._graph.hosts[node], **particulars)

    def _commit_at(self):
        frontier = self._frontier
        if len(self._visits) >= frontier.batch_size or (frontier.is_drained and not self._under_way):
            return self._now
        return self._committed_at + (
            BETWEEN_REFILLS if self._has_permit and frontier.hungry else COMMIT_INTERVAL
        )

    def _commit(self):
        visits, self._visits, self._committed_at = self._visits, [], self._now
        wants = self._frontier.wants(self._now)
        result = self._committer.commit((), visits, wants.notes)
        self._frontier.refill(
            read_refill(self._store, wants, result.hosts), (visit.record for visit in visits)
        )
        if self._order.uses_rank and round_is_due(self._committer.visited, self._ranked):
            self._ranked = self._committer.visited
            known = Graph(self._store.nodes, self._store.edges)
            for write in revisions(known, self._committer, waiting_only=True):
                write()
