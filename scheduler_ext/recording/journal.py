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

from scrapy_forager.errors import ForagerError
from scrapy_forager.scheduler_ext.outcomes import Lead, Visit
from scrapy_forager.scheduler_ext.recording.ledger import Ledger
from scrapy_forager.scheduler_ext.recording.posting import Receipt
from scrapy_forager.scheduler_ext.supply import Supply, Wants, supply
from scrapy_forager.scheduler_ext.waiting import Bell, run_on
from scrapy_forager.store.records import Batch

_T = TypeVar("_T")

_INTERVAL = 1.0
_MOST_LEADS = 2_000
_MOST_LINKS = 4_000


class Reader(Protocol):
    """Reads from the store in the same trip as each commit."""

    def wants(self) -> Wants: ...

    def supplied(self, supply: Supply, visits: list[Visit]) -> None: ...


class CheckIn(Protocol):
    """Deals with the other workers in the same trip as a commit."""

    def open(self, receipt: Receipt) -> None:
        """On the store's thread, between the commit and the reading."""

    def close(self) -> None:
        """On the store's thread, after the reading."""


class Teammate(Protocol):
    def check_in(self) -> CheckIn: ...

    def checked_in(self, check_in: Any) -> None: ...


class Journal:
    def __init__(self, ledger: Ledger, facts: dict[str, Any], failed: Callable[[Exception], None]) -> None:
        self.ledger = ledger
        self.store = ledger.store
        self.facts = facts
        self.reader: Reader | None = None
        self.teammate: Teammate | None = None
        self.fact_listeners: list[Callable[[dict[str, Any]], None]] = []  # told what other workers wrote
        self.after_lapse: list[Callable[[], None]] = []  # told that visits are void, and will be made again
        self.before_commit: list[Callable[[], None]] = []
        self.after_commit: list[Callable[[list[Visit], Receipt], None]] = []
        self.batch_size = 200
        self.broken = False
        self._failed = failed
        self._thread = ThreadPoolExecutor(1, "forager-store")
        self._leads: list[Lead] = []
        self._visits: list[Visit] = []
        self._links = 0  # on the pages of those visits
        self._batch = Batch()
        self._timer: CallLaterResult | None = None
        self._due_at = float("inf")
        self._committing = False
        self._committed = Bell()
        self._closed = False
        self._released = False  # the store; `start` and other stragglers may still call
        self.last_commit = 0.0

    @property
    def is_clear(self) -> bool:
        return not (self._leads or self._visits or self._committing)

    @property
    def is_behind(self) -> bool:
        """Whether the crawl should wait for the store, so that memory does not fill with links."""
        return self._links >= 2 * _MOST_LINKS

    async def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        return await run_on(self._thread, function, *arguments)

    def call_blocking(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """As `call`, for another thread."""
        return self._thread.submit(function, *arguments).result()

    def add_lead(self, lead: Lead) -> None:
        self._leads.append(lead)
        if len(self._leads) >= _MOST_LEADS:
            self.commit_within(0)

    def add_visit(self, visit: Visit) -> None:
        self._visits.append(visit)
        self._links += len(visit.leads)
        is_full = len(self._visits) >= self.batch_size or self._links >= _MOST_LINKS
        self.commit_within(0 if is_full else _INTERVAL)

    def set_fact(self, name: str, value: Any) -> None:
        if self.facts.get(name) != value:
            self.facts[name] = self._batch.facts[name] = value

    def take_facts(self, facts: dict[str, Any]) -> None:
        """Catch up with the store's facts, except those that are about to be replaced."""
        news = {n: v for n, v in facts.items() if n not in self._batch.facts and self.facts.get(n) != v}
        self.facts.update(news)
        for listener in self.fact_listeners:
            listener(news)

    def set_lore(self, name: str, value: Any) -> None:
        """Keep what was learned about a site, from the next commit on. `value` must not change after this."""
        self._batch.lore[name] = value

    def acknowledge(self, messages: Iterable[int]) -> None:
        """Take messages out of the inbox, in the same commit as the leads that they have given."""
        self._batch.delivered.extend(messages)

    async def lore(self, name: str) -> Any:
        if name in self._batch.lore:
            return self._batch.lore[name]
        return (await self.call(self.store.lore, [name])).get(name)

    async def keep_up(self) -> None:
        """Hold back a source of leads that is faster than the store."""
        if len(self._leads) >= _MOST_LEADS:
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
        self._committed.ring()

    async def _exchange(self) -> None:
        for prepare in self.before_commit:
            prepare()
        leads, visits, batch = self._leads, self._take_visits(), self._batch
        self._leads, self._batch = [], Batch()
        wants = self.reader.wants() if self.reader else None
        check_in = self.teammate and self.teammate.check_in()

        def exchange() -> tuple[Receipt, Supply | None]:
            receipt = self.ledger.record(leads, visits, wants.notes if wants else (), batch)
            if check_in:
                check_in.open(receipt)
            supplied = supply(self.store, wants, receipt.hosts, self.ledger.sift) if wants else None
            if check_in:
                check_in.close()
            return receipt, supplied

        receipt, supplied = await self.call(exchange)
        if self.teammate and check_in:
            self.teammate.checked_in(check_in)
        for listener in self.after_commit:
            listener(visits, receipt)
        if self.reader and supplied:
            self.reader.supplied(supplied, visits)

    def _take_visits(self) -> list[Visit]:
        """A burst of pages is committed in parts, since every link takes a whole entry's memory there."""
        totals = list(accumulate(len(visit.leads) for visit in self._visits))
        count = bisect_left(totals, _MOST_LINKS) + 1
        taken, self._visits = self._visits[:count], self._visits[count:]
        self._links = sum(len(visit.leads) for visit in self._visits)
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

    async def close(self, last_facts: dict[str, Any]) -> None:
        """Of several workers, only the last to close writes `last_facts`."""
        crew = self.store.crew
        if not crew:
            self._batch.facts.update(last_facts)
        self._closed = True
        if self._timer:
            self._timer.cancel()
        await self.flush()
        self._released = True
        if crew and not self.broken:
            with suppress(ForagerError):  # then its lease runs out, and the next run finds little to resume
                await self.call(crew.leave, last_facts)
        await self.call(self.store.close)
        self._thread.shutdown()
