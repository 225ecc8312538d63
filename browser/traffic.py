"""What becomes of each request of one page. The events and commands are those of CDP's Fetch domain."""

import asyncio
import logging
import time
from base64 import b64decode, b64encode
from collections import Counter
from typing import Any, Literal

from scrapy_forager.browser.messages import Fetcher, Resource, Subrequest
from scrapy_forager.pages.urls import origin_of, site_of

logger = logging.getLogger(__name__)

_KINDS: dict[str, Literal["frame", "script", "style", "data"]] = {
    "Document": "frame",
    "Script": "script",
    "Stylesheet": "style",
    "XHR": "data",
    "Fetch": "data",
}
# The body is whole and decompressed.
_STALE_HEADERS = {"content-encoding", "content-length", "transfer-encoding"}
_METHODS = ("GET", "HEAD", "POST")
_RELOADS = 2
_REPEATS = 3  # a page that polls gets the last answer again after so many


class Traffic:
    def __init__(self, url: str, document: Resource, fetch: Fetcher, main_frame: str, limit: int) -> None:
        self.navigation: str | None = None
        self.stay = False  # set once the page has settled: where scrolling leads is no redirect
        self.over = asyncio.Event()  # the page has left, or used up its requests
        self.origins = {origin_of(url)}  # of its frames
        self.pending = 0
        self.answered = 0
        self._url, self._fetch, self._main_frame, self._limit = url, fetch, main_frame, limit
        self._document: Resource | None = document
        self._reloads = 0
        self._asked: Counter[tuple[str, str, bytes]] = Counter()
        self._polled: dict[tuple[str, str, bytes], Resource | None] = {}
        self._own_seconds, self._since = 0.0, time.monotonic()

    def own_seconds(self) -> float:
        """For how long the page has been open and not waiting for the crawl."""
        return self._own_seconds + (0 if self.pending else time.monotonic() - self._since)

    async def answer(self, event: dict[str, Any]) -> Resource | None:
        request = event["request"]
        url, method, kind = request["url"], request["method"], _KINDS.get(event["resourceType"])
        headers = {name.lower(): value for name, value in request["headers"].items()}
        if not url.startswith(("http://", "https://")) or "sec-purpose" in headers:  # prefetch
            return None
        if method == "OPTIONS" and headers.get("access-control-request-method") in _METHODS:
            return await self._ask(Subrequest(url, "data", method, tuple(request["headers"].items())))
        if event["resourceType"] == "Other" and headers.get("accept") == "*/*":
            kind = "script"  # a worker's
        if kind is None or headers.get("accept") == "text/event-stream":
            return None
        if method not in _METHODS or (method == "POST" and kind != "data"):
            return None
        if kind == "frame" and event["frameId"] == self._main_frame:
            if self._document:
                document, self._document, self._url = self._document, None, url
                return document
            if not self._is_reload(url, request.get("urlFragment", "")):
                return None
        elif kind == "frame":
            if site_of(url) != site_of(self._url):
                return None
            self.origins.add(origin_of(url))
        body = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
        return await self._ask(Subrequest(url, kind, method, tuple(request["headers"].items()), body))

    def _is_reload(self, url: str, fragment: str) -> bool:
        if self.stay:
            return False
        if url == self._url:
            self._reloads += 1
            return self._reloads <= _RELOADS
        self.navigation = url + fragment
        self.over.set()
        return False

    async def _ask(self, request: Subrequest) -> Resource | None:
        if self._asked.total() >= self._limit:
            self.over.set()
        if self.over.is_set():
            return None
        key = request.method, request.url, request.body
        self._asked[key] += 1
        if key in self._polled:
            return self._polled[key]
        self._own_seconds = self.own_seconds()
        self.pending += 1
        try:
            # Shielded, since the future is the crawl's to finish.
            resource = await asyncio.shield(asyncio.wrap_future(self._fetch(request)))
        except Exception:
            logger.debug("No answer for %s", request.url, exc_info=True)
            resource = None
        finally:
            self.pending -= 1
            self.answered += 1
            self._since = time.monotonic()
        if self._asked[key] >= _REPEATS:
            self._polled[key] = resource
        return resource


def fulfilment(resource: Resource) -> dict[str, Any]:
    headers = [(name, value) for name, value in resource.headers if name.lower() not in _STALE_HEADERS]
    return {
        "responseCode": resource.status,
        "responsePhrase": "OK" if resource.status == 200 else "-",  # Chromium knows none for rare codes
        "responseHeaders": [{"name": name, "value": value} for name, value in headers],
        "body": b64encode(resource.body).decode(),
    }
