"""Fetches a sample of pages again as a browser that comes from a search engine. It only reports."""

import logging

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from scrapy_forager.middlewares.probes import answer_of, ask, is_page_request
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.policies.junk.cloaking import difference
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store.format import CLOAKING

logger = logging.getLogger(__name__)

BROWSER = {
    "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Referer": "https://www.google.com/",
}
_AS_BROWSER = "forager_as_browser"
_PAGES_LISTED = 20


class CloakingMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._run, self._tracker = context.run, context.tracker
        self._share = context.options.cloaking_sample
        if not self._share or context.compat.is_trial:
            raise NotConfigured
        self._reported: set[str] = set()
        self._listed: dict[str, dict[str, str]] = {}  # the pages that differ, and how, by host

    def process_request(self, request: Request) -> None:
        # Only here, once robots.txt has been read under the crawler's own name.
        if request.meta.get(_AS_BROWSER):
            request.headers.update(BROWSER)

    async def process_response(self, request: Request, response: Response) -> Response:
        is_page = response.status == 200 and isinstance(response, HtmlResponse) and is_page_request(request)
        if not is_page or url_key(request.url) % 2**32 >= self._share * 2**32:
            return response
        ours = answer_of(response)
        if not (theirs := await ask(self._crawler, request, ours.url, **{_AS_BROWSER: True})):
            return response
        self._run.count("cloaking/checked")
        how = difference(ours, theirs)
        if how:
            again = await ask(self._crawler, request, ours.url)
            how = difference(ours, theirs, again) if again else None
        await self._note(ours.url, how)
        return response

    async def _note(self, url: str, how: str | None) -> None:
        host = host_of(url)
        if how:
            self._run.count("cloaking/different")
            if host not in self._reported:
                self._reported.add(host)
                logger.warning("%s may be cloaking: at %s, %s.", host, url, how)
        if not self._tracker.schedules:
            return
        stored = await self._run.writer.site_state(f"{CLOAKING} {host}") or {}
        known = self._listed.get(host, stored)  # another page may have been noted meanwhile
        pages = {other: way for other, way in {**known, url: how}.items() if way}
        if pages != known and len(pages) <= _PAGES_LISTED:
            self._listed[host] = pages
            self._run.writer.set_site_state(f"{CLOAKING} {host}", pages or None)
