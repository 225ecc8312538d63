"""The first screen."""

import asyncio
import time
from collections.abc import Callable

from aiohttp import web

from scrapy_forager.commands.report.answers import page
from scrapy_forager.commands.report.contents import Report
from scrapy_forager.errors import ForagerError

routes = web.RouteTableDef()

_FRESH_FOR = 3.0
_REST = 4  # times as long as a report took, before another is made
_PATIENCE = 1.0  # for a newer report, when there is an older one to show


class LatestReport:
    """One report is made at a time, only when asked for, and seldom if it takes long."""

    def __init__(self, make: Callable[[], Report], clock: Callable[[], float] = time.monotonic) -> None:
        self._make, self._clock = make, clock
        self._report: Report | None = None
        self._making: asyncio.Task[Report] | None = None
        self._good_until = 0.0

    async def get(self, patience: float = _PATIENCE) -> tuple[Report, bool]:
        """The report, and whether a newer one is on its way."""
        if self._report and self._clock() < self._good_until:
            return self._report, False
        if self._making is None or self._making.done():
            self._making = asyncio.create_task(self._renew())
        making = self._making
        await asyncio.wait([making], timeout=patience if self._report else None)
        return (self._report, True) if self._report and not making.done() else (making.result(), False)

    async def _renew(self) -> Report:
        started = self._clock()
        try:
            report = self._report = await asyncio.to_thread(self._make)
        except ForagerError:
            self._report = None  # so that the next reader waits, and sees the error
            raise
        self._good_until = self._clock() + max(_FRESH_FOR, _REST * (self._clock() - started))
        return report


LATEST = web.AppKey("latest", LatestReport)


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    report, outdated = await request.app[LATEST].get()
    return page(request, "report.html", report=report, outdated=outdated)
