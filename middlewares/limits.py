"""What the `forager` spider spends on one download, where Scrapy's own settings leave a gap."""

import re
import time
from dataclasses import dataclass
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError, StopDownload
from scrapy.http import Headers, HtmlResponse, Response, XmlResponse
from scrapy.responsetypes import responsetypes

from scrapy_forager.pages.pdf import can_read_pdfs, is_pdf
from scrapy_forager.scheduler_ext.engine import Engine, HeadersTooLargeError
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.lifecycle import Fault
from scrapy_forager.scheduler_ext.outcomes import MAY_LIST
from scrapy_forager.store.records import State

SLOWEST_RATE = 1024  # bytes a second
MOST_ENCODINGS = 4
MOST_HEADER_BYTES = 2**20

# A smaller file is read to its end, which costs less than a new connection.
_SMALL_FILE = 64 * 1024
_PIECES_IN_A_DRIP = 3
_LISTING_TYPE = re.compile(rb"xml|gzip|text/plain", re.IGNORECASE)
_TIMED_OUT = "forager_timed_out"


@dataclass(slots=True)
class _Transfer:
    headers: Headers
    judged_from: float
    started: float
    head: bytes = b""
    size: int = 0
    pieces: int = 0
    too_slow: bool = False
    unwanted: bool = False


class LimitsMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._longest_url = crawler.settings.getint("URLLENGTH_LIMIT")
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._transfers: dict[Request, _Transfer] = {}
        self._engine = Engine(crawler)
        crawler.signals.connect(self._bound_headers, signals.spider_opened)
        crawler.signals.connect(self._begin, signals.headers_received)
        crawler.signals.connect(self._watch, signals.bytes_received)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        # The spider refuses other long URLs before they are queued, but follows a seed wherever it moves.
        if 0 < self._longest_url < len(request.url) and request.meta.get("redirect_urls"):
            raise Refusal(State.SKIPPED, "url-too-long: over URLLENGTH_LIMIT")

    def _bound_headers(self) -> None:
        self._engine.bound_headers(MOST_HEADER_BYTES)

    def _begin(self, headers: Headers, request: Request) -> None:
        now = time.monotonic()
        self._transfers[request] = _Transfer(headers, now + self._timeout / 4, now)

    def _watch(self, data: bytes, request: Request) -> None:
        if not (transfer := self._transfers.get(request)):
            return
        now, was_small = time.monotonic(), transfer.size <= _SMALL_FILE
        transfer.size += len(data)
        transfer.pieces += 1
        if was_small and request.callback is None:  # robots.txt and the like have a callback
            transfer.head += data
            transfer.unwanted = transfer.size > _SMALL_FILE and not _may_be_read(request, transfer)
        if now > transfer.judged_from and transfer.pieces > _PIECES_IN_A_DRIP:
            transfer.too_slow = transfer.size < SLOWEST_RATE * (now - transfer.started)
        if transfer.unwanted or transfer.too_slow:
            request.meta["dont_cache"] = True
            raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        transfer = self._transfers.pop(request, None)
        if transfer and transfer.too_slow:
            reason = f"too-slow: its body came at under {SLOWEST_RATE} bytes a second"
            raise Refusal(State.FAILED, reason, Fault.TIMEOUT)
        if transfer and transfer.unwanted:
            response.headers.pop("Content-Encoding", None)
            return response.replace(body=b"")
        # Each layer may unpack to DOWNLOAD_MAXSIZE.
        if b",".join(response.headers.getlist("Content-Encoding")).count(b",") >= MOST_ENCODINGS:
            raise Refusal(State.SKIPPED, f"too-large: it is compressed more than {MOST_ENCODINGS} times over")
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        """A timeout is the dearest of failures. Only silence gets a second try, and that a short one."""
        had_answered, meta = self._transfers.pop(request, None), request.meta
        if HeadersTooLargeError.__name__ in str(exception):
            raise Refusal(State.SKIPPED, f"too-large: its headers are over {MOST_HEADER_BYTES:,} bytes")
        if not isinstance(exception, DownloadTimeoutError):
            return
        if had_answered or meta.get(_TIMED_OUT):
            meta["dont_retry"] = True
        else:
            meta.update({_TIMED_OUT: True, "download_timeout": self._timeout / 4})


def _may_be_read(request: Request, transfer: _Transfer) -> bool:
    """A page, a PDF, a sitemap or a feed. A compressed body that names no type cannot be told yet."""
    headers = transfer.headers.copy()
    is_packed = headers.pop("Content-Encoding", None)
    if is_packed and "Content-Type" not in headers:
        return True
    if request.meta.get(MAY_LIST) and (
        _LISTING_TYPE.search(headers.get("Content-Type") or b"")
        or (not is_packed and transfer.head.startswith((b"\x1f\x8b", b"<", b"http")))
    ):
        return True
    if can_read_pdfs() and is_pdf(headers.get("Content-Type"), transfer.head):
        return True
    kind = responsetypes.from_args(headers, request.url, body=transfer.head)
    return issubclass(kind, HtmlResponse | XmlResponse)
