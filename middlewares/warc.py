"""WARC files. Each is written by one process, an exchange at a time, and holds no logins or cookies."""

import logging
import os
import re
import secrets
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from http.client import responses
from io import BytesIO, FileIO
from pathlib import Path
from string import punctuation
from typing import Any, NamedTuple
from urllib.parse import quote

from filelock import FileLock, Timeout
from scrapy import Request
from scrapy.http import Headers, Response
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import origin_of, without_credentials

logger = logging.getLogger(__name__)

FILE_SIZE = 10**9  # as the standard advises

_OPEN = ".open"  # ends the name of the hidden lock that stands beside a file until that is closed
# A project can put a key into a header of any name, so only those that bear on the answer are kept.
_KEPT_OF_REQUEST = re.compile(r"accept.*|user-agent|referer|from|range|if-.*|content-type", re.IGNORECASE)
# Scrapy has undone the transfer encoding.
_DROPPED_OF_RESPONSE = re.compile(
    r"transfer-encoding|.*(?:cookie|authorization|authentication|token|api-?key|session).*", re.IGNORECASE
)
_LOGIN_IN_URL = re.compile(r"(?<=//)[^/?#\s]*@")
_TRUNCATIONS = {"download_stopped": "length", "dataloss": "disconnect"}  # by Scrapy's flag
_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


class Exchange(NamedTuple):
    request: Request
    response: Response
    at: datetime


class WarcFiles:
    def __init__(self, folder: Path, name: str, user_agent: str | None) -> None:
        self._folder = folder
        self._stem = f"{quote(name, safe='')}-{datetime.now(UTC):%Y%m%d%H%M%S}-{secrets.token_hex(4)}"
        self._info = {
            "software": "scrapy-forager",
            "format": "WARC File Format 1.1",
            "http-header-user-agent": user_agent,
        }
        self._number = 0
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._open()
        except OSError as error:
            raise self._unwritable(error) from error

    def write(self, exchange: Exchange) -> int:
        """Gives the number of bytes."""
        records = _records(exchange)
        try:
            if self._file.tell() >= FILE_SIZE:
                self.close()
                self._open()
            self._append(records)
        except OSError as error:
            raise self._unwritable(error) from error
        return len(records)

    def close(self) -> None:
        with suppress(OSError):  # then the next run looks it over
            if not self._file.closed:
                os.fsync(self._file)
            Path(self._lock.lock_file).unlink(missing_ok=True)
        self._file.close()
        self._lock.release()

    def recover(self) -> None:
        """Cut off the half of a record that a crash may have left at the end of an earlier run's file."""
        for mark in self._folder.glob(f".*.warc.gz{_OPEN}"):
            path = mark.with_name(mark.name[1:].removesuffix(_OPEN))
            with suppress(Timeout, OSError), FileLock(mark, blocking=False):
                if path.exists() and (whole := _whole_length(path)) < path.stat().st_size:
                    logger.warning("Cutting off a record that a crash left unfinished in %s.", path)
                    os.truncate(path, whole)
                mark.unlink()

    def _open(self) -> None:
        name = f"{self._stem}-{self._number:05}.warc.gz"
        self._number += 1
        self._lock = FileLock(self._folder / f".{name}{_OPEN}", thread_local=False)
        self._lock.acquire()
        self._file = FileIO(self._folder / name, "x")
        writer = _writer()
        writer.write_record(writer.create_warcinfo_record(name, self._info))
        self._append(writer.out.getvalue())

    def _append(self, records: bytes) -> None:
        """In one call to the system, which a kill all but never divides."""
        start, left = self._file.tell(), memoryview(records)
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise

    def _unwritable(self, error: OSError) -> ForagerError:
        return ForagerError(
            f"The archive in FORAGER_WARC_DIR, {self._folder}, cannot be written: {error.strerror}."
        )


def _writer() -> Any:
    return WARCWriter(BytesIO(), gzip=True, warc_version="1.1")


def _records(exchange: Exchange) -> bytes:
    request, response, at = exchange
    url, writer = without_credentials(request.url).partition("#")[0], _writer()
    origin = origin_of(url)
    fields = {"WARC-Date": f"{at:%Y-%m-%dT%H:%M:%S.%f}Z"}
    if response.ip_address:
        fields["WARC-IP-Address"] = str(response.ip_address)
    fields.update(("WARC-Truncated", cause) for flag, cause in _TRUNCATIONS.items() if flag in response.flags)
    if response.status == 304:
        fields["WARC-Profile"] = _NOT_MODIFIED
    answer = writer.create_warc_record(
        url,
        "revisit" if response.status == 304 else "response",
        BytesIO(response.body),
        len(response.body),
        warc_headers_dict=fields,
        http_headers=StatusAndHeaders(
            f"{response.status} {responses.get(response.status, 'Unknown')}",
            [field for field in _fields(response.headers) if not _DROPPED_OF_RESPONSE.fullmatch(field[0])],
            "HTTP/1.1",
        ),
    )
    # Its body is left out, since it may be a login form.
    asked = [field for field in _fields(request.headers) if _KEPT_OF_REQUEST.fullmatch(field[0])]
    question = writer.create_warc_record(
        url,
        "request",
        http_headers=StatusAndHeaders(
            f"{request.method} {quote(url[len(origin) :] or '/', punctuation)} HTTP/1.1",
            [("Host", origin.partition("://")[2]), *asked],
        ),
    )
    writer.write_request_response_pair(question, answer)
    records: bytes = writer.out.getvalue()
    return records


def _fields(headers: Headers) -> list[tuple[str, str]]:
    """What is not printable ASCII is percent-encoded, as a URL in a header would be by a browser."""
    return [
        (quote(name, punctuation), _LOGIN_IN_URL.sub("", quote(value, f"{punctuation} \t")))
        for name, values in headers.items()
        for value in values
    ]


def _whole_length(path: Path) -> int:
    """Where the last complete record ends. Each is a gzip member."""
    whole, member = 0, zlib.decompressobj(wbits=31)
    with path.open("rb") as file, suppress(zlib.error):
        while piece := file.read(2**14):
            member.decompress(piece)
            if member.eof:
                whole, member = file.seek(-len(member.unused_data), os.SEEK_CUR), zlib.decompressobj(wbits=31)
    return whole
