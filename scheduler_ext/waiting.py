"""Waiting that works on any of Scrapy's event loops, with a reactor or without."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from typing import Any, Generic, TypeVar

from scrapy.utils.asyncio import call_later, is_asyncio_available, sleep
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

_K = TypeVar("_K")
_T = TypeVar("_T")

_WORK_A_TURN = 0.02


async def run_on(executor: Executor, function: Callable[..., _T], *arguments: Any) -> _T:
    return await result_of(executor.submit(function, *arguments))


async def result_of(future: Future[_T]) -> _T:
    if is_asyncio_available():
        return await asyncio.wrap_future(future)
    from twisted.internet import reactor  # importing it any earlier would install one

    finished: Deferred[Future[_T]] = Deferred()
    future.add_done_callback(lambda _: reactor.callFromThread(finished.callback, future))
    return (await finished).result()


def loop_caller() -> Callable[[Callable[[], object]], object]:
    """What another thread can have a function called by, on the event loop that is running here."""
    if is_asyncio_available():
        return asyncio.get_running_loop().call_soon_threadsafe
    from twisted.internet import reactor

    call: Callable[[Callable[[], object]], object] = reactor.callFromThread
    return call


class Condition:
    """Wakes all who wait when it is notified."""

    def __init__(self) -> None:
        self._waiters: dict[Deferred[None], None] = {}

    async def wait(self, timeout: float | None = None) -> None:
        waiter: Deferred[None] = Deferred()
        self._waiters[waiter] = None
        timer = None if timeout is None else call_later(timeout, self._wake, waiter)
        try:
            await maybe_deferred_to_future(waiter)
        finally:
            if timer:
                timer.cancel()

    def notify(self) -> None:
        for waiter in list(self._waiters):
            self._wake(waiter)

    def notify_soon(self) -> None:
        """Notify once the caller is done. Without asyncio, a waiter would run within `notify`."""
        if self._waiters:
            call_later(0, self.notify)

    def _wake(self, waiter: Deferred[None]) -> None:
        if waiter in self._waiters:
            del self._waiters[waiter]
            waiter.callback(None)


class TimeSlicer:
    """Spreads a burst of work over several turns of the event loop, so that timers and sockets get theirs."""

    def __init__(self) -> None:
        self._closes_at: float | None = None

    async def enter(self) -> None:
        while self._closes_at is not None and time.monotonic() > self._closes_at:
            await sleep(0)
        if self._closes_at is None:
            self._closes_at = time.monotonic() + _WORK_A_TURN
            call_later(0, self._reopen)

    def _reopen(self) -> None:
        self._closes_at = None


class SingleFlight(Generic[_K, _T]):
    """Lets all who want the same thing at the same time share one piece of work."""

    def __init__(self) -> None:
        self._running: dict[_K, tuple[Condition, list[_T]]] = {}

    async def run(self, key: _K, work: Callable[[], Awaitable[_T]]) -> _T:
        while key in self._running:
            finished, results = self._running[key]
            await finished.wait()
            if results:
                return results[0]
        finished, results = self._running[key] = Condition(), []
        try:
            results.append(await work())
            return results[0]
        finally:
            del self._running[key]
            finished.notify()
