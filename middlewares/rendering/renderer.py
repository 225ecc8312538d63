"""One page's turn in the browser."""

import logging
from contextlib import closing

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.browser.chromium import Browser
from scrapy_forager.browser.messages import LaunchError, Rendered, RenderError
from scrapy_forager.middlewares.probes import RENDERED, probe
from scrapy_forager.middlewares.rendering.subrequests import Subrequests, resource_of
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.urls import document_key, resolve, split_query, url_key, without_credentials
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal, SiteClosed
from scrapy_forager.scheduler_ext.parsing import RenderedResponse
from scrapy_forager.scheduler_ext.waiting import result_of

logger = logging.getLogger(__package__)


class Renderer:
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._crawler, self._compat, self._run = crawler, context.compat, context.run
        self._browser = context.browser and Browser(context.browser, crawler.settings["USER_AGENT"])
        self._subrequests = Subrequests(crawler)
        if self._browser:
            crawler.signals.connect(self._browser.close, signals.spider_closed)

    @property
    def is_available(self) -> bool:
        return bool(self._browser)

    async def render(self, request: Request, response: Response) -> RenderedResponse:
        """Raises a Refusal that is no sign of the page's end, or LaunchError."""
        if not self._browser:
            raise LaunchError
        if self._compat.closing:
            raise SiteClosed
        url = without_credentials(request.url)
        try:
            with closing(self._subrequests.of_page(request)) as requests:
                rendered = await result_of(self._browser.render(url, resource_of(response), requests.fetch))
        except LaunchError as error:
            if self._browser:
                logger.error("The browser could not be started, so this run renders no more. %s", error)
            self._browser = None
            raise
        except RenderError as error:
            if self._compat.closing:
                raise SiteClosed from None
            self._run.count("render/failed")
            logger.warning("%s could not be rendered: %s.", url, error)
            raise Refusal(State.FAILED, Reason(Code.RENDER_FAILED, str(error)), excused=True) from None
        if requests.failed and self._compat.closing:
            raise SiteClosed
        self._run.count("render/pages")
        logger.debug("Rendered %s", url)
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        built: RenderedResponse = response.replace(
            cls=RenderedResponse,
            url=request.url,  # with its route
            headers=headers,
            body=rendered.html.encode(errors="replace"),
            encoding="utf-8",
            flags=[*response.flags, "rendered"],
        )
        built.source, built.failed, built.refused = response, requests.failed, requests.refused
        built.navigation = await self._navigation(request, rendered)
        return built

    async def _navigation(self, request: Request, rendered: Rendered) -> str | None:
        """A router may also put an address in the bar that only it understands, or only adjust the query."""
        if rendered.navigation or not (shown := resolve(rendered.url)):
            return rendered.navigation and resolve(rendered.navigation)
        if url_key(split_query(shown)[0]) == url_key(split_query(request.url)[0]):
            return None
        if document_key(shown) == document_key(request.url):
            return shown
        if not request.meta.get("dont_redirect"):
            answer = await probe(self._crawler, request, shown, **{RENDERED: False})
            return shown if answer and answer.status == 200 else None
        return None
