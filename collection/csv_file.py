"""CSV files that are safe to open in a spreadsheet."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

# Spreadsheets in East Asian locales take the full-width signs too.
_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")


def write_csv(
    rows: Iterable[Mapping[str, Any]], columns: Sequence[str], file: TextIO, *, heading: bool = True
) -> int:
    """Give the number of rows. Open `file` with `newline=""`, and as `utf-8-sig` for Excel's sake."""
    if heading:
        csv.writer(file).writerow(map(as_cell, columns))
    # Quoted, a text stays one cell whichever separator a spreadsheet expects, and no part is a formula.
    writer, count = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC), 0
    for row in rows:
        writer.writerow(as_cell(row.get(name)) for name in columns)
        count += 1
    return count


def as_cell(value: Any) -> Any:
    """Lists and objects become JSON, and a text that would be run as a formula gains an apostrophe."""
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    if not isinstance(value, str):
        return value
    text = value.encode(errors="replace").decode()  # half a surrogate pair cannot be written
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
