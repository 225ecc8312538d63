"""Reads a user's text file or workbook as numbered rows of cells, and finds the columns of a header."""

import csv
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile

from w3lib.encoding import html_to_unicode

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets.hyperlinks import Links, links_in

_WORKBOOKS = (".xls", ".xlsx", ".xlsm", ".ods")
_DELIMITERS = {".csv": ";\t,", ".tsv": "\t"}  # of a file without a header; the first wins a tie
_ANY_DELIMITER = "\t;,|、"
_ROWS_TO_HEADER = 50
_SEPARATOR_LINE = re.compile(r"\Asep=.")  # a hint to Excel
# What starts with `#`, unless it is a spreadsheet's error, which stands where a value was meant to.
COMMENT = re.compile(r"(?:^|\s)#(?!(?:[A-Z]{3,}[!?]|DIV/0!|N/A)(?:\s|$)).*")
# A URL can hold a comma, so outside a table only a space or a closing quote ends it.
_WORD = re.compile(r"""(["'])(?P<quoted>.*?)\1(?![^\s,;])[,;]?|(?P<bare>\S+?)(?:[,;]?\s|$)""")
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c\s[^<>]*\bt=)"e"')
_NOT_IN_A_NAME = re.compile(r"\(.*\)|[\W_]")
_UNSEEN = re.compile("[\u200b-\u200f\u2060\ufeff]")


@dataclass(eq=False)
class Table:
    name: str
    rows: dict[int, list[str]]  # those that are not empty, by the number that an editor shows
    has_columns: bool = True  # or else it is lines of words
    is_delimited: bool = False
    links: Links = field(default_factory=dict)

    def place(self, number: int) -> str:
        return f"{'Row' if self.has_columns else 'Line'} {number} of {self.name}"


def read_tables(
    path: Path, fits: Callable[[list[str]], bool], *, whole_line: Callable[[str], str] | None = None
) -> list[Table]:
    """One for a text file, and one for each visible sheet of a workbook.

    A text's delimiter is the one that makes an early row that `fits`, such as a header. Failing that, it is
    split as its extension says, or into words. With `whole_line`, which tidies the text, it is left unsplit.
    """
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ForagerError(f"{path} cannot be read: {error.strerror}.") from error
    if path.suffix.lower() in _WORKBOOKS:
        return _sheets(path, content)
    text = _SEPARATOR_LINE.sub("", (whole_line or str)(html_to_unicode(None, content)[1]))
    try:
        if delimiter := _delimiter(text, "" if whole_line else path.suffix.lower(), fits):
            return [Table(str(path), _numbered(_records(text, delimiter, path)), is_delimited=True)]
    except csv.Error as error:
        raise ForagerError(f"{path} cannot be read as text: {error}.") from None
    rows = ([line] if whole_line else _words(line) for line in StringIO(text, newline=None))
    return [Table(str(path), _numbered(rows), has_columns=False)]


def columns_named(cells: list[str], names: Sequence[tuple[str, str]]) -> dict[str, list[int]]:
    """Where each column is, by patterns for its name without case, spaces or remarks in brackets."""
    plain = [_NOT_IN_A_NAME.sub("", normalize("NFKC", cell).casefold()) for cell in cells]
    columns: dict[str, list[int]] = {}
    for column, pattern in names:
        if places := [at for at, name in enumerate(plain) if re.fullmatch(pattern, name)]:
            columns.setdefault(column, places)
    return columns


def _sheets(path: Path, content: bytes) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(_with_errors_as_text(content))
        sheets = {
            sheet.name: _numbered(book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
        links = links_in(content, sheets)
    except (CalamineError, BadZipFile, zlib.error, ValueError) as error:
        raise ForagerError(f"{path} cannot be read as a workbook: {error}.") from None
    tables = []
    for name, rows in sheets.items():
        # A formula that a program wrote has no value until a spreadsheet has saved it.
        for (number, at), target in links[name].items():
            cells = rows.setdefault(number, [])
            cells += [""] * (at + 1 - len(cells))
            cells[at] = cells[at] or target
        title = f"the sheet {name!r} of {path}" if len(sheets) > 1 else str(path)
        tables.append(Table(title, dict(sorted(rows.items())), links=links[name]))
    return [table for table in tables if table.rows]


def _with_errors_as_text(content: bytes) -> BytesIO:
    """Calamine reads a cell with an error such as `#REF!` as empty, so in an xlsx it is retyped as text."""
    if not content.startswith(b"PK"):
        return BytesIO(content)
    with ZipFile(BytesIO(content)) as book, ZipFile(retyped := BytesIO(), "w") as copy:
        for name in book.namelist():
            part = book.read(name)
            copy.writestr(name, _ERROR_CELL.sub(rb'\1"str"', part) if "worksheets/" in name else part)
    retyped.seek(0)
    return retyped


def _delimiter(text: str, suffix: str, fits: Callable[[list[str]], bool]) -> str | None:
    """The one that makes a row that fits, or else that splits the most rows."""
    for delimiter in _ANY_DELIMITER:
        if any(map(fits, _numbered(islice(_reader(text, delimiter), _ROWS_TO_HEADER)).values())):
            return delimiter
    splits = {
        delimiter: sum(len(row) > 1 and not row[0].startswith("#") for row in _reader(text, delimiter))
        for delimiter in _DELIMITERS.get(suffix, "")
    }
    return max(splits, key=splits.__getitem__) if any(splits.values()) else None


def _reader(text: str, delimiter: str, *, strict: bool = False) -> Iterable[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(text: str, delimiter: str, path: Path) -> list[list[str]]:
    records: list[list[str]] = []
    try:
        records.extend(_reader(text, delimiter, strict=True))
    except csv.Error:  # read leniently, a quote that is left open would swallow the rows below it
        raise ForagerError(
            f"Row {len(records) + 1} of {path} has a quote that does not end its cell."
        ) from None
    return records


def _words(line: str) -> list[str]:
    words = _WORD.finditer(COMMENT.sub("", line).strip())
    return [word["bare"] or word["quoted"] for word in words]


def _text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else _UNSEEN.sub("", str(cell)).strip()


def _numbered(rows: Iterable[Iterable[object]]) -> dict[int, list[str]]:
    texts = (list(map(_text, row)) for row in rows)
    return {number: cells for number, cells in enumerate(texts, 1) if any(cells)}
