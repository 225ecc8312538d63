"""The requests that wait for a limiter, first come, first served. Only the first of a line is ever woken."""

from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from scrapy_forager.policies.politeness.limiters import Limiter
from scrapy_forager.scheduler_ext.waiting import Condition


class Lines:
    def __init__(self) -> None:
        self._lines: dict[Limiter, deque[Condition]] = {}

    def __contains__(self, limiter: Limiter) -> bool:
        return limiter in self._lines

    @asynccontextmanager
    async def front_of(self, limiter: Limiter) -> AsyncIterator[Condition]:
        """Wait to be first in line, and get the bell that rings when the limiter may have room."""
        condition, line = Condition(), self._lines.setdefault(limiter, deque())
        line.append(condition)
        try:
            while line[0] is not condition:
                await condition.wait()
            yield condition
        finally:
            line.remove(condition)
            if line:
                line[0].notify_soon()
            else:
                del self._lines[limiter]

    def stir(self, limiters: Iterable[Limiter]) -> None:
        for limiter in limiters:
            if line := self._lines.get(limiter):
                line[0].notify_soon()
