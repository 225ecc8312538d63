"""Spreads a burst of answers over several turns of the event loop, so that timers and sockets get theirs."""

import time

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.asyncio import call_later

from scrapy_forager.scheduler_ext.waiting import Bell

_A_TURN = 0.015  # seconds of reading pages


class TurnstileMiddleware:
    """It stands just before the first middleware that parses a page."""

    def __init__(self) -> None:
        self._closes_at: float | None = None
        self._next_turn = Bell()

    async def process_response(self, request: Request, response: Response) -> Response:
        while self._closes_at is not None and time.monotonic() > self._closes_at:
            await self._next_turn.wait()
        if self._closes_at is None:
            self._closes_at = time.monotonic() + _A_TURN
            call_later(0, self._reopen)
        return response

    def _reopen(self) -> None:
        self._closes_at = None
        self._next_turn.ring()
