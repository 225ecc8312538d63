"""Every change that a crawl makes to its store. It runs on the store's thread."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from scrapy_forager.pages.urls import domain_of
from scrapy_forager.scheduler_ext.junk.guard import Guard
from scrapy_forager.scheduler_ext.ordering.orders import Order
from scrapy_forager.scheduler_ext.outcomes import Lead, Visit, code_of
from scrapy_forager.scheduler_ext.recording.posting import Posting, Receipt, enqueue
from scrapy_forager.scheduler_ext.revisits.lastmod import apply_dates
from scrapy_forager.scheduler_ext.revisits.moves import trace_moves
from scrapy_forager.scheduler_ext.revisits.schedule import Schedule
from scrapy_forager.store.base import PORTION, Store
from scrapy_forager.store.crew import LeaseLostError
from scrapy_forager.store.format import BLOAT, FOUND, HITS, VISITED
from scrapy_forager.store.records import Batch, Entry, HostNote, State

# Small enough never to outweigh a real difference in score, so that it only breaks ties.
_PER_NUMBER = 1e-12


class Ledger:
    def __init__(
        self,
        store: Store,
        order: Order,
        depth_limit: int = 0,
        *,
        guard: Guard | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        """With a `schedule`, the crawl keeps its pages from run to run, and returns to them."""
        self.store = store
        self._order = order
        self._depth_limit = depth_limit
        self._guard = guard
        self._schedule = schedule
        # Each adds to a batch what follows from its visits.
        self.steps: list[Callable[[Posting, Sequence[tuple[Entry, Visit]]], None]] = []
        if schedule:
            self.steps += [
                partial(apply_dates, store),
                schedule.plan,
                Posting.free_copies,
                partial(trace_moves, store),
            ]
        self.found = self.visited = 0
        self.bloat: Mapping[str, int] = {}  # of the domains that have any
        self._lapses = self._takeovers = 0  # as the guard knows them
        # Since the last receipt.
        self._changed_hosts: set[str] = set()
        self._stats: Counter[str] = Counter()

    def take_facts(self, facts: Mapping[str, Any]) -> None:
        self.found, self.visited = facts.get(FOUND, self.found), facts.get(VISITED, self.visited)
        self.bloat = facts.get(BLOAT, self.bloat)

    def record(
        self,
        leads: Sequence[Lead] = (),
        visits: Sequence[Visit] = (),
        hosts: Sequence[HostNote] = (),
        batch: Batch | None = None,
    ) -> Receipt:
        """Commit new leads and finished visits in one transaction, with whatever `batch` holds already.

        What was done on a host that has passed to another worker is left out.
        """
        lost = self.store.crew.lost if self.store.crew else ()
        while True:
            self._refresh_guard()
            own_visits = [visit for visit in visits if not (visit.entry and visit.entry.host in lost)]
            own_hosts = [note for note in hosts if note.name not in lost]
            given = batch or Batch()
            fresh = Batch(facts=dict(given.facts), lore=dict(given.lore), delivered=given.delivered)
            with suppress(LeaseLostError):
                return self._record(leads, own_visits, own_hosts, fresh)

    def _record(
        self, leads: Sequence[Lead], visits: Sequence[Visit], hosts: list[HostNote], batch: Batch
    ) -> Receipt:
        if not (leads or visits or hosts or batch.facts or batch.lore or batch.delivered):
            return self._close_receipt(Receipt())
        batch.hosts = hosts
        held = {visit.entry.host for visit in visits if visit.entry} | {note.name for note in hosts}
        posting = Posting(self.store, batch, self.found, self._depth_limit)
        with self.store.crew.holding(held) if self.store.crew else nullcontext():
            is_cleared = self._post(posting, leads, visits)
        if is_cleared:
            self.readmit(is_cleared, (State.SKIPPED, State.DUPLICATE))
        return self._close_receipt(posting.receipt)

    def _post(
        self, posting: Posting, leads: Sequence[Lead], visits: Sequence[Visit]
    ) -> Callable[[Entry], bool] | None:
        """Commit, and give what `Guard.learn` does."""
        visited = posting.post(leads, visits)
        for step in self.steps:
            step(posting, visited)
        is_cleared = self._guard.learn(posting, visited) if self._guard else None
        posting.batch.tallies = {FOUND: posting.found - self.found, VISITED: len(visited)}
        self._commit(posting.finished_batch())
        self.found, self.visited = posting.found, self.visited + len(visited)
        return is_cleared

    def _refresh_guard(self) -> None:
        crew = self.store.crew
        if self._guard and crew and (crew.lapses, crew.takeovers) != (self._lapses, self._takeovers):
            self._guard.forget(pages_too=crew.lapses != self._lapses)
            self._lapses, self._takeovers = crew.lapses, crew.takeovers

    def _close_receipt(self, receipt: Receipt) -> Receipt:
        receipt.hosts, self._changed_hosts = self._changed_hosts, set()
        receipt.stats, self._stats = receipt.stats + self._stats, Counter()
        return receipt

    def sift(self, heads: Mapping[str, list[Entry]], busy: Collection[int]) -> set[str]:
        """Take junk out of the heads of some queues. Gives the hosts whose queues that has changed."""
        batch = Batch()
        self._refresh_guard()
        if self._guard:
            self._guard.screen.sift(heads, busy, batch)
        if batch.entries or batch.lore:
            self._stats.update(f"{e.state}/{code_of(e.reason)}" for e in batch.entries if not e.waiting)
            self._commit(batch)
        return {entry.host for entry in batch.entries}

    def set_ranks(self, ranks: Mapping[int, float]) -> None:
        entries = self.store.entries(ranks)
        for key, entry in entries.items():
            entry.rank = ranks[key]
        self._commit(Batch(list(entries.values()), rescored=entries))

    def set_bloat(self, bloat: Mapping[str, int]) -> None:
        """From now on, score URLs by this. Those that wait already need `rescore_keys`."""
        self.bloat = bloat
        self._commit(Batch(facts={BLOAT: bloat}))

    def rescore_keys(self, keys: Collection[int]) -> None:
        entries = self.store.entries(keys)
        self._commit(Batch(list(entries.values()), rescored=entries))

    def wake_due(self, now: float) -> bool:
        """Queue what is due for another visit. True if some queue has changed since the last receipt."""
        while entries := self.store.due(now, PORTION):
            for entry in entries:
                enqueue(entry)
            self._commit(Batch(entries))
        return bool(self._changed_hosts)

    def add_hits(self, hits: Mapping[int, int], now: float) -> None:
        """Note how often pages were chosen among search results."""
        entries = self.store.entries(hits)
        for key, entry in entries.items():
            entry.remember({HITS: entry.recall().get(HITS, 0) + hits[key]})
            if self._schedule:
                self._schedule.reweigh(entry, now)
        self._commit(Batch(list(entries.values())))

    def readmit(self, allows: Callable[[Entry], bool], states: Iterable[State] = (State.SKIPPED,)) -> None:
        """Queue the URLs that changed rules now let in."""
        for entries in self.store.portions(*states):
            allowed = [e for e in entries if allows(e) and not 0 < self._depth_limit < e.depth]
            for entry in allowed:
                entry.restore_priority()
                enqueue(entry)
            self._commit(Batch(allowed))

    def forget_ancestors(self, of: Callable[[Entry], bool]) -> None:
        """Make the requests that led to some skipped ones unknown, so that they are sent again when met."""
        for entries in self.store.portions(State.SKIPPED):
            level = list(filter(of, entries))
            while level:
                parents = self.store.entries({entry.via for entry in level if entry.via}).values()
                level = [e for e in parents if e.state is not State.UNKNOWN and not (e.waiting or of(e))]
                for entry in level:
                    entry.state, entry.reason, entry.target = State.UNKNOWN, "", None
                self._commit(Batch(level))

    def rescore(self, revise: Callable[[Entry], None] = lambda entry: None) -> None:
        """Put the queue in the order of a changed policy, or of the signals that `revise` changes."""
        for entries in self.store.portions(State.QUEUED):
            for entry in entries:
                revise(entry)
            self._commit(Batch(entries))

    def _commit(self, batch: Batch) -> None:
        hosts = {entry.host for entry in batch.entries}
        bloat = {host: self.bloat.get(domain_of(host), 0) for host in hosts} if self.bloat else {}
        for entry in batch.entries:
            if entry.waiting:
                entry.bloat = bloat.get(entry.host, 0)
                entry.score = self._order.score(entry) - _PER_NUMBER * entry.number
        self.store.commit(batch, self._order.host_score)
        self._changed_hosts.update(hosts)
