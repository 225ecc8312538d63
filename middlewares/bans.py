"""The last check that nothing asks for a forgotten address: no probe, witness or browser either."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.model.records import State
from scrapy_forager.policies.bans import FORGOTTEN
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal


class BanMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._committer = CrawlContext.of(crawler).run.writer.committer

    def process_request(self, request: Request) -> None:
        if self._committer.bans.cause(request.url):
            raise Refusal(State.SKIPPED, FORGOTTEN)

    def process_response(self, request: Request, response: Response) -> Response:
        """It may have been forgotten while it was under way."""
        self.process_request(request)
        return response


class LastBanMiddleware(BanMiddleware):
    """The same next to the network: after the wait for a turn, and before anything learns from the answer."""
