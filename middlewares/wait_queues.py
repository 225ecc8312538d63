"""The requests that wait for a limiter, first come, first served. Only the first is ever woken."""

from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from scrapy_forager.policies.politeness.limiters import Limiter
from scrapy_forager.scheduler_ext.waiting import Condition


class WaitQueues:
    def __init__(self) -> None:
        self._queues: dict[Limiter, deque[Condition]] = {}

    def __contains__(self, limiter: Limiter) -> bool:
        return limiter in self._queues

    @asynccontextmanager
    async def front_of(self, limiter: Limiter) -> AsyncIterator[Condition]:
        """Wait to be first, and get the condition that is notified when the limiter may have room."""
        condition, queue = Condition(), self._queues.setdefault(limiter, deque())
        queue.append(condition)
        try:
            while queue[0] is not condition:
                await condition.wait()
            yield condition
        finally:
            queue.remove(condition)
            if queue:
                queue[0].notify_soon()
            else:
                del self._queues[limiter]

    def notify(self, limiters: Iterable[Limiter]) -> None:
        for limiter in limiters:
            if queue := self._queues.get(limiter):
                queue[0].notify_soon()
