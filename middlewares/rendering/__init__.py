"""Swaps the `forager` spider's answer for the page that a browser builds from it, where that pays."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from scrapy_forager.browser.messages import LaunchError
from scrapy_forager.middlewares.parse import ParseMiddleware
from scrapy_forager.middlewares.probes import RENDERED
from scrapy_forager.middlewares.rendering.renderer import Renderer
from scrapy_forager.middlewares.rendering.sampler import Sampler
from scrapy_forager.middlewares.rendering.shells import Shells
from scrapy_forager.middlewares.throttle import NOT_A_PAGE
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.options import Render
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.quality import SHELL
from scrapy_forager.pages.redirects import is_followed
from scrapy_forager.pages.urls import host_of, without_credentials, without_route
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal, SiteClosed
from scrapy_forager.scheduler_ext.parsing import parsed

_IDLE_ROUTE = Reason(Code.ALIAS, "its page has no script to give the route a meaning")


class RenderMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._options, self._tracker = context.options, context.tracker
        self._parsing = ParseMiddleware(crawler)
        self._renderer = Renderer(crawler)
        self._sampler = Sampler(crawler, self._renderer)
        self._shells = Shells(crawler)

    def process_request(self, request: Request) -> None:
        if self._tracker.get(request):  # a retry has its forerunner's `meta`
            request.meta.pop(RENDERED, None)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        is_page = isinstance(response, HtmlResponse) and NOT_A_PAGE not in request.meta
        if not (is_page and 200 <= response.status < 300 and (page := parsed(response)).is_page):
            return response
        is_route = without_route(request.url) != request.url  # which the source's parse knows nothing of
        if page.redirect and not is_route and is_followed(page.redirect, page.url, page.uncut_text):
            return response
        visit = self._tracker.get(request)
        try:
            if visit:
                rendered = await self._for_visit(request, response, page)
            else:  # a probe is to be compared with a page, and so comes the same way
                is_wanted = request.meta.get(RENDERED) and self._renderer.is_available
                rendered = await self._renderer.render(request, response) if is_wanted else None
        except SiteClosed:
            if not visit:
                raise
            visit.postpone()
            return request
        if rendered is None:
            return response
        request.meta[RENDERED] = True
        return await self._parsing.process_response(request, rendered)

    async def _for_visit(self, request: Request, response: Response, page: ParsedPage) -> Response | None:
        """The page as a browser has built it, unless the answer is to be taken as it is."""
        mode, url = self._options.render_for(host_of(request.url)), without_credentials(request.url)
        document = without_route(url) if without_route(url) != url else None
        if document and not page.has_scripts:
            raise Refusal(State.SKIPPED, _IDLE_ROUTE, leads_to=document)
        was_rendered = page.was_rendered and page.has_scripts
        if mode is not Render.NEVER and self._renderer.is_available:
            try:
                if mode is Render.ALWAYS or document or page.is_shell or was_rendered:
                    return await self._renderer.render(request, response)
                return await self._sampler.render(request, response, page) if page.has_scripts else None
            except LaunchError:
                pass
        if document or page.is_shell or (was_rendered and mode is not Render.NEVER):
            self._shells.note_one(is_stored=page.was_rendered)
            if document or was_rendered:  # else it is thin, and its links are followed
                raise Refusal(State.SKIPPED, SHELL, leads_to=document)
        return None
