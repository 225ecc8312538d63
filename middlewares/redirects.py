"""Redirects of every kind, with one hop limit and one loop check."""

from dataclasses import replace
from typing import Any, cast

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import redirect as stock
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings
from scrapy.utils.response import get_meta_refresh

from scrapy_forager.pages.redirects import Kind, Redirect, may_redirect, page_redirect
from scrapy_forager.pages.urls import host_of, origin_of, resolve, url_key, without_credentials
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.hops import LEFT_AT_ONCE, REASONS, hops_of
from scrapy_forager.scheduler_ext.parsed import header_values, page_of
from scrapy_forager.scheduler_ext.url_spider import UrlSpider
from scrapy_forager.store.records import State

_LOGIN_META = ("http_user", "http_pass")
# The request's own `dont_filter`, while a hop back into the chain has to pass the filter.
_OWN_DONT_FILTER = "forager_dont_filter"


class Redirector(stock.BaseRedirectMiddleware):
    """What all kinds share. Scrapy's base class counts hops and keeps headers from other origins."""

    crawler: Crawler

    def _build_redirect_request(
        self, source_request: Request, response: Response, *, url: str, **kwargs: Any
    ) -> Request:
        if isinstance(self.crawler.spider, UrlSpider):  # as for a link: no fragment, and no login
            url = resolve(url) or url
        redirected = super()._build_redirect_request(source_request, response, url=url, **kwargs)
        meta, source = redirected.meta, source_request.url
        if origin_of(redirected.url) != origin_of(source) and not meta.get("http_auth_domain"):
            for name in _LOGIN_META:
                meta.pop(name, None)
        if meta.get("download_slot") == host_of(source) != host_of(redirected.url):
            del meta["download_slot"]
        return redirected

    def _redirect(self, redirected: Request, request: Request, reason: Any) -> Request:
        unfiltered = redirected.meta.pop(_OWN_DONT_FILTER, request.dont_filter)
        target = url_key(redirected.url)
        earlier = [url_key(url) for url in (*request.meta.get("redirect_urls", ()), request.url)].count(
            target
        )
        # One return is how a cookie gate works. A spider that turns the filter off may be polling.
        if earlier > 1 and (not unfiltered or request.meta.get("retry_times")):
            raise Refusal(
                State.FAILED, f"redirect-loop: it leads back to {without_credentials(redirected.url)}"
            )
        try:
            super()._redirect(redirected, request, reason)
        except IgnoreRequest:
            raise Refusal(State.FAILED, "too-many-redirects: max redirections reached") from None
        redirected.dont_filter = unfiltered or earlier > 0
        if earlier:
            redirected.meta[_OWN_DONT_FILTER] = unfiltered
        self.crawler.stats.inc_value(f"forager/hops/{hops_of(redirected)[-1]['kind']}")
        return redirected

    def _go(self, request: Request, response: Response, url: str, kind: Kind) -> Request:
        return self._redirect(
            self._redirect_request_using_get(request, response, url), request, REASONS[kind]
        )

    @staticmethod
    def _arrived(request: Request, response: Response) -> Response:
        request.meta["forager_redirects"] = hops_of(request)
        return response


class HttpRedirectMiddleware(Redirector, stock.RedirectMiddleware):
    """30x answers. It runs before the body is decompressed, which on a redirect may be broken."""

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        try:
            result: Request | Response = super().process_response(request, response)
        except ValueError:  # a Location that is no URL
            result = response
        return result if isinstance(result, Request) else self._arrived(request, result)


class PageRedirectMiddleware(Redirector):
    """The Refresh header, meta refresh and JavaScript."""

    enabled_setting = "METAREFRESH_ENABLED"

    def __init__(self, settings: BaseSettings) -> None:
        super().__init__(settings)
        self._longest_delay = settings.getfloat("METAREFRESH_MAXDELAY")
        self._ignored_tags = settings.getlist("METAREFRESH_IGNORE_TAGS")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if (
            request.meta.get("dont_redirect")
            or request.method == "HEAD"
            or not request.url.startswith("http")
        ):
            return self._arrived(request, response)
        found = self._find(request, response)
        if found is None or found.delay >= self._longest_delay or not self._counts(response, found.kind):
            return self._arrived(request, response)
        redirected = self._go(request, response, found.url, found.kind)
        if found.kind is not Kind.JS and found.delay == 0:
            redirected.meta[LEFT_AT_ONCE] = [*request.meta.get(LEFT_AT_ONCE, ()), request.url]
        return redirected

    def _find(self, request: Request, response: Response) -> Redirect | None:
        header = next(iter(header_values(response, "Refresh")), None)
        worth_parsing = header or isinstance(self.crawler.spider, UrlSpider) or may_redirect(response.body)
        page = page_of(response) if worth_parsing else None
        new_cookie = "Set-Cookie" in response.headers and request.url not in request.meta.get(
            "redirect_urls", ()
        )
        found = page_redirect(response.url, header, page, new_cookie=new_cookie) if header or page else None
        if found is None and page and "noscript" not in self._ignored_tags:
            delay, target = get_meta_refresh(cast(HtmlResponse, response), self._ignored_tags)
            found = page_redirect(response.url, f"{delay};url={target}", page) if target else None
            return found and replace(found, kind=Kind.META)
        return found

    def _counts(self, response: Response, kind: Kind) -> bool:
        """An error page that sends its reader home is still an error. Scrapy follows a meta refresh
        whatever the status, though, and another spider may rely on that.
        """
        return 200 <= response.status < 300 or (
            kind is Kind.META and not isinstance(self.crawler.spider, UrlSpider)
        )


class RedirectMiddleware:
    """Follows 30x, Refresh header, meta refresh and JavaScript redirects, under any scheduler."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._parts: list[HttpRedirectMiddleware | PageRedirectMiddleware] = []
        for part in (HttpRedirectMiddleware, PageRedirectMiddleware):
            if crawler.settings.getbool(part.enabled_setting):
                self._parts.append(part.from_crawler(crawler))
        if not self._parts:
            raise NotConfigured

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "RedirectMiddleware":
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        for part in self._parts:
            if isinstance(part, PageRedirectMiddleware):
                response = self._decompressed(request, response)
            if isinstance(result := part.process_response(request, response), Request):
                return result
        return response

    def _decompressed(self, request: Request, response: Response) -> Response:
        """Listed in the place of Scrapy's own redirect middleware, this one comes before decompression."""
        if "Content-Encoding" in response.headers and (
            unpacker := self._crawler.get_downloader_middleware(HttpCompressionMiddleware)
        ):
            unpacked = unpacker.process_response(request, response)
            return unpacked if isinstance(unpacked, Response) else response
        return response
