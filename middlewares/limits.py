"""What the `forager` spider spends on one download, where Scrapy's own settings leave a gap."""

import re
import time
import zlib
from dataclasses import dataclass

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError, StopDownload
from scrapy.http import Headers, HtmlResponse, Response, XmlResponse
from scrapy.responsetypes import responsetypes

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import MAY_LIST
from scrapy_forager.pages.limits import MAX_BODY
from scrapy_forager.pages.media import HEAD, LARGEST_SITEMAP, may_be_listing, page_type
from scrapy_forager.pages.pdf import can_read_pdfs, is_pdf
from scrapy_forager.policies.lifecycle import Fault
from scrapy_forager.scheduler_ext.compat import Compat, HeadersTooLargeError
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.faults import TOO_LARGE, Refusal
from scrapy_forager.scheduler_ext.parsing import content_type_of

SLOWEST_RATE = 1024  # bytes a second
MOST_ENCODINGS = 4
MOST_HEADER_BYTES = 2**20

# A smaller file is read to its end, which costs less than a new connection.
_SMALL_FILE = 64 * 1024
_PIECES_IN_A_DRIP = 3
_LISTING_TYPE = re.compile("xml|gzip|text/")
_GZIP_CODINGS = (b"gzip", b"x-gzip")
_CODINGS = (*_GZIP_CODINGS, b"deflate", b"br", b"zstd", b"compress", b"x-compress")
_TIMED_OUT = "forager_timed_out"


@dataclass(slots=True)
class _Transfer:
    headers: Headers
    judged_from: float
    started: float
    announced: int
    head: bytes = b""
    size: int = 0
    pieces: int = 0
    too_slow: bool = False
    unwanted: bool = False
    may_list: bool = True  # until its start shows otherwise
    too_large: bool = False


class LimitsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._longest_url = crawler.settings.getint("URLLENGTH_LIMIT")
        self._timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._largest_page = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._transfers: dict[Request, _Transfer] = {}
        self._compat = Compat(crawler)
        crawler.signals.connect(self._bound_headers, signals.spider_opened)
        crawler.signals.connect(self._begin, signals.headers_received)
        crawler.signals.connect(self._watch, signals.bytes_received)

    def process_request(self, request: Request) -> None:
        # The spider refuses other long URLs before they are queued, but follows a seed wherever it moves.
        if 0 < self._longest_url < len(request.url) and request.meta.get("redirect_urls"):
            raise Refusal(State.SKIPPED, Reason(Code.URL_TOO_LONG, "over URLLENGTH_LIMIT"))
        # The default limit is one for pages. A limit that the user chose holds for sitemaps too.
        if request.meta.get(MAY_LIST) and self._largest_page == MAX_BODY:
            request.meta.update(download_maxsize=LARGEST_SITEMAP, download_warnsize=LARGEST_SITEMAP)

    def _bound_headers(self) -> None:
        self._compat.bound_headers(MOST_HEADER_BYTES)

    def _begin(self, headers: Headers, body_length: object, request: Request) -> None:
        now = time.monotonic()
        announced = body_length if isinstance(body_length, int) else 0
        self._transfers[request] = _Transfer(headers, now + self._timeout / 4, now, announced)

    def _watch(self, data: bytes, request: Request) -> None:
        if not (transfer := self._transfers.get(request)):
            return
        now, was_small = time.monotonic(), transfer.size <= _SMALL_FILE
        transfer.size += len(data)
        transfer.pieces += 1
        if was_small and request.callback is None:  # robots.txt and the like have a callback
            transfer.head += data
            if transfer.size > _SMALL_FILE:
                _judge_start(request, transfer)
        if not transfer.may_list:
            transfer.too_large = 0 < self._largest_page < max(transfer.size, transfer.announced)
        if now > transfer.judged_from and transfer.pieces > _PIECES_IN_A_DRIP:
            transfer.too_slow = transfer.size < SLOWEST_RATE * (now - transfer.started)
        if transfer.unwanted or transfer.too_slow or transfer.too_large:
            request.meta["dont_cache"] = True
            raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        transfer = self._transfers.pop(request, None)
        if transfer and transfer.too_slow:
            reason = Reason(Code.TOO_SLOW, f"its body came at under {SLOWEST_RATE} bytes a second")
            raise Refusal(State.FAILED, reason, Fault.TIMEOUT)
        if transfer and transfer.too_large:
            raise Refusal(State.SKIPPED, TOO_LARGE)
        if transfer and transfer.unwanted:
            response.headers.pop("Content-Encoding", None)
            return response.replace(body=b"")
        codings = _codings(response.headers)
        response.headers.pop("Content-Encoding", None)
        if codings:
            response.headers["Content-Encoding"] = b", ".join(codings)
        if len(codings) > MOST_ENCODINGS:  # each layer may unpack to DOWNLOAD_MAXSIZE
            raise Refusal(
                State.SKIPPED,
                Reason(Code.TOO_LARGE, f"it is compressed more than {MOST_ENCODINGS} times over"),
            )
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        """A timeout is the dearest of failures. Only silence gets a second try, and that a short one."""
        had_answered, meta = self._transfers.pop(request, None), request.meta
        if HeadersTooLargeError.__name__ in str(exception):
            raise Refusal(
                State.SKIPPED, Reason(Code.TOO_LARGE, f"its headers are over {MOST_HEADER_BYTES:,} bytes")
            )
        if not isinstance(exception, DownloadTimeoutError):
            return
        if had_answered or meta.get(_TIMED_OUT):
            meta["dont_retry"] = True
        else:
            meta.update({_TIMED_OUT: True, "download_timeout": self._timeout / 4})


def _codings(headers: Headers) -> list[bytes]:
    """Browsers pass over what names no compression, such as `identity`, `none` or `utf-8`."""
    stated = b",".join(headers.getlist("Content-Encoding")).lower().split(b",")
    return [coding for coding in map(bytes.strip, stated) if coding in _CODINGS]


def _judge_start(request: Request, transfer: _Transfer) -> None:
    """Only a page, a PDF, a sitemap or a feed is wanted."""
    headers, expected = transfer.headers.copy(), bool(request.meta.get(MAY_LIST))
    head, stated = _unpacked(transfer.head, _codings(headers)), content_type_of(headers)
    headers.pop("Content-Encoding", None)
    if head is None:
        transfer.may_list = expected and (stated.says_nothing or bool(_LISTING_TYPE.search(stated.name)))
    else:
        transfer.may_list = expected and may_be_listing(head, expected=True)
    transfer.unwanted = not (
        transfer.may_list
        or (head is None and stated.says_nothing)
        or page_type(stated, head or b"")
        or (can_read_pdfs() and is_pdf(headers.get("Content-Type"), head or b""))
        or issubclass(responsetypes.from_args(headers, request.url, body=head), HtmlResponse | XmlResponse)
    )


def _unpacked(head: bytes, codings: list[bytes]) -> bytes | None:
    """The start of a body, or None if that cannot be told yet."""
    if not codings:
        return head
    if len(codings) > 1 or codings[0] not in _GZIP_CODINGS:
        return None
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, HEAD)
    except zlib.error:
        return None
