"""Keeps local feeds ahead of the store, so that a crash loses no item whose page counts as done."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any, BinaryIO

from scrapy_forager.errors import ForagerError

logger = logging.getLogger(__name__)

Opener = Callable[[], BinaryIO]

_JSON_LINES = ("jl", "jsonl", "jsonlines")
# With any of these, counting quotes does not show where a row ends, and whole rows would be cut off.
_CSV_QUOTING = frozenset({"dialect", "quotechar", "doublequote", "escapechar"})


class LocalFeed:
    def __init__(self, path: Path, options: dict[str, Any], failed: Callable[[ForagerError], None]) -> None:
        self._path = path
        self._options = options
        self._failed = failed
        self._header = b""

    def recover(self, *, resumed: bool) -> None:
        """Ready the file of an interrupted run for more items."""
        path, options = self._path, self._options
        try:
            if not (path.is_file() and path.stat().st_size):
                return
            if options.get("overwrite"):
                if resumed:
                    logger.warning(
                        "This run continues an unfinished one but overwrites %s, so the items exported"
                        " before will be missing from it. To keep them, append with -o instead of -O.",
                        path,
                    )
            elif _has_plain_lines(options):
                self._mend(quoted=options["format"] == "csv")
        except OSError as error:
            self._fail(error)

    def _mend(self, *, quoted: bool) -> None:
        """Cut off a half-written item. Its page was not committed, so it comes again."""
        with self._path.open("r+b") as file:
            self._header = file.readline() if quoted else b""
            file.seek(0)
            whole = read = quotes = 0
            for line in file:
                read += len(line)
                quotes += line.count(b'"') if quoted else 0
                if line.endswith(b"\n") and quotes % 2 == 0:  # a CSV field may hold line breaks
                    whole = read
            file.truncate(whole)
        self._header = self._header[:whole]

    def open(self) -> BinaryIO:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            mode = "wb" if self._options.get("overwrite") else "ab"
            return _FeedFile(self._path, mode, self._fail, self._header)
        except OSError as error:
            self._fail(error)
            return FileIO(os.devnull, "wb")

    def _fail(self, error: OSError) -> None:
        self._failed(ForagerError(f"The feed {self._path} cannot be written: {error.strerror}."))


class _FeedFile(FileIO):
    """Has no buffer, and reports a failed write. Scrapy would log it and go on without the item."""

    def __init__(self, path: Path, mode: str, failed: Callable[[OSError], None], header: bytes) -> None:
        super().__init__(path, mode)
        self._failed = failed
        self._header = header  # that the file has already
        self._broken = False

    def write(self, data: Any, /) -> int:
        data = bytes(data)
        header, self._header = self._header, b""
        # The byte order mark, if there is one, came with the first run's header alone.
        is_header = header and data == header.removeprefix(b"\xef\xbb\xbf")
        written = 0
        try:
            while written < len(data) and not (self._broken or is_header):
                written += super().write(data[written:])
        except OSError as error:
            self._broken = True
            with suppress(OSError):
                self.truncate(self.tell() - written)
            self._failed(error)
        return len(data)


def _has_plain_lines(options: dict[str, Any]) -> bool:
    """Whether a feed is one item after another, each ended by a newline byte."""
    return (
        options["format"] in (*_JSON_LINES, "csv")
        and not options.get("postprocessing")
        and _CSV_QUOTING.isdisjoint(options.get("item_export_kwargs") or ())
        and "a\n".encode(options.get("encoding") or "utf-8").endswith(b"a\n")
    )
