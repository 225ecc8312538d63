"""Keeps local feeds ahead of the store, and lets the next run carry on the feed of an interrupted one.

Each commit records where a feed's last whole item ends. Only what lies beyond that is ever cut off.
"""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from io import FileIO
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from scrapy.exporters import CsvItemExporter, JsonItemExporter, JsonLinesItemExporter, XmlItemExporter
from scrapy.extensions.feedexport import FeedSlot

from scrapy_forager.errors import ForagerError
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import FEED_CHECKPOINT

logger = logging.getLogger(__name__)

_DIGESTED_BYTES = 4096
_IN_LINES = (JsonLinesItemExporter, CsvItemExporter)
_ENCLOSED = (JsonItemExporter, XmlItemExporter)  # they end with bytes that are no item


class Checkpoint(NamedTuple):
    start: int  # where the run's first item or header begins
    offset: int  # where its last item ends
    digest: str  # of the bytes before `offset`, to know the file again
    items: int
    columns: list[str] | None
    end: int | None  # the file's size when it was closed; None after a kill


class LocalFeeds:
    def __init__(self, writer: StoreWriter) -> None:
        self._writer = writer
        self._feeds: list[LocalFeed] = []
        self._checkpoints: dict[str, Any] = {}
        self._interrupted = self._same_run = False
        # Workers on several machines may all write to one path.
        self._machine = socket.gethostname() if writer.store.cluster else ""

    async def begin(self, *, interrupted: bool, same_run: bool) -> None:
        writer = self._writer
        self._interrupted, self._same_run = interrupted, same_run
        known = await writer.call(lambda: dict(writer.store.site_state_from(f"{FEED_CHECKPOINT} ")))
        if interrupted:
            self._checkpoints = known
        else:
            for name in known:
                writer.set_site_state(name, None)
        writer.before_commit.append(self._note)

    def follow(self, slot: FeedSlot, path: Path) -> None:
        feed = LocalFeed(slot, path.absolute(), self._writer.fail)
        last = self._checkpoints.pop(self._name(feed), None)
        if self._interrupted and ((last and self._same_run) or not feed.overwrites):
            feed.carry_on(last and Checkpoint(*last))
        self._feeds.append(feed)

    def _name(self, feed: "LocalFeed") -> str:
        return f"{FEED_CHECKPOINT} {self._machine} {str(feed.path)!a}"

    def _note(self) -> None:
        for feed in self._feeds:
            if checkpoint := feed.new_checkpoint():
                self._writer.set_site_state(self._name(feed), checkpoint)
        self._feeds = [feed for feed in self._feeds if not feed.is_closed]


class LocalFeed:
    def __init__(self, slot: FeedSlot, path: Path, failed: Callable[[ForagerError], None]) -> None:
        self.path = path
        self.overwrites = bool(slot.feed_options.get("overwrite"))
        self._slot = slot
        self._failed = failed
        self._file: _FeedFile | None = None
        self._header = b""
        self._start = self._offset = 0 if self.overwrites else _size(path)
        self._noted: tuple[int, bool] | None = None
        exporter = slot.exporters[slot.format]
        # An exporter that ends in a way of its own may have held back its items until then.
        self._is_plain = "postprocessing" not in slot.feed_options and any(
            issubclass(exporter, stock) and exporter.finish_exporting is stock.finish_exporting
            for stock in (*_IN_LINES, *_ENCLOSED)
        )
        self._in_lines = self._is_plain and issubclass(exporter, _IN_LINES)
        self._finish = slot.finish_exporting
        vars(slot.storage)["open"] = lambda spider: self._open()
        vars(slot)["finish_exporting"] = self._finish_exporting
        self._is_finished = False

    @property
    def is_closed(self) -> bool:
        return self._file is not None and self._file.closed

    def new_checkpoint(self) -> Checkpoint | None:
        """None if it is the same as last time."""
        self._mark()
        if self._noted == (self._offset, self.is_closed):
            return None
        self._noted = self._offset, self.is_closed
        columns = self._slot.exporter.fields_to_export if self._slot.exporter else None
        return Checkpoint(
            self._start,
            self._offset,
            _digest(self.path, self._offset),
            self._slot.itemcount,
            None if self._slot.feed_options["fields"] or not columns else list(columns),
            self._file.end if self._file and self.is_closed else None,
        )

    def _mark(self) -> None:
        if self._file and self._slot.itemcount and not self._is_finished:
            self._offset = self._file.end

    def _finish_exporting(self) -> None:
        self._mark()
        self._is_finished = True
        self._finish()

    def carry_on(self, last: Checkpoint | None) -> None:
        """Ready the file of an interrupted run for more items."""
        if last and last.digest != _digest(self.path, last.offset):
            last = None  # another file has taken its place
        try:
            if not _size(self.path):
                return
            if last and self._is_plain and (self._cut_back(last) or self._in_lines):
                self._take_up(last)
            elif self.overwrites:
                self._put_aside()
            elif self._in_lines:
                self._append_after(0)
        except OSError as error:
            self._fail(error)

    def _cut_back(self, last: Checkpoint) -> bool:
        """Cut off what follows the last committed item, unless somebody else may have written it."""
        if last.end is not None:
            is_own = _size(self.path) == last.end
        else:
            # Whole lines do no harm, and may have been appended since the kill.
            is_own = self.overwrites or not (self._in_lines and self._ends_line())
        if is_own:
            os.truncate(self.path, last.offset)
        return is_own

    def _take_up(self, last: Checkpoint) -> None:
        self.overwrites, self._start, self._offset = False, last.start, last.offset
        if self._in_lines:
            self._append_after(last.start)
        if not last.items:
            return
        slot = self._slot
        file = self._open()
        file.muted = True  # the file has its beginning already
        slot.start_exporting()
        file.muted, slot.itemcount = False, last.items
        if isinstance(slot.exporter, JsonItemExporter):
            slot.exporter.first_item = False
        elif isinstance(slot.exporter, CsvItemExporter):
            slot.exporter.fields_to_export = last.columns or slot.exporter.fields_to_export
            slot.exporter.include_headers_line = False

    def _append_after(self, start: int) -> None:
        """Begin on a new line, and do not repeat the CSV header that stands at `start`."""
        with self.path.open("a+b") as file:
            if file.tell() and not self._ends_line():
                file.write(self._newline)
            if issubclass(self._slot.exporters[self._slot.format], CsvItemExporter):
                file.seek(start)
                self._header = file.readline().removeprefix(b"\xef\xbb\xbf")

    @property
    def _newline(self) -> bytes:
        encoding = self._slot.feed_options["encoding"] or "utf-8"
        return "\n\n".encode(encoding)[len("\n".encode(encoding)) :]  # less the byte order mark

    def _ends_line(self) -> bool:
        return _bytes_before(self.path, _size(self.path)).endswith(self._newline)

    def _put_aside(self) -> None:
        names = (self.path.with_name(f"{number}-{self.path.name}") for number in count(1))
        aside = self.path.rename(next(name for name in names if not name.exists()))
        logger.warning(
            "This run continues an unfinished one, but cannot carry on %s. That file is now %s.",
            self.path,
            aside.name,
        )

    def _open(self) -> Any:
        if self._file is None:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._file = _FeedFile(self.path, "wb" if self.overwrites else "ab", self._fail, self._header)
            except OSError as error:
                self._fail(error)
                self._file = _FeedFile(Path(os.devnull), "wb", self._fail, b"")
        return self._file

    def _fail(self, error: OSError) -> None:
        self._failed(ForagerError(f"The feed {self.path} cannot be written: {error.strerror}."))


class _FeedFile(FileIO):
    """Has no buffer, and reports a failed write. Scrapy would log it and go on without the item."""

    def __init__(self, path: Path, mode: str, failed: Callable[[OSError], None], header: bytes) -> None:
        super().__init__(path, mode)
        self.muted = False
        self.end = _size(path)  # of the latest write
        self._failed = failed
        self._header = header  # that the file has already

    def write(self, data: Any, /) -> int:
        data = bytes(data)
        header, self._header = self._header, b""
        written = 0
        try:
            while written < len(data) and not (self.muted or data == header):
                written += super().write(data[written:])
            self.end = self.tell() if self.seekable() else 0
        except OSError as error:
            self.muted = True
            with suppress(OSError):
                self.truncate(self.tell() - written)
            self._failed(error)
        return len(data)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _bytes_before(path: Path, offset: int) -> bytes:
    if not 0 < offset <= _size(path):
        return b""
    with suppress(OSError), path.open("rb") as file:
        start = file.seek(max(offset - _DIGESTED_BYTES, 0))
        return file.read(offset - start)
    return b""


def _digest(path: Path, offset: int) -> str:
    return blake2b(_bytes_before(path, offset), digest_size=8).hexdigest()
