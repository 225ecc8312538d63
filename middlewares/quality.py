"""For other spiders: notes what the guesses about junk need, and withholds thin and cheating pages."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Decision
from scrapy_forager.options import Guess
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.parsing import page_of


class QualityMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._tracker, self._guesses = context.tracker, context.guesses

    def process_response(self, request: Request, response: Response) -> Response:
        visit = self._tracker.get(request)
        is_page = 200 <= response.status < 300 and request.method == "GET"
        page = page_of(response) if visit and is_page else None
        if not (visit and page and (reading := page.reading)) or page.problem:
            return response
        guess = Guess(reading.fault.code) if reading.fault else None
        if guess and not self._guesses.acts_on(guess, host_of(request.url)):
            self._guesses.count_unheeded(guess)
            reading = reading._replace(fault=None)
        visit.settle(Decision(reading=reading))
        if reading.fault:
            raise Refusal(State.SKIPPED, reading.fault)
        return response
