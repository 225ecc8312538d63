"""Every change that a crawl makes to its store. It runs on the store's thread."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from scrapy_forager.crawling.history import drop_erased, log_changes
from scrapy_forager.crawling.transaction import Transaction, enqueue
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import NO_REASON, Batch, HostNote, State, Trust, UrlRecord
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import Outlink, Visit
from scrapy_forager.pages.urls import domain_of
from scrapy_forager.policies.bans import Bans, bans_in
from scrapy_forager.policies.duplicates.displacing import displace
from scrapy_forager.policies.forms.querying import FormQuerier
from scrapy_forager.policies.junk.filter import JunkFilter
from scrapy_forager.policies.lifecycle import not_before
from scrapy_forager.policies.ordering.orders import Order
from scrapy_forager.policies.revisits.lastmod import apply_dates
from scrapy_forager.policies.revisits.moves import settle_moves, trace_moves
from scrapy_forager.policies.revisits.schedule import Schedule
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.policies.scope.listings import admit_feeds
from scrapy_forager.store.base import PORTION, Store
from scrapy_forager.store.cluster import LeaseLostError
from scrapy_forager.store.format import BANS, BLOAT, FOUND, HITS, REFRESH, VISITED

# Small enough never to outweigh a real difference in score, so that it only breaks ties.
_PER_NUMBER = 1e-12


class Committer:
    def __init__(
        self,
        store: Store,
        order: Order,
        depth_limit: int = 0,
        *,
        junk_filter: JunkFilter | None = None,
        schedule: Schedule | None = None,
        versions: int = 0,
    ) -> None:
        """With a `schedule`, the crawl keeps its pages from run to run, and returns to them."""
        self.store = store
        self._order = order
        self._depth_limit = depth_limit
        self._junk_filter = junk_filter
        self._schedule = schedule
        self._versions = versions
        self.forms: FormQuerier | None = None
        self.bans = Bans()
        self.found = self.visited = 0
        self.bloat: Mapping[str, int] = {}  # of the domains that have any
        self._lapses = self._takeovers = 0  # as the junk filter knows them
        # Since the last result.
        self._changed_hosts: set[str] = set()
        self._stats: Counter[str] = Counter()

    def take_crawl_state(self, crawl_state: Mapping[str, Any]) -> None:
        self.found, self.visited = crawl_state.get(FOUND, self.found), crawl_state.get(VISITED, self.visited)
        self.bloat = crawl_state.get(BLOAT, self.bloat)
        if BANS in crawl_state:
            self.bans = bans_in(crawl_state)
        if self._schedule and REFRESH in crawl_state:
            self._schedule.refresh_began = crawl_state[REFRESH]

    def commit(
        self,
        outlinks: Sequence[Outlink] = (),
        visits: Sequence[Visit] = (),
        hosts: Sequence[HostNote] = (),
        batch: Batch | None = None,
    ) -> CommitResult:
        """Commit new outlinks and finished visits in one transaction, with whatever `batch` holds already.

        What was done on a host that has passed to another worker is left out.
        """
        lost = self.store.cluster.lost if self.store.cluster else ()
        visits = list(map(self._unless_banned, visits))
        while True:
            self._refresh_junk_filter()
            own_visits = [visit for visit in visits if not (visit.record and visit.record.host in lost)]
            own_hosts = [note for note in hosts if note.name not in lost]
            given = batch or Batch()
            fresh = Batch(
                crawl_state=dict(given.crawl_state),
                site_state=dict(given.site_state),
                delivered=given.delivered,
            )
            with suppress(LeaseLostError):
                return self._commit(outlinks, own_visits, own_hosts, fresh)

    def _unless_banned(self, visit: Visit) -> Visit:
        """Nothing comes of a visit to a page that was forgotten while it was under way."""
        return Visit(visit.record, visit.at) if visit.record and self.bans.cause(visit.record.url) else visit

    def _commit(
        self, outlinks: Sequence[Outlink], visits: Sequence[Visit], hosts: list[HostNote], batch: Batch
    ) -> CommitResult:
        if not (outlinks or visits or hosts or batch.crawl_state or batch.site_state or batch.delivered):
            return self._close_result(CommitResult())
        batch.hosts = hosts
        held = {visit.record.host for visit in visits if visit.record} | {note.name for note in hosts}
        transaction = Transaction(self.store, batch, self.found, self._depth_limit, self.bans)
        with self.store.cluster.holding(held) if self.store.cluster else nullcontext():
            is_cleared = self._post(transaction, outlinks, visits)
        if is_cleared:
            self.readmit_junk(is_cleared)
        return self._close_result(transaction.result)

    def _post(
        self, transaction: Transaction, outlinks: Sequence[Outlink], visits: Sequence[Visit]
    ) -> Callable[[UrlRecord], bool] | None:
        """Run every step of a commit, and write its batch. Gives what `JunkFilter.learn` does."""
        visited = transaction.post(outlinks, visits)
        if self._schedule:
            admit_feeds(self.store, transaction, visited)
            apply_dates(self.store, transaction, visited)
            self._schedule.plan(transaction, visited)
            transaction.free_copies(visited)
            settle_moves(transaction, visited, self._schedule.bounds)
            trace_moves(transaction, visited)
            displace(self.store, transaction, visited)
            transaction.count_changes(visited)
            log_changes(self.store, transaction, visited, self._versions)
        if self.forms:
            self.forms.keep(transaction, visited)
        is_cleared = self._junk_filter.learn(transaction, visited) if self._junk_filter else None
        transaction.batch.tallies = {FOUND: transaction.found - self.found, VISITED: len(visited)}
        self.write(transaction.finished_batch())
        self.found, self.visited = transaction.found, self.visited + len(visited)
        return is_cleared

    def _refresh_junk_filter(self) -> None:
        cluster = self.store.cluster
        if (
            self._junk_filter
            and cluster
            and (cluster.lapses, cluster.takeovers) != (self._lapses, self._takeovers)
        ):
            self._junk_filter.forget(pages_too=cluster.lapses != self._lapses)
            self._lapses, self._takeovers = cluster.lapses, cluster.takeovers

    def _close_result(self, result: CommitResult) -> CommitResult:
        result.hosts, self._changed_hosts = self._changed_hosts, set()
        result.stats, self._stats = result.stats + self._stats, Counter()
        return result

    def sift(self, heads: Mapping[str, list[UrlRecord]], busy: Collection[int]) -> set[str]:
        """Take junk out of the heads of some queues. Gives the hosts whose queues that has changed."""
        batch = Batch()
        self._refresh_junk_filter()
        if self._junk_filter:
            self._junk_filter.screen.sift(heads, busy, batch)
        if batch.records or batch.site_state:
            self._stats.update(f"{one.state}/{one.reason.code}" for one in batch.records if not one.waiting)
            self.write(batch)
        return {record.host for record in batch.records}

    def set_ranks(self, ranks: Mapping[int, float]) -> None:
        records = self.store.records(ranks)
        for key, record in records.items():
            record.rank = ranks[key]
        self.write(Batch(list(records.values()), rescored=records))

    def set_bloat(self, bloat: Mapping[str, int]) -> None:
        """From now on, score URLs by this. Those that wait already need `rescore_keys`."""
        self.bloat = bloat
        self.write(Batch(crawl_state={BLOAT: bloat}))

    def rescore_keys(self, keys: Collection[int]) -> None:
        records = self.store.records(keys)
        self.write(Batch(list(records.values()), rescored=records))

    def wake_due(self, now: float) -> bool:
        """Queue what is due for another visit. True if some queue has changed since the last result."""
        while records := self.store.due(now, PORTION):
            for record in records:
                enqueue(record)
            self.write(Batch(records))
        return bool(self._changed_hosts)

    def add_hits(self, hits: Mapping[int, int], now: float) -> None:
        """Note how often pages were chosen among search results."""
        records = self.store.records(hits)
        for key, record in records.items():
            record.update_metadata({HITS: (record.lookup(HITS) or 0) + hits[key]})
            if self._schedule:
                self._schedule.reweigh(record, now)
        self.write(Batch(list(records.values())))

    def readmit(
        self,
        allows: Callable[[UrlRecord], bool],
        states: Iterable[State] = (State.SKIPPED,),
        sure: bool = False,
        codes: Collection[Code] = (),
    ) -> None:
        """Queue the URLs that changed rules now let in. If they are `sure`, no guess withholds them again."""
        for records in self.store.portions(*states, codes=codes):
            allowed = [one for one in records if allows(one) and not 0 < self._depth_limit < one.depth]
            for record in allowed:
                record.restore_priority()
                record.trust = Trust.SURE if sure else record.trust
                enqueue(record)
            self.write(Batch(allowed))

    def readmit_junk(self, allows: Callable[[UrlRecord], bool], sure: bool = False) -> None:
        """The same among the URLs that were taken for traps or aliases."""
        self.readmit(allows, (State.SKIPPED, State.DUPLICATE), sure, (Code.TRAP, Code.ALIAS))

    def begin_refresh(self, began: float) -> None:
        self.write(Batch(crawl_state={REFRESH: began}))
        self.take_crawl_state({REFRESH: began})

    def fetch_again(self, chosen: Callable[[UrlRecord], bool]) -> None:
        """Queue URLs that have had a visit, due or not, to be fetched whole: validators can lie."""
        now = time.time()
        for records in self.store.portions(*State):
            again = [one for one in records if one.history and chosen(one) and not_before(one) <= now]
            for record in again:
                record.update_metadata(NO_VALIDATORS)
                enqueue(record)
            self.write(Batch(again))

    def forget_ancestors(self, of: Callable[[UrlRecord], bool]) -> None:
        """Make the requests that led to some skipped ones unknown, so that they are sent again when met."""
        for records in self.store.portions(State.SKIPPED):
            level = list(filter(of, records))
            while level:
                parents = self.store.records({record.via for record in level if record.via}).values()
                level = [
                    one for one in parents if one.state is not State.UNKNOWN and not (one.waiting or of(one))
                ]
                for record in level:
                    record.state, record.reason, record.target = State.UNKNOWN, NO_REASON, None
                self.write(Batch(level))

    def rescore(self, revise: Callable[[UrlRecord], None] = lambda record: None) -> None:
        """Put the queue in the order of a changed policy, or of the signals that `revise` changes."""
        for records in self.store.portions(State.QUEUED):
            for record in records:
                revise(record)
            self.write(Batch(records))

    def write(self, batch: Batch) -> None:
        self.bans.enforce(batch)
        if batch.erased:
            drop_erased(self.store, batch)
        hosts = {record.host for record in batch.records}
        bloat = {host: self.bloat.get(domain_of(host), 0) for host in hosts} if self.bloat else {}
        for record in batch.records:
            if record.waiting:
                record.bloat = bloat.get(record.host, 0)
                record.score = self._order.score(record) - _PER_NUMBER * record.number
        self.store.commit(batch, self._order.host_score)
        self._changed_hosts.update(hosts)
