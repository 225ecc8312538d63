"""The sites and phrases that never appear in results."""

import re
from pathlib import Path
from typing import NamedTuple

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets import COMMENT, columns_named, read_tables

_SITE = re.compile(
    r"site:\s*\S+|(?:https?://\S+)|(?:\*?\.)?(?:[\w-]+\.)+(?:[^\W\d_][\w-]+|\d+\.\d+\.\d+)\.?(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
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
    sites, phrases = [], []
    for table in read_tables(path, _is_header, whole_line=str):
        is_sheet = table.has_columns or path.suffix.lower() in (".csv", ".tsv")
        start = next((number for number, cells in table.rows.items() if _is_header(cells)), 0)
        if start and not (is_sheet and (table.has_columns or start == min(table.rows))):
            start = 0
        remarks = columns_named(table.rows[start], _NAMES).get("remark", []) if start else []
        for number, cells in table.rows.items():
            if any("\ufffd" in cell or "\0" in cell for cell in cells):
                raise ForagerError(f"{table.place(number)} is not plain text. Save it in UTF-8, or as .xlsx.")
            if number <= start or cells[0].startswith("#"):
                continue
            for cell in (COMMENT.sub("", cell).strip() for at, cell in enumerate(cells) if at not in remarks):
                parts = [part.strip(_QUOTES) if is_sheet else part for part in _SEPARATOR.split(cell) if part]
                if not (is_sheet and not table.has_columns) and not all(map(_SITE.fullmatch, parts)):
                    parts = [cell]
                sites += [re.sub(r"(?i)^site:\s*", "", part) for part in parts if _SITE.fullmatch(part)]
                phrases += [part.strip(_QUOTES) for part in parts if not _SITE.fullmatch(part)]
    return Blocklist(tuple(sites), tuple(filter(None, phrases)))


def _is_header(cells: list[str]) -> bool:
    columns = columns_named(cells, _NAMES)
    return "entry" in columns and sum(map(len, columns.values())) == len(list(filter(None, cells)))
