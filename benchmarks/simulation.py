"""A crawl of a link graph on a simulated clock.

The frontier, the pacer, the ledger, the store and the ranking are the product's. This module stands in
for Scrapy's engine and the network, and calls them as the scheduler and the journal do.
"""

from contextlib import closing
from heapq import heappop, heappush
from itertools import count
from math import inf
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scrapy_forager.options import Options
from scrapy_forager.scheduler_ext.frontier import Frontier
from scrapy_forager.scheduler_ext.ordering.graph import Graph
from scrapy_forager.scheduler_ext.ordering.orders import order_from
from scrapy_forager.scheduler_ext.ordering.pagerank import round_is_due
from scrapy_forager.scheduler_ext.ordering.rounds import revisions
from scrapy_forager.scheduler_ext.outcomes import Lead, Verdict, Visit
from scrapy_forager.scheduler_ext.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.recording.ledger import Ledger
from scrapy_forager.scheduler_ext.supply import supply
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.records import State

START = 1e9
COMMIT_INTERVAL = 1.0
BETWEEN_REFILLS = 0.02
PAGE_SIZE = 20_000


class Conditions(NamedTuple):
    seats: int
    seats_a_host: int
    delay: float  # between two requests to a host
    latency: float  # an answer takes from half to one and a half times this


SERIAL = Conditions(seats=1, seats_a_host=1, delay=0, latency=0.005)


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
    """An entry's key is its node."""

    def __init__(self, graph, order, store, conditions):
        self._graph, self._order, self._store, self._conditions = graph, order, store, conditions
        self._ledger = Ledger(store, order)
        self._pacer = Pacer(Options())
        self._pacer.usual_slot.base_delay = conditions.delay
        self._pacer.usual_slot.base_concurrency = conditions.seats_a_host
        self._frontier = Frontier(order, self._pacer, conditions.seats)
        self._now = self._committed_at = START
        self._events, self._numbers = [], count()
        self._under_way = self._ranked = 0
        self._visits = []

    def run(self):
        self._ledger.record([self._lead(self._graph.seed, seed=True)])
        self._commit()
        while self._under_way or not self._frontier.is_empty or self._frontier.hungry:
            self._hand_out()
            event_at, commit_at = self._events[0][0] if self._events else inf, self._commit_at()
            alarm_at = self._frontier.next_alarm if self._has_seat else inf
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
    def _has_seat(self):
        """Without one, the engine does not ask the scheduler."""
        return self._under_way < self._conditions.seats

    def _hand_out(self):
        while self._has_seat and (entry := self._frontier.pop(self._now)):
            self._under_way += 1
            self._send(entry, self._pacer.expect(entry.host, self._now))

    def _send(self, entry, place):
        free_at = max(lane.free_at(self._now) for lane in self._pacer.lanes(entry.host, self._now))
        if free_at > self._now:
            self._at(min(free_at, self._now + self._conditions.latency), self._send, entry, place)
            return
        self._pacer.arrive(place)
        latency = self._conditions.latency * Random(entry.key).uniform(0.5, 1.5)
        self._at(self._now + latency, self._answer, entry, self._pacer.start(entry.host, self._now))

    def _answer(self, entry, turn):
        self._pacer.finish(turn, self._now, PAGE_SIZE)
        self._frontier.downloaded(entry)
        self._under_way -= 1
        links = [node for node in self._graph.links[entry.key] if node != entry.key]
        leads = [self._lead(node, depth=entry.depth + 1, via=entry.key) for node in links]
        for lead in leads:
            self._frontier.announce(lead.host)
        verdict = Verdict(State.STORED, "fetched")
        self._visits.append(Visit(entry, self._now, verdict=verdict, leads=leads, links=links))
        return Fetch(entry.key, self._now - START)

    def _lead(self, node, **particulars):
        return Lead(node, self._graph.url(node), self._graph.hosts[node], **particulars)

    def _commit_at(self):
        frontier = self._frontier
        if len(self._visits) >= frontier.batch_size or (frontier.is_drained and not self._under_way):
            return self._now
        return self._committed_at + (
            BETWEEN_REFILLS if self._has_seat and frontier.hungry else COMMIT_INTERVAL
        )

    def _commit(self):
        visits, self._visits, self._committed_at = self._visits, [], self._now
        wants = self._frontier.wants(self._now)
        receipt = self._ledger.record((), visits, wants.notes)
        self._frontier.refill(supply(self._store, wants, receipt.hosts), (visit.entry for visit in visits))
        if self._order.uses_rank and round_is_due(self._ledger.visited, self._ranked):
            self._ranked = self._ledger.visited
            known = Graph(self._store.nodes, self._store.edges)
            for write in revisions(known, self._ledger, waiting_only=True):
                write()
