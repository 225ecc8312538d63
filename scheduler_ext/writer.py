"""The event loop's way to the store: it gathers what happened and commits it on the store's thread."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from typing import Any, Protocol, TypeVar

from scrapy.utils.asyncio import CallLaterResult, call_later
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Batch
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import Outlink, Visit
from scrapy_forager.scheduler_ext.refill import Refill, RefillRequest, read_refill
from scrapy_forager.scheduler_ext.waiting import Condition, run_on
from scrapy_forager.store.format import ARGUMENTS

_T = TypeVar("_T")

_INTERVAL = 1.0
_MOST_OUTLINKS = 2_000
_MOST_LINKS = 4_000
_MOST_NAMES = 20_000


class Reader(Protocol):
    """Reads from the store in the same trip as each commit."""

    def wants(self) -> RefillRequest: ...

    def refilled(self, refill: Refill, visits: list[Visit]) -> None: ...


class Heartbeat(Protocol):
    """Deals with the other workers in the same trip as a commit."""

    def open(self, result: CommitResult) -> None:
        """On the store's thread, between the commit and the reading."""

    def close(self) -> None:
        """On the store's thread, after the reading."""


class ClusterMember(Protocol):
    def heartbeat(self) -> Heartbeat: ...

    def heartbeat_sent(self, heartbeat: Any) -> None: ...


class StoreWriter:
    def __init__(
        self, committer: Committer, crawl_state: dict[str, Any], failed: Callable[[Exception], None]
    ) -> None:
        self.committer = committer
        self.store = committer.store
        self.crawl_state = crawl_state
        # Whether all that the store holds has passed through here.
        self.is_sole_writer = not (crawl_state.keys() - {ARGUMENTS} or self.store.cluster)
        # The names given to `set_site_state`, while they are few. Any other needs no trip to the store.
        self._names: set[str] | None = set() if self.is_sole_writer else None
        self.reader: Reader | None = None
        self.member: ClusterMember | None = None
        self.state_listeners: list[Callable[[dict[str, Any]], None]] = []  # told what other workers wrote
        self.after_lapse: list[Callable[[], None]] = []  # told that visits are void, and will be made again
        self.before_commit: list[Callable[[], None]] = []
        self.after_commit: list[Callable[[list[Visit], CommitResult], None]] = []
        self.batch_size = 200
        self.broken = False
        self._failed = failed
        self._thread = ThreadPoolExecutor(1, "forager-store")
        self._outlinks: list[Outlink] = []
        self._visits: list[Visit] = []
        self._links = 0  # on the pages of those visits
        self._batch = Batch()
        self._timer: CallLaterResult | None = None
        self._due_at = float("inf")
        self._committing = False
        self._committed = Condition()
        self._closed = False
        self._released = False  # the store; `start` and other stragglers may still call
        self.last_commit = 0.0

    @property
    def is_clear(self) -> bool:
        return not (self._outlinks or self._visits or self._committing)

    @property
    def is_behind(self) -> bool:
        """Whether the crawl should wait for the store, so that memory does not fill with links."""
        return self._links >= 2 * _MOST_LINKS

    async def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        return await run_on(self._thread, function, *arguments)

    def call_blocking(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """As `call`, for another thread."""
        return self._thread.submit(function, *arguments).result()

    def add_outlink(self, outlink: Outlink) -> None:
        self._outlinks.append(outlink)
        if len(self._outlinks) >= _MOST_OUTLINKS:
            self.commit_within(0)

    def add_visit(self, visit: Visit) -> None:
        self._visits.append(visit)
        self._links += len(visit.outlinks)
        is_full = len(self._visits) >= self.batch_size or self._links >= _MOST_LINKS
        self.commit_within(0 if is_full else _INTERVAL)

    def set_crawl_state(self, name: str, value: Any) -> None:
        if self.crawl_state.get(name) != value:
            self.crawl_state[name] = self._batch.crawl_state[name] = value

    def take_crawl_state(self, crawl_state: dict[str, Any]) -> None:
        """Catch up with the store's crawl state, except what is about to be replaced."""
        news = {
            n: v
            for n, v in crawl_state.items()
            if n not in self._batch.crawl_state and self.crawl_state.get(n) != v
        }
        self.crawl_state.update(news)
        for listener in self.state_listeners:
            listener(news)

    def set_site_state(self, name: str, value: Any) -> None:
        """Keep what was learned about a site, from the next commit on. `value` must not change after this."""
        self._batch.site_state[name] = value
        if self._names is not None:
            self._names.add(name)
            if len(self._names) > _MOST_NAMES:
                self._names = None

    def acknowledge(self, messages: Iterable[int]) -> None:
        """Take messages out of the inbox, in the same commit as the outlinks that they have given."""
        self._batch.delivered.extend(messages)

    async def site_state(self, name: str) -> Any:
        """What `set_site_state` was given, in this run or another."""
        if name in self._batch.site_state:
            return self._batch.site_state[name]
        if self._names is not None and name not in self._names:
            return None
        return (await self.call(self.store.site_state, [name])).get(name)

    async def keep_up(self) -> None:
        """Hold back a source of outlinks that is faster than the store."""
        if len(self._outlinks) >= _MOST_OUTLINKS:
            await self.commit()

    def commit_within(self, seconds: float) -> None:
        at = time.monotonic() + seconds
        if at < self._due_at and not self._closed:
            self._due_at = at
            if not self._committing:
                self._set_timer()

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        wait = max(self._due_at - time.monotonic(), 0)
        self._timer = call_later(wait, lambda: self._committing or deferred_from_coro(self.commit()))

    async def commit(self) -> None:
        while self._committing:
            await self._committed.wait()
        if self.broken or self._released:
            return
        self._committing, self._due_at = True, time.monotonic() + _INTERVAL
        try:
            await self._exchange()
        except Exception as error:
            self.fail(error)
        self._committing, self.last_commit = False, time.monotonic()
        if not self._closed:
            self._set_timer()
        self._committed.notify()

    async def _exchange(self) -> None:
        for prepare in self.before_commit:
            prepare()
        outlinks, visits, batch = self._outlinks, self._take_visits(), self._batch
        self._outlinks, self._batch = [], Batch()
        wants = self.reader.wants() if self.reader else None
        heartbeat = self.member and self.member.heartbeat()

        def exchange() -> tuple[CommitResult, Refill | None]:
            result = self.committer.commit(outlinks, visits, wants.notes if wants else (), batch)
            if heartbeat:
                heartbeat.open(result)
            refilled = read_refill(self.store, wants, result.hosts, self.committer.sift) if wants else None
            if heartbeat:
                heartbeat.close()
            return result, refilled

        result, refilled = await self.call(exchange)
        if self.member and heartbeat:
            self.member.heartbeat_sent(heartbeat)
        for listener in self.after_commit:
            listener(visits, result)
        if self.reader and refilled:
            self.reader.refilled(refilled, visits)

    def _take_visits(self) -> list[Visit]:
        """A burst of pages is committed in parts, since every link takes a whole record's memory there."""
        totals = list(accumulate(len(visit.outlinks) for visit in self._visits))
        count = bisect_left(totals, _MOST_LINKS) + 1
        taken, self._visits = self._visits[:count], self._visits[count:]
        self._links = sum(len(visit.outlinks) for visit in self._visits)
        if self._visits:
            self.commit_within(0)
        return taken

    async def flush(self) -> None:
        await self.commit()
        while self._committing or (self._visits and not self.broken):
            await self.commit()

    def fail(self, error: Exception) -> None:
        """Commit nothing more, so that the next run does again what this one could not keep."""
        if not (self.broken or self._released):
            self.broken = True
            self._failed(error)

    async def close(self, last_state: dict[str, Any]) -> None:
        """Of several workers, only the last to close writes `last_state`."""
        cluster = self.store.cluster
        if not cluster:
            self._batch.crawl_state.update(last_state)
        self._closed = True
        if self._timer:
            self._timer.cancel()
        await self.flush()
        self._released = True
        if cluster and not self.broken:
            with suppress(ForagerError):  # then its lease runs out, and the next run finds little to resume
                await self.call(cluster.leave, last_state)
        await self.call(self.store.close)
        self._thread.shutdown()
