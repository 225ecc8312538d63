"""Exports that are one file. It is written beside its place and renamed, so it is always whole."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO
from zlib import crc32

from scrapy_forager.collection.csv_file import write_csv
from scrapy_forager.collection.page import FIELDS, Page

_OPTIONAL = ("diff", "data", "html")
_SURROGATE = re.compile("[\ud800-\udfff]")


def write_file(pages: Iterable[Page], path: Path, format: str, asked: Collection[str]) -> int:
    """Give the number of pages. `asked` is FORAGER_FIELDS."""
    columns = [name for name in FIELDS if name not in _OPTIONAL or name in asked]
    rows = (_row(page, columns) for page in pages)
    with _replacing(path) as file:
        if format == "jl":
            return _write_lines(rows, file)
        # A table's columns are known only after the last page, and a running crawl would change the store
        # between two readings. The system's temporary folder may be in memory.
        with TemporaryFile(dir=path.parent) as lines:
            count = _write_lines(rows, lines)
            if format == "csv":
                _write_csv(lines, columns, file)
            else:
                from scrapy_forager.collection.export.parquet import write_parquet  # needs the extra

                write_parquet(lines, columns, file)
            return count


def as_utf8(text: str) -> bytes:
    """Half a surrogate pair becomes U+FFFD: most readers refuse it even as an escape."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text).encode()


def _row(page: Page, columns: Iterable[str]) -> dict[str, Any]:
    stored = {name: page[name] for name in ("data", "html") if page[name] is not None}
    return {**{name: page[name] for name in columns}, **stored, **page.extra}


def _write_lines(rows: Iterable[Mapping[str, Any]], file: IO[bytes]) -> int:
    count = 0
    for row in rows:
        line = json.dumps(row, ensure_ascii=False)
        for character in "\x85\u2028\u2029":  # some readers end a line at these
            line = line.replace(character, f"\\u{ord(character):04x}")
        file.write(as_utf8(line + "\n"))
        count += 1
    return count


def _write_csv(lines: IO[bytes], columns: list[str], file: BinaryIO) -> None:
    lines.seek(0)
    others = {name for line in lines for name in json.loads(line)}.difference(columns)
    lines.seek(0)
    # At a NUL, pandas cuts the cell short and other readers give up.
    rows = (
        {
            name: value.replace("\0", "\ufffd") if isinstance(value, str) else value
            for name, value in row.items()
        }
        for row in map(json.loads, lines)
    )
    text = TextIOWrapper(file, "utf-8-sig", newline="")
    write_csv(rows, [*columns, *sorted(others)], text)
    text.detach()


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".forager-draft-{crc32(os.fsencode(path.name)):08x}-"
    for killed in path.parent.glob(f"{prefix}*"):
        killed.unlink(missing_ok=True)
    draft = path.with_name(prefix + token_hex(4))
    try:
        with draft.open("xb") as file:
            if path.exists():
                path.open("ab").close()  # renaming would pass over a protection against writing
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
