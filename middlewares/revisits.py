"""The `forager` spider's returns to a page: asking whether it has changed, or not asking at all."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.outcomes import LISTED, SUBMITTED_DEAD
from scrapy_forager.scheduler_ext.parsed import header_values
from scrapy_forager.scheduler_ext.revisits.moves import UNREPORTED
from scrapy_forager.scheduler_ext.revisits.validators import CONDITIONS, NOT_MODIFIED, conditions, validators
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.store.records import State


class RevisitMiddleware:
    """It stands nearer to the network than redirects and retries, which so never copy its headers."""

    def __init__(self, crawler: Crawler) -> None:
        self._session = Session.of(crawler)
        self._asks = not crawler.settings.getbool("HTTPCACHE_ENABLED")  # a cache would keep the 304

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        visit = self._session.visit_for(request)
        if not (visit and visit.entry and visit.entry.memo):
            return
        memo = visit.entry.recall()
        if UNREPORTED in memo:
            raise Refusal(State.REDIRECT, visit.entry.reason)
        if memo.get(SUBMITTED_DEAD):
            visit.memo[SUBMITTED_DEAD] = None
            raise Refusal(State.DEAD, "submitted: it was reported as removed")
        if self._asks and (visit.entry.state is State.STORED or LISTED in memo):
            request.headers.update(conditions(memo))

    def process_response(self, request: Request, response: Response) -> Response:
        visit = self._session.visit_for(request)
        if not (visit and visit.entry):
            return response
        if self._withdraw(request) and response.status == 304:
            visit.memo[NOT_MODIFIED] = visit.entry.recall().get(NOT_MODIFIED, 0) + 1
            request.meta["handle_httpstatus_list"] = [304]
        elif response.status == 200:
            headers = (header_values(response, name) or [""] for name in ("ETag", "Last-Modified", "Date"))
            visit.memo.update(validators(*(values[0] for values in headers)))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if self._session.visit_for(request):
            self._withdraw(request)

    def _withdraw(self, request: Request) -> bool:
        withdrawn = [request.headers.pop(name, None) for name in CONDITIONS if self._asks]
        return any(withdrawn)
