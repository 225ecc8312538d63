"""The requests that wait for a lane, first come, first served. Only the first of a line is ever woken."""

from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from scrapy_forager.scheduler_ext.politeness.lanes import Lane
from scrapy_forager.scheduler_ext.waiting import Bell


class Lines:
    def __init__(self) -> None:
        self._lines: dict[Lane, deque[Bell]] = {}

    def __contains__(self, lane: Lane) -> bool:
        return lane in self._lines

    @asynccontextmanager
    async def front_of(self, lane: Lane) -> AsyncIterator[Bell]:
        """Wait to be first in line, and get the bell that rings when the lane may have room."""
        bell, line = Bell(), self._lines.setdefault(lane, deque())
        line.append(bell)
        try:
            while line[0] is not bell:
                await bell.wait()
            yield bell
        finally:
            line.remove(bell)
            if line:
                line[0].ring_soon()
            else:
                del self._lines[lane]

    def stir(self, lanes: Iterable[Lane]) -> None:
        for lane in lanes:
            if line := self._lines.get(lane):
                line[0].ring_soon()
