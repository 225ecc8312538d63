"""Keeps local feeds level with the store, so that a crash loses no item whose page counts as done."""

import logging
import mmap
from pathlib import Path

from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage

logger = logging.getLogger(__name__)

_JSON_LINES = ("jl", "jsonl", "jsonlines")


def flush(slots: list[FeedSlot]) -> None:
    for slot in slots:
        if _local_path(slot) and slot.file and not slot.file.closed:
            slot.file.flush()


def prepare_to_resume(slots: list[FeedSlot]) -> None:
    for slot in slots:
        path = _local_path(slot)
        if path is None or not path.is_file() or not path.stat().st_size:
            continue
        if slot.feed_options.get("overwrite"):
            logger.warning(
                "This run resumes an interrupted one but overwrites %s, so the items exported"
                " before will be missing from it. To keep them, append with -o instead of -O.",
                path,
            )
        elif slot.format in (*_JSON_LINES, "csv"):
            _mend_last_line(path, cut=slot.format in _JSON_LINES)


def _local_path(slot: FeedSlot) -> Path | None:
    plain = isinstance(slot.storage, FileFeedStorage) and not slot.feed_options.get("postprocessing")
    return Path(slot.storage.path) if plain and isinstance(slot.storage, FileFeedStorage) else None


def _mend_last_line(path: Path, *, cut: bool) -> None:
    """Keep a half-written item from spoiling the next. Its page was not committed, so it comes again."""
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            whole, size = data.rfind(b"\n") + 1, len(data)
        if whole < size and cut:
            file.truncate(whole)
        elif whole < size:
            file.seek(size)
            file.write(b"\r\n")
