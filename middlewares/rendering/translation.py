"""From the browser's requests to Scrapy's, and back from its answers. It decides who is sent a secret."""

from collections.abc import Callable, Iterable

from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK

from scrapy_forager.browser.messages import Resource, Subrequest
from scrapy_forager.middlewares.asker import ASKER, Asker, asker_of
from scrapy_forager.middlewares.throttle import NOT_A_PAGE
from scrapy_forager.pages.urls import host_of, origin_of, resolve, site_of
from scrapy_forager.scheduler_ext.compat import AUTH_PROXY, SCHEME_PROXY
from scrapy_forager.scheduler_ext.parsing import content_type_of

_LONGEST_DOWNLOAD = 30.0  # a long poll keeps one of the host's connections until then
_OF_THE_TRANSFER = ("connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding")
_OF_THE_CRAWLER = ("host", "user-agent", "accept-encoding", "cookie", "upgrade", "te", "expect")
_NO_SECRETS = ("accept", "accept-language", "accept-encoding", "user-agent", "from")
# Python's names of codecs, where a browser knows them by another.
_CHARSETS = {
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "cp874": "windows-874",
    "big5hkscs": "big5",
    "mac-roman": "macintosh",
    "mac-cyrillic": "x-mac-cyrillic",
}


def request_for(
    subrequest: Subrequest,
    page: Request,
    *,
    made_by: str,
    users_headers: Iterable[str],
    has_left: Callable[[], bool],
) -> Request:
    """`made_by` is the URL of the document that asks, and empty if that is not known."""
    url, headers, cookies = subrequest.url, Headers(), []
    for spelling, value in subrequest.headers:
        name = spelling.lower()
        if name == "cookie":
            cookies.append(value)
        elif name == "referer":
            headers[name] = resolve(value)
        elif name not in _OF_THE_TRANSFER + _OF_THE_CRAWLER and not name.startswith(
            (":", "proxy-", "sec-ch-")
        ):
            headers.appendlist(name, value)
    if agent := page.headers.get("User-Agent"):
        headers["User-Agent"] = agent
    page_url = resolve(page.url) or ""
    asker = Asker(
        is_same_origin=origin_of(url) == origin_of(page_url) == origin_of(made_by),
        is_same_site=site_of(url) == site_of(page_url) == site_of(made_by),
        has_own_login="Authorization" in headers,
        has_left=has_left,
        cookies="; ".join(cookies).encode(),
    )
    for name in ("Authorization", *users_headers):
        if name.lower() not in _NO_SECRETS and not (asker.is_same_origin and name in page.headers):
            headers.setdefault(name, None)  # which is not sent, and which no middleware fills in
    inherited = ["bindaddress", "cookiejar"]
    if host_of(url) == host_of(page_url):
        inherited.append("download_slot")
    if SCHEME_PROXY not in page.meta:  # the environment's is chosen for each URL anew
        inherited += ["proxy", AUTH_PROXY]
        if login := page.headers.get("Proxy-Authorization"):
            headers["Proxy-Authorization"] = login
    meta = {name: page.meta[name] for name in inherited if name in page.meta}
    meta |= {ASKER: asker, NOT_A_PAGE: True, "dont_merge_cookies": not asker.is_same_site}
    # Scrapy's cache does not tell an answer that was given under a login from another.
    meta.update(dont_cache=True, dont_redirect=True, allow_offsite=True, verbatim_url=True)
    meta["download_timeout"] = min(page.meta.get("download_timeout", _LONGEST_DOWNLOAD), _LONGEST_DOWNLOAD)
    return Request(url, NO_CALLBACK, subrequest.method, headers, subrequest.body, meta=meta)


def add_browsers_cookies(request: Request) -> None:
    """A receiver of `request_reached_downloader`, since Scrapy's cookie middleware drops the header."""
    if (asker := asker_of(request)) and asker.cookies:
        own = asker.cookies.split(b"; ")
        names = {pair.partition(b"=")[0] for pair in own}
        others = b"; ".join(request.headers.getlist("Cookie")).split(b"; ")
        kept = [pair for pair in others if pair and pair.partition(b"=")[0] not in names]
        request.headers["Cookie"] = b"; ".join(kept + own)


def resource_of(response: Response, *, is_document: bool = True) -> Resource:
    """A document states the charset that Scrapy found, so that both read the same text."""
    headers = response.headers.copy()
    if is_document and isinstance(response, HtmlResponse):
        codec = response.encoding
        charset = _CHARSETS.get(codec) or codec.replace("_", "-").replace("iso", "iso-").replace("--", "-")
        headers["Content-Type"] = f"{content_type_of(headers).name or 'text/html'}; charset={charset}"
    pairs = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name in headers
        for value in headers.getlist(name)
        if value and name.decode("latin-1").lower() not in _OF_THE_TRANSFER
    ]
    return Resource(response.status, pairs, response.body)
