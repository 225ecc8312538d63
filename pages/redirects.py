"""Redirects that a page makes by itself: the Refresh header, meta refresh and scripts.

The navigation that a browser would start first decides. It is no redirect if it only reloads the page,
or if it leaves a reader time to use the page first, as the refresh that ends an idle session does.
"""

from __future__ import annotations

import codecs
import html
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from scrapy_forager.pages.javascript import navigation_at_load
from scrapy_forager.pages.javascript.triage import may_navigate
from scrapy_forager.pages.urls import absolute, as_sent, resolve, url_key, without_credentials, without_route

if TYPE_CHECKING:
    from collections.abc import Iterator

    from scrapy_forager.pages.document import Page

SHORT_DELAY = 10  # seconds
STUB_DELAY = 100  # seconds; Scrapy's own limit
# In UTF-8 bytes, which weigh a Chinese character about as much as it says.
STUB_SIZE = 250

_META_REFRESH = re.compile(rb"""http-equiv\s*+=\s*+["']?\w*?(?:refresh|&)""")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Kind(StrEnum):
    HTTP = "http"
    REFRESH = "refresh"
    META = "meta"
    JS = "js"
    CANONICAL = "canonical"


@dataclass(frozen=True, slots=True)
class Redirect:
    url: str
    kind: Kind
    delay: float
    is_seen: bool = False  # in a browser, and so it may lead to another route of the same document


def may_redirect(body: bytes) -> bool:
    """False if `body` surely holds no redirect, so that it need not be parsed."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in body[:64]:
        body = body.replace(b"\0", b"")
    # Every other encoding of the web writes these patterns as ASCII does.
    return bool(_META_REFRESH.search(body.lower())) or may_navigate(body.decode("latin-1"))


def page_redirect(
    url: str, refresh_header: str | None, page: Page | None, *, new_cookie: bool = False
) -> Redirect | None:
    """Where a browser goes from `url` without the user's help. `page` is None unless it is HTML.

    A stub that sets a cookie and reloads itself is a gate, so with `new_cookie` its reload counts.
    """
    first = min(_navigations(url, refresh_header, page), key=lambda found: found.delay, default=None)
    return (
        first
        if first and is_followed(first, url, page.text if page else None, new_cookie=new_cookie)
        else None
    )


def is_followed(redirect: Redirect, url: str, text: str | None, *, new_cookie: bool = False) -> bool:
    """`text` is that of the page at `url`, if it is HTML."""
    if redirect.is_seen:
        return url_key(redirect.url) != url_key(url)
    if resolve(without_route(redirect.url)) == resolve(without_route(url)):
        return new_cookie and redirect.delay <= SHORT_DELAY and is_brief(text)
    return redirect.delay <= SHORT_DELAY or (redirect.delay < STUB_DELAY and is_brief(text))


def parse_refresh(value: str, url: str, base_url: str, kind: Kind) -> Redirect | None:
    """What a refresh value on the page at `url` asks for, be it a reload. None if it is malformed."""
    from w3lib.html import get_meta_refresh  # slow to import, and few pages need it

    # w3lib reads refresh values only as part of a document.
    markup = f'<base href="{html.escape(base_url)}"><meta http-equiv=refresh content="{html.escape(value)}">'
    delay, target = get_meta_refresh(_LONE_SURROGATE.sub("\ufffd", markup), url)
    if delay is None or target is None or not (target := absolute(target)):
        return None
    return Redirect(without_credentials(target), kind, delay)


def _navigations(url: str, refresh_header: str | None, page: Page | None) -> Iterator[Redirect]:
    """Every navigation that the page schedules. Of two with the same delay, the earlier one here wins."""
    refreshes = []
    if page is not None:
        if not page.rendered and (
            found := navigation_at_load(
                page.scripts, page.load_handlers, url, page.base_url, page.encoding, SHORT_DELAY
            )
        ):
            yield Redirect(without_credentials(found.url), Kind.JS, found.delay)
        refreshes = [
            (as_sent(value, page.encoding), page.base_url, Kind.META) for value in reversed(page.refreshes)
        ]
    if refresh_header:
        refreshes.append((refresh_header, url, Kind.REFRESH))
    for value, base_url, kind in refreshes:
        if refresh := parse_refresh(value, url, base_url, kind):
            yield refresh


def is_brief(text: str | None) -> bool:
    return text is not None and len(text[: STUB_SIZE + 1].encode(errors="replace")) <= STUB_SIZE
