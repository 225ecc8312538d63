"""Runs rounds of PageRank on a thread of their own as the graph grows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.crawling.ranks import revisions
from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.policies.ordering.pagerank import round_is_due
from scrapy_forager.scheduler_ext.waiting import Condition, run_on
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import RANKED, RANKED_WHOLE

_T = TypeVar("_T")


class _StoppedError(Exception):
    pass


class Ranking:
    def __init__(self, writer: StoreWriter) -> None:
        self._writer = writer
        self._thread = ThreadPoolExecutor(1, "forager-rank")
        self._running = False
        self._stopping = False
        self._declined_at = 0
        self._ended = Condition()

    def keep_current(self) -> None:
        writer = self._writer
        due = round_is_due(
            writer.committer.visited, max(writer.crawl_state.get(RANKED, 0), self._declined_at)
        )
        if due and not (self._running or self._stopping):
            self._running = True
            deferred_from_coro(self._round(waiting_only=True))

    async def close(self, *, finished: bool) -> None:
        """Stop. A finished crawl first gets the ranks of its whole graph, for the runs after it."""
        self._stopping = True
        while self._running:
            await self._ended.wait()
        if finished and self._writer.committer.visited > self._writer.crawl_state.get(RANKED_WHOLE, 0):
            self._running, self._stopping = True, False
            await self._round(waiting_only=False)
        self._stopping = True
        self._thread.shutdown()

    async def _round(self, *, waiting_only: bool) -> None:
        visited = self._writer.committer.visited
        try:
            if await self._takes_role():
                await run_on(self._thread, self._rank, waiting_only)
                for state_name in [RANKED] if waiting_only else [RANKED, RANKED_WHOLE]:
                    self._writer.set_crawl_state(state_name, visited)
        except _StoppedError:
            pass
        except Exception as error:
            self._writer.fail(error)
        self._running = False
        self._ended.notify()

    async def _takes_role(self) -> bool:
        """Of several workers one ranks, for as long as it lives."""
        cluster = self._writer.store.cluster
        if cluster is None or await self._writer.call(cluster.take_role, "ranking"):
            return True
        self._declined_at = self._writer.committer.visited
        return False

    def _rank(self, waiting_only: bool) -> None:
        store = self._writer.store
        graph = Graph(partial(self._call, store.nodes), partial(self._call, store.edges))
        for write in revisions(graph, self._writer.committer, waiting_only=waiting_only):
            self._call(write)

    def _call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Use the store in short turns, between the crawl's own."""
        if self._stopping or self._writer.broken:
            raise _StoppedError
        return self._writer.call_blocking(function, *arguments)
