"""The formats of a seed file, to and from rows of cells."""

import csv
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from w3lib.encoding import html_to_unicode

from scrapy_forager.errors import ForagerError
from scrapy_forager.spiders.hyperlinks import Links, links_in

Row = Sequence[str | int | None]

_WORKBOOKS = (".xls", ".xlsx", ".xlsm", ".ods")
_DELIMITERS = {".csv": ";\t,", ".tsv": "\t"}  # of a file without a header; the first wins a tie
_ANY_DELIMITER = "\t;,|"
_ROWS_TO_HEADER = 50
_SEPARATOR_LINE = re.compile(r"\Asep=.")  # a hint to Excel
# What starts with `#`, unless it is a spreadsheet's error, which stands where a value was meant to.
COMMENT = re.compile(r"(?:^|\s)#(?!(?:[A-Z]{3,}[!?]|DIV/0!|N/A)(?:\s|$)).*")
# A URL can hold a comma, so outside a table only a space or a closing quote ends it.
_WORD = re.compile(r"""(["'])(?P<quoted>.*?)\1(?![^\s,;])[,;]?|(?P<bare>\S+?)(?:[,;]?\s|$)""")
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c\s[^<>]*\bt=)"e"')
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


def read_tables(path: Path, is_header: Callable[[list[str]], bool]) -> list[Table]:
    """One for a text file, and one for each visible sheet of a workbook."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ForagerError(f"The seed file {path} cannot be read: {error.strerror}.") from error
    if path.suffix.lower() in _WORKBOOKS:
        return _sheets(path, content)
    text = _SEPARATOR_LINE.sub("", html_to_unicode(None, content)[1])
    try:
        if delimiter := _delimiter(text, path.suffix.lower(), is_header):
            return [Table(str(path), _numbered(_records(text, delimiter, path)), is_delimited=True)]
    except csv.Error as error:
        raise ForagerError(f"The seed file {path} cannot be read as text: {error}.") from None
    return [Table(str(path), _numbered(map(_words, StringIO(text, newline=None))), has_columns=False)]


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
        raise ForagerError(f"The seed file {path} cannot be read as a workbook: {error}.") from None
    return [
        Table(
            f"the sheet {name!r} of {path}" if len(sheets) > 1 else str(path),
            _with_links_in_gaps(rows, links[name]),
            links=links[name],
        )
        for name, rows in sheets.items()
        if rows or links[name]
    ]


def _with_links_in_gaps(rows: dict[int, list[str]], links: Links) -> dict[int, list[str]]:
    """A formula that a program wrote has no value until a spreadsheet has saved it."""
    for (number, at), target in links.items():
        cells = rows.setdefault(number, [])
        cells += [""] * (at + 1 - len(cells))
        cells[at] = cells[at] or target
    return dict(sorted(rows.items()))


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


def _delimiter(text: str, suffix: str, is_header: Callable[[list[str]], bool]) -> str | None:
    """The one that makes a header, or else that splits the most rows."""
    for delimiter in _ANY_DELIMITER:
        if any(map(is_header, _numbered(islice(_reader(text, delimiter), _ROWS_TO_HEADER)).values())):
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


def _numbered(rows: Iterable[Iterable[object]]) -> dict[int, list[str]]:
    texts = ([_UNSEEN.sub("", str(cell)).strip() for cell in row] for row in rows)
    return {number: cells for number, cells in enumerate(texts, 1) if any(cells)}


def write_table(path: Path, header: Row, rows: Sequence[Row]) -> None:
    """A text file gets no header, and only the cells that are not empty."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        content = _workbook([header, *rows])
    elif suffix in _DELIMITERS:
        text = StringIO()
        # Quoted, a URL stays one cell whichever separator a spreadsheet expects, and no part is a formula.
        writer = csv.writer(text, delimiter=_DELIMITERS[suffix][-1], quoting=csv.QUOTE_NONNUMERIC)
        text.write(f"{writer.dialect.delimiter.join(map(str, header))}\r\n")
        writer.writerows(rows)
        content = text.getvalue().encode()
    elif suffix == ".txt":
        lines = (
            [f'"{cell}"' if re.search("[,;]", str(cell)) else str(cell) for cell in row if cell]
            for row in rows
        )
        content = "".join(f"{' '.join(words)}\n" for words in lines).encode()
    else:
        raise ForagerError(f"Seeds are exported as .txt, .csv, .tsv or .xlsx, and {path} is none of them.")
    try:
        path.write_bytes(content)
    except OSError as error:
        raise ForagerError(f"{path} cannot be written: {error.strerror}.") from error


def _workbook(rows: Sequence[Row]) -> bytes:
    from openpyxl import Workbook  # slow to import

    book, content = Workbook(), BytesIO()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes, sheet.column_dimensions["A"].width = "Seeds", "A2", 60
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = sheet.cell(number, column, value or None)
            if isinstance(cell.value, str):
                cell.data_type = "s"  # and never a formula
    book.save(content)
    return content.getvalue()
