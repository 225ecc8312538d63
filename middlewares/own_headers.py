"""Keeps the user's headers and cookies at their origin, on the hops that stock Scrapy would not make.

Middlewares add theirs to every request anew, so the rest of the chain is checked after the last of them.
"""

from typing import TypedDict

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.settings.default_settings import DEFAULT_REQUEST_HEADERS
from scrapy.utils.python import to_bytes

from scrapy_forager.pages.urls import origin_of
from scrapy_forager.scheduler_ext.url_spider import UrlSpider

_LEFT = "forager_left_origin"
_OF_THE_HOP = {b"Referer", b"Proxy-Authorization"}
_OF_THE_CRAWLER = {b"User-Agent", b"Accept-Encoding", b"If-None-Match", b"If-Modified-Since"}


class _Left(TypedDict):
    origin: str
    cookies: list[str]  # the names of those that the spider gave; a jar shares them among ports
    url: str  # where the chain has got to, since spiders copy `meta` to requests of their own


def leave_headers_behind(source: Request, hop: Request) -> None:
    if origin_of(hop.url) != (origin := origin_of(source.url)):
        _keep_only(hop, _OF_THE_HOP)
        hop.meta.setdefault(_LEFT, _Left(origin=origin, cookies=_cookie_names(source), url=hop.url))


def carry_on(source: Request, hop: Request) -> None:
    """Note a hop of any kind."""
    hop.meta.pop(_LEFT, None)
    if left := _left_by(source):
        hop.meta[_LEFT] = {**left, "url": hop.url}


def remove_added_headers(request: Request, sender: Crawler) -> None:
    """A receiver of `request_reached_downloader`."""
    left = _left_by(request)
    if left is None or left["origin"] == origin_of(request.url):
        return
    kept = _OF_THE_HOP | _OF_THE_CRAWLER
    if isinstance(sender.spider, UrlSpider):  # it asks every site for the same types and languages
        kept |= set(map(to_bytes, DEFAULT_REQUEST_HEADERS))
        if sender.spider.login_for(request):
            kept.add(b"Authorization")
    _keep_only(request, kept)
    for name, value in DEFAULT_REQUEST_HEADERS.items():
        request.headers.setdefault(name, value)
    cookies = sender.get_downloader_middleware(CookiesMiddleware)
    if cookies and not request.meta.get("dont_merge_cookies"):
        cookies.jars[request.meta.get("cookiejar")].add_cookie_header(request)
        _remove_cookies(request, left["cookies"] + _cookie_names(request))


def _left_by(request: Request) -> _Left | None:
    left: _Left | None = request.meta.get(_LEFT)
    if left is None or request.method != "GET":
        return None
    # A project's own redirect middleware may have taken the chain further.
    return left if left["url"] in (request.url, *request.meta.get("redirect_urls", ())) else None


def _keep_only(request: Request, names: set[bytes]) -> None:
    for name in request.headers.keys() - names:
        del request.headers[name]


def _cookie_names(request: Request) -> list[str]:
    given = request.cookies
    names = given if isinstance(given, dict) else [cookie.get("name", "") for cookie in given]
    return [to_bytes(name).decode("latin-1") for name in names]


def _remove_cookies(request: Request, names: list[str]) -> None:
    pairs = (request.headers.get("Cookie") or b"").split(b"; ")
    request.headers.pop("Cookie", None)
    if rest := b"; ".join(pair for pair in pairs if pair.partition(b"=")[0].decode("latin-1") not in names):
        request.headers["Cookie"] = rest
