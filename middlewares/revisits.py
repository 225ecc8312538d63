"""The `forager` spider's visits to a page: asking whether it has changed, and refusing half an answer."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.middlewares.asker import asker_of
from scrapy_forager.middlewares.throttle import NOT_A_PAGE
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.options import Render
from scrapy_forager.pages.compression import is_cut_short
from scrapy_forager.policies.revisits.validators import CONDITIONS, conditions
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import IS_UNCHANGED, Refusal
from scrapy_forager.scheduler_ext.parsing import header_values
from scrapy_forager.store.format import DISPLACED, HELD_FIELDS, LISTED, ON_REQUEST, SUBMITTED_DEAD, UNREPORTED

_NO_WHOLE_PAGE = (202, 204, 206)
_CUT_SHORT = Reason(Code.CUT_SHORT, "only a part of its body came")
_LARGEST = 2**30  # where DOWNLOAD_MAXSIZE sets no limit


class RevisitMiddleware(Component):
    """It stands nearer to the network than redirects and retries, which so never copy its headers."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._options, self._tracker = context.options, context.tracker
        self._asks = not crawler.settings.getbool("HTTPCACHE_ENABLED")  # a cache would keep the 304
        self._wanted = set(ON_REQUEST).intersection(self._options.fields)
        self._largest = crawler.settings.getint("DOWNLOAD_MAXSIZE") or _LARGEST

    def process_request(self, request: Request) -> None:
        visit = self._tracker.get(request)
        if not (visit and visit.record and visit.record.metadata):
            return
        metadata = visit.record.read_metadata()
        if UNREPORTED in metadata:
            raise Refusal(State.REDIRECT, visit.record.reason)
        if DISPLACED in metadata:
            _, url, similarity = metadata[DISPLACED]
            raise Refusal(State.DUPLICATE, Reason(Code.NEAR_DUPLICATE, f"{similarity:.0%} the same as {url}"))
        if metadata.get(SUBMITTED_DEAD):
            raise Refusal(State.DEAD, Reason(Code.SUBMITTED, "it was reported as removed"))
        # A page may have been stored before its site was to be rendered, or a field was wanted.
        is_whole_page = (
            visit.record.state is State.STORED
            and self._options.render_for(visit.record.host) is not Render.ALWAYS
            and self._wanted.issubset(metadata.get(HELD_FIELDS, ()))
        )
        if self._asks and (is_whole_page or LISTED in metadata):
            request.headers.update(conditions(metadata))

    def process_response(self, request: Request, response: Response) -> Response:
        visit = self._tracker.get(request)
        if not (visit and visit.record):
            # A probe or the check of a canonical link, whose answer may stand in for a page's.
            is_probe = request.meta.get("dont_redirect") and NOT_A_PAGE not in request.meta
            if is_probe or asker_of(request):
                self._refuse_if_cut(request, response)
            return response
        was_conditional = self._withdraw(request)
        if response.status in _NO_WHOLE_PAGE:
            raise Refusal(State.FAILED, Reason(Code.http(response.status)), response=response, excused=True)
        self._refuse_if_cut(request, response)
        if was_conditional and response.status == 304:
            request.meta.update({"handle_httpstatus_list": [304], IS_UNCHANGED: True})
        return response

    def _refuse_if_cut(self, request: Request, response: Response) -> None:
        if response.status != 200 or "download_stopped" in response.flags:  # we cut that one ourselves
            return
        codings = header_values(response, "Content-Encoding")
        largest = request.meta.get("download_maxsize") or self._largest
        if "dataloss" in response.flags or is_cut_short(response.body, codings, largest):
            raise Refusal(State.FAILED, _CUT_SHORT, response=response, excused=True)

    def process_exception(self, request: Request, exception: Exception) -> None:
        if self._tracker.get(request):
            self._withdraw(request)

    def _withdraw(self, request: Request) -> bool:
        withdrawn = [request.headers.pop(name, None) for name in CONDITIONS if self._asks]
        return any(withdrawn)
