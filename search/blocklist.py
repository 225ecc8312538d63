"""The sites and phrases that never appear in results."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets import COMMENT, Table, columns_named, read_tables

_SITE = re.compile(
    r"(?:site:\s*|https?://|(?:0\.0\.0\.0|127\.0\.0\.1)\s+)\S+|localhost(?:[:/]\S*)?|"
    r"(?:\*?\.)?(?:[\w-]+\.)+(?:[^\W\d_][\w-]+|\d+\.\d+\.\d+)\.?(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
_PREFIX = re.compile(r"^site:\s*|^[\d.]+\s+", re.IGNORECASE)  # the second as in a hosts file
_SEPARATOR = re.compile(r"\s*[,;\t|、]\s*")
_QUOTES = "\"'“”„«»「」"
_NAMES = [
    ("entry", r"(?:block(?:ed)?)?(?:site|host|domain|url|phrase|word|term|entry|list)s?|blocked|网站|词语?"),
    ("remark", r"(?:remark|note|comment|description|reason|type|kind)s?|备注|说明"),
]


class Blocklist(NamedTuple):
    sites: tuple[str, ...] = ()  # as `site:` takes them
    phrases: tuple[str, ...] = ()


def read_blocklist(path: Path) -> Blocklist:
    """A line or a cell is one site or one phrase. Only sites can be several on a line."""
    is_sheet = path.suffix.lower() in (".csv", ".tsv")
    tables = read_tables(path, lambda cells: False, whole_line=None if is_sheet else str)
    if is_sheet and not tables[0].has_columns:  # it has one column, whose cells are not to be split
        tables = read_tables(path, lambda cells: False, whole_line=lambda text: text.replace('"', ""))
    entries = [
        entry for table in tables for entry in _entries(table, has_cells=is_sheet or table.has_columns)
    ]
    sites = (_PREFIX.sub("", entry) for entry in entries if _SITE.fullmatch(entry))
    phrases = (entry.strip(_QUOTES) for entry in entries if not _SITE.fullmatch(entry))
    return Blocklist(tuple(sites), tuple(filter(None, phrases)))


def _entries(table: Table, *, has_cells: bool) -> Iterator[str]:
    first = next(iter(table.rows.values()), [])
    header = first if has_cells and _is_header(first) else []
    remarks = columns_named(header, _NAMES).get("remark", [])
    for number, cells in table.rows.items():
        if any("\ufffd" in cell or "\0" in cell for cell in cells):
            raise ForagerError(f"{table.place(number)} is not plain text. Save it in UTF-8, or as .xlsx.")
        if cells is not header and not cells[0].startswith("#"):
            for cell in (COMMENT.sub("", cell).strip() for at, cell in enumerate(cells) if at not in remarks):
                parts = list(filter(None, _SEPARATOR.split(cell)))
                yield from parts if all(map(_SITE.fullmatch, parts)) else [cell]


def _is_header(cells: list[str]) -> bool:
    columns = columns_named(cells, _NAMES)
    return "entry" in columns and sum(map(len, columns.values())) == len(list(filter(None, cells)))
