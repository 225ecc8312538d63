"""Giving out a list: for a terminal, as JSON, or as a CSV file."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from scrapy_forager.collection.csv_file import write_csv
from scrapy_forager.collection.rows import Row
from scrapy_forager.commands.common import print_json, print_result, printable
from scrapy_forager.errors import ForagerError

_R = TypeVar("_R", bound=Row)


def give_out(
    options: Namespace, rows: Iterable[_R], columns: Sequence[str], cells: Callable[[_R], Iterable[str]]
) -> None:
    """`columns` are those of the file, and `cells` gives those of a terminal's line."""
    if options.output:
        count = _write(Path(options.output), rows, columns)
        done = {"file": options.output, "rows": count}
        print_result(options, done, f"Rows written to {options.output}: {count:,}")
        return
    row = None
    for row in rows:
        if options.json:
            print_json(row)
        else:
            print("\t".join(map(printable, cells(row))))
    if row is None and not options.json:
        print("There are none.", file=sys.stderr)


def _write(path: Path, rows: Iterable[Row], columns: Sequence[str]) -> int:
    if path.suffix.lower() != ".csv":
        raise ForagerError(f"A list is written as a .csv file, and {path} is none. For JSON, use --json.")
    try:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            return write_csv(rows, columns, file)
    except OSError as error:
        raise ForagerError(f"{path} cannot be written: {error.strerror}.") from error
