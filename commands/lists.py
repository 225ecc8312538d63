"""`scrapy forager pages`, `urls` and `links`: lists for a terminal, as JSON, or as a CSV file."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

from scrapy_forager.collection.csv_file import write_csv
from scrapy_forager.collection.links import Link
from scrapy_forager.collection.rows import Row
from scrapy_forager.collection.urls import Url
from scrapy_forager.commands.common import opened, print_result, print_row
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.items import BULKY_FIELDS
from scrapy_forager.options import Options

_URL_COLUMNS = [field.name for field in fields(Url) if field.name != "key"]  # a spreadsheet would round it
_R = TypeVar("_R", bound=Row)


def run_pages(options: Namespace) -> None:
    left_out = set(BULKY_FIELDS).difference(Options.from_settings(options.settings).fields)
    with opened(options) as collection:
        for page in collection.pages(options.at):
            shown = {name: value for name, value in page.items() if name not in left_out}
            print_row(options, shown, (page.url, page.title))


def run_urls(options: Namespace) -> None:
    with opened(options) as collection:
        urls = collection.urls(state=options.state, reason=options.reason, site=options.site)
        _output(options, urls, _URL_COLUMNS, lambda row: (row.url, row.state, row.reason))


def run_links(options: Namespace) -> None:
    with opened(options) as collection:
        links = collection.links(to=options.to, broken=options.broken)
        _output(options, links, [field.name for field in fields(Link)], _link_cells)


def _link_cells(link: Link) -> tuple[str, ...]:
    outcome = f"ends at {link.end} ({link.end_state}, {link.end_reason})" if link.end else link.reason
    return link.source, link.target, link.text, link.state, outcome


def _output(
    options: Namespace, rows: Iterable[_R], columns: Sequence[str], cells: Callable[[_R], Iterable[str]]
) -> None:
    """`columns` are those of the file, and `cells` gives those of a terminal's line."""
    if options.output:
        count = _write(Path(options.output).expanduser(), rows, columns)
        done = {"file": options.output, "rows": count}
        print_result(options, done, f"Rows written to {options.output}: {count:,}")
        return
    row = None
    for row in rows:
        print_row(options, row, cells(row))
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
