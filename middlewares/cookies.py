"""Puts the cookies of a site's `cookies.txt` on a request for as long as that is on the wire."""

import time
from http.cookiejar import DefaultCookiePolicy

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.http.request import NO_CALLBACK

from scrapy_forager.middlewares.asker import asker_of
from scrapy_forager.middlewares.probes import ANONYMOUS
from scrapy_forager.options.cookies import read_cookies
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.reporting import reported


class CookieFileMiddleware(Component):
    """It stands nearest to the network and keeps all the site's cookies, so nothing else sees one."""

    def __init__(self, crawler: Crawler) -> None:
        self._sites = CrawlContext.of(crawler).options.sites
        with reported(crawler.settings):
            self._jars = {rule.name: _jar_of(rule.cookies, rule.name) for rule in self._sites if rule.cookies}
        self._own_headers: dict[Request, list[bytes]] = {}
        # This comes after a redirect to another origin has lost its headers.
        crawler.signals.connect(self._add_cookies, signals.request_reached_downloader)

    def _jar_for(self, request: Request) -> CookieJar | None:
        declines = request.meta.get("dont_merge_cookies") and request.callback is not NO_CALLBACK
        asker = asker_of(request)
        if declines or ANONYMOUS in request.meta or (asker and not asker.is_same_origin):
            return None
        return self._jars.get(self._sites.rule_for(host_of(request.url)).name)

    def _add_cookies(self, request: Request) -> None:
        if (jar := self._jar_for(request)) is None:
            return
        own = self._own_headers[request] = request.headers.getlist("Cookie")
        request.headers.pop("Cookie", None)
        jar.add_cookie_header(request)
        if cookies := [*request.headers.getlist("Cookie"), *own]:
            request.headers["Cookie"] = b"; ".join(cookies)

    def process_response(self, request: Request, response: Response) -> Response:
        if self._withdraw(request) and (jar := self._jar_for(request)) is not None:
            jar.extract_cookies(response, request)
            if "Set-Cookie" in response.headers:
                response.headers["Set-Cookie"] = ""  # that one was set still tells a gate from a loop
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._withdraw(request)

    def _withdraw(self, request: Request) -> bool:
        if (own := self._own_headers.pop(request, None)) is None:
            return False
        request.headers.pop("Cookie", None)
        if own:
            request.headers.setlist("Cookie", own)
        return True


def _jar_of(path: str, site: str) -> CookieJar:
    # By default a host's own cookies would go to its subdomains too.
    jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
    for cookie in read_cookies(path, site, time.time()):
        jar.set_cookie(cookie)
    return jar
