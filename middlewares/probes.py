"""Extra fetches that ask a site about one of its pages. They obey robots.txt and the throttle."""

from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from scrapy_forager.pages.headers import location_in
from scrapy_forager.pages.redirects import Kind, is_followed
from scrapy_forager.pages.urls import resolve, without_credentials
from scrapy_forager.policies.junk.soft404.notices import BRIEF, Answer
from scrapy_forager.policies.logins import has_password_field
from scrapy_forager.scheduler_ext.compat import AUTH_PROXY, SCHEME_PROXY
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.parsing import RenderedResponse, page_of

ANONYMOUS = "forager_anonymous"  # in `meta`: it is sent without cookies or a login
RENDERED = "forager_rendered"  # in `meta`: a browser builds its page

_REDIRECTS = (301, 302, 303, 307, 308)
_INHERITED = ("proxy", AUTH_PROXY, SCHEME_PROXY, "download_slot", "bindaddress", "verbatim_url", RENDERED)
_CONDITIONS = ("If-None-Match", "If-Modified-Since", "Range")


def is_page_request(request: Request) -> bool:
    return request.method == "GET" and request.callback is not NO_CALLBACK and request.url.startswith("http")


def http_target(response: Response) -> str | None:
    location = response.headers.get("Location") if response.status in _REDIRECTS else None
    target = location_in(location, response.url) if location else None
    return target and resolve(target)


def answer_of(response: Response) -> Answer:
    url, status = without_credentials(response.url), response.status
    if status != 200 or (page := page_of(response)) is None:
        return Answer(url, status, target=http_target(response), is_permanent=status in (301, 308))
    text = page.uncut_text
    answer = Answer(url, title=page.title, text=text, links=page.links, sets_task=page.sets_task)
    if len(text) > BRIEF:
        return answer
    redirect = page.redirect if page.redirect and is_followed(page.redirect, url, text) else None
    return replace(
        answer,
        target=resolve(redirect.url) if redirect else None,
        is_permanent=bool(redirect and redirect.kind is not Kind.JS and redirect.delay == 0),
        asks_password=has_password_field(response.body),
        scripted=b"<script" in response.body and not isinstance(response, RenderedResponse),
    )


async def ask(crawler: Crawler, beside: Request, url: str, **meta: Any) -> Answer | None:
    response = await probe(crawler, beside, url, **meta)
    return None if response is None else answer_of(response)


async def probe(crawler: Crawler, beside: Request, url: str, **meta: Any) -> Response | None:
    """Fetch `url`, of the same origin as `beside`, with that one's login. None if there is no answer."""
    meta = {name: beside.meta[name] for name in _INHERITED if name in beside.meta} | meta
    # The cookies that `beside` was sent with go along, and those of the answer are not kept.
    meta.update(dont_redirect=True, dont_retry=True, dont_cache=True, dont_merge_cookies=True)
    request = Request(url, NO_CALLBACK, headers=beside.headers, meta=meta)
    for name in _CONDITIONS:
        request.headers.pop(name, None)
    try:
        with CrawlContext.of(crawler).compat.permit_lent():
            return await crawler.engine.download_async(request)
    except Exception:
        return None
