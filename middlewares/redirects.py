"""Redirects of every kind, with one hop limit and one loop check."""

from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import redirect as stock
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.dupefilters import RFPDupeFilter
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.response import get_meta_refresh
from w3lib.url import safe_url_string

from scrapy_forager.middlewares.own_headers import carry_on, leave_headers_behind, remove_added_headers
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.pages.headers import location_in
from scrapy_forager.pages.redirects import Kind, Redirect, is_followed, may_redirect, parse_refresh
from scrapy_forager.pages.urls import (
    absolute,
    document_key,
    host_of,
    origin_of,
    resolve,
    url_key,
    without_credentials,
)
from scrapy_forager.scheduler_ext.compat import RedirectSteps
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.hops import LEFT_AT_ONCE, NEXT_HOP, REASONS, hops_of
from scrapy_forager.scheduler_ext.parsing import parsed
from scrapy_forager.scheduler_ext.url_spider import UrlSpider

_LOGIN_META = ("http_user", "http_pass")
# The request's own `dont_filter`, while a hop back into the chain has to pass the filter.
_OWN_DONT_FILTER = "forager_dont_filter"


class Redirector(RedirectSteps):
    """What all kinds share. Scrapy's base class counts hops and keeps headers from other origins."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        crawler.signals.connect(remove_added_headers, signals.request_reached_downloader)
        return super().from_crawler(crawler)

    def build_request(self, source_request: Request, response: Response, *, url: str, **rest: Any) -> Request:
        if isinstance(self.crawler.spider, UrlSpider):  # as for a link: no section, and no login
            url = resolve(url) or url
        if url != source_request.url == safe_url_string(url):  # the server insists on its own spelling
            rest["meta"] = {**source_request.meta, "verbatim_url": True}
        redirected = super().build_request(source_request, response, url=url, **rest)
        meta, source = redirected.meta, source_request.url
        if origin_of(redirected.url) != origin_of(source) and not meta.get("http_auth_domain"):
            for name in _LOGIN_META:
                meta.pop(name, None)
        if meta.get("download_slot") == host_of(source) != host_of(redirected.url):
            del meta["download_slot"]
        carry_on(source_request, redirected)
        return redirected

    def count_hop(self, redirected: Request, request: Request, reason: Any) -> Request:
        unfiltered = redirected.meta.pop(_OWN_DONT_FILTER, request.dont_filter)
        chain = (*request.meta.get("redirect_urls", ()), request.url)
        is_ours = isinstance(self.crawler.spider, UrlSpider)
        *keys, key = map(url_key if is_ours else document_key, (*chain, redirected.url))
        earlier = keys.count(key)
        # One return is how a cookie gate works. A spider that turns the filter off may be polling,
        # but ours has it off only for a retry.
        was_retried = is_ours and request.meta.get("retry_times")
        if earlier > 1 and (not unfiltered or was_retried):
            raise Refusal(
                State.FAILED,
                Reason(Code.REDIRECT_LOOP, f"it leads back to {without_credentials(redirected.url)}"),
            )
        try:
            super().count_hop(redirected, request, reason)
        except IgnoreRequest:
            raise Refusal(State.FAILED, Reason(Code.TOO_MANY_REDIRECTS, "max redirections reached")) from None
        redirected.dont_filter = unfiltered or earlier > 0
        if earlier:
            redirected.meta[_OWN_DONT_FILTER] = unfiltered
        self.crawler.stats.inc_value(f"forager/hops/{hops_of(redirected)[-1]['kind']}")
        return redirected

    def _go(self, request: Request, response: Response, url: str, kind: Kind) -> Request:
        redirected = self.build_get_request(request, response, url)
        leave_headers_behind(request, redirected)
        return self.count_hop(redirected, request, REASONS[kind])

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

    def build_request(self, source_request: Request, response: Response, *, url: str, **rest: Any) -> Request:
        target = location_in(response.headers.get("Location") or b"", source_request.url)
        if target and target != absolute(url):  # else Scrapy's spelling of it stays
            url = target
        return super().build_request(source_request, response, url=url, **rest)


class PageRedirectMiddleware(Redirector):
    """The Refresh header, meta refresh and JavaScript.

    An existing spider is taken where Scrapy takes it, and further only from a page that holds nothing.
    """

    enabled_setting = "METAREFRESH_ENABLED"

    def __init__(self, settings: BaseSettings) -> None:
        super().__init__(settings)
        self._longest_delay = settings.getfloat("METAREFRESH_MAXDELAY")
        self._ignored_tags = settings.getlist("METAREFRESH_IGNORE_TAGS")
        dupefilter = settings["DUPEFILTER_CLASS"]
        self._drops_repeats = bool(dupefilter) and load_object(dupefilter) is RFPDupeFilter

    def process_response(self, request: Request, response: Response) -> Request | Response:
        request.meta.pop(NEXT_HOP, None)  # spiders copy `meta`
        is_ours = isinstance(self.crawler.spider, UrlSpider)
        if (
            request.meta.get("dont_redirect")
            or request.method == "HEAD"
            or not request.url.startswith("http")
            or not (is_ours or "Refresh" in response.headers or may_redirect(response.body))
        ):
            return self._arrived(request, response)
        if not is_ours and (found := self._stock_refresh(request, response)):
            redirected = self.build_get_request(request, response, found.url)
            redirected = self.count_hop(redirected, request, REASONS[Kind.META])
        else:
            # An error page that sends its reader home is still an error.
            found = self._find(request, response) if 200 <= response.status < 300 else None
            if found is None or found.delay >= self._longest_delay:
                return self._arrived(request, response)
            if not is_ours and not parsed(response).is_stub:
                request.meta[NEXT_HOP] = {"url": found.url, "kind": found.kind.value, "delay": found.delay}
                return self._arrived(request, response)
            redirected = self._go(request, response, found.url, found.kind)
        if found.kind is not Kind.JS and found.delay == 0:
            redirected.meta[LEFT_AT_ONCE] = [*request.meta.get(LEFT_AT_ONCE, ()), request.url]
        return redirected

    def _stock_refresh(self, request: Request, response: Response) -> Redirect | None:
        """The meta refresh that Scrapy follows, unless it is a reload that its filter would then drop."""
        if not isinstance(response, HtmlResponse):
            return None
        try:
            delay, url = get_meta_refresh(response, self._ignored_tags)
        except ValueError:  # a target that is no URL
            return None
        if delay is None or delay >= self._longest_delay or not (url and absolute(url)):
            return None
        unfiltered = request.meta.get(_OWN_DONT_FILTER, request.dont_filter) or not self._drops_repeats
        is_repeat = request.method == "GET" and document_key(url) == document_key(request.url)
        return None if is_repeat and not unfiltered else Redirect(url, Kind.META, delay)

    def _find(self, request: Request, response: Response) -> Redirect | None:
        page, returned = parsed(response), request.url in request.meta.get("redirect_urls", ())
        found, text = page.redirect, page.uncut_text if page.is_page else None
        if found is None and isinstance(response, HtmlResponse) and "noscript" not in self._ignored_tags:
            delay, target = get_meta_refresh(response, self._ignored_tags)
            found = parse_refresh(f"{delay};url={target}", page.url, page.url, Kind.META) if target else None
        new_cookie = "Set-Cookie" in response.headers and not returned
        return found if found and is_followed(found, page.url, text, new_cookie=new_cookie) else None


class RedirectMiddleware(Component):
    """Follows 30x, Refresh header, meta refresh and JavaScript redirects, under any scheduler."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._parts: list[HttpRedirectMiddleware | PageRedirectMiddleware] = []
        for part in (HttpRedirectMiddleware, PageRedirectMiddleware):
            if crawler.settings.getbool(part.enabled_setting):
                self._parts.append(part.from_crawler(crawler))
        if not self._parts:
            raise NotConfigured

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
