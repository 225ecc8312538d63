"""Lets answers through to be parsed a few in each turn of the event loop."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.scheduler_ext.context import CrawlContext


class TurnstileMiddleware:
    """It stands just before the first middleware that parses a page."""

    def __init__(self, crawler: Crawler) -> None:
        self._turnstile = CrawlContext.of(crawler).time_slicer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        await self._turnstile.enter()
        return response
