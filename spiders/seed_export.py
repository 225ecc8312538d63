"""Writes rows of seeds in the format that a file's extension names."""

import csv
import re
from collections.abc import Sequence
from io import BytesIO, StringIO
from pathlib import Path

from scrapy_forager.errors import ForagerError

Row = Sequence[str | int | None]


def write_table(path: Path, header: Row, rows: Sequence[Row]) -> None:
    """A text file gets no header, and only the cells that are not empty."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        content = _workbook([header, *rows])
    elif suffix in (".csv", ".tsv"):
        text = StringIO()
        # Quoted, a URL stays one cell whichever separator a spreadsheet expects, and no part is a formula.
        writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t", quoting=csv.QUOTE_NONNUMERIC)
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
