"""`scrapy forager changes`."""

from argparse import Namespace
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from scrapy_forager.collection.history import PageChange
from scrapy_forager.commands.common import opened, print_json, printable
from scrapy_forager.commands.diffs import diff_lines

_COLOURS = {"new": "green", "changed": "yellow", "gone": "red", "-": "red", "+": "green"}


def run_changes(options: Namespace) -> None:
    console, count = Console(soft_wrap=True), 0
    with opened(options) as collection:
        for change in collection.changes(options.since):
            count += 1
            if options.json:
                print_json(change)
            else:
                console.print(Text("\n").join(lines_of(change)))
    if not (count or options.json):
        print("Nothing is new, changed or gone.")


def lines_of(change: PageChange) -> Iterator[Text]:
    yield Text.assemble(
        (f"{change.at[:19]}Z  ", "dim"),
        (f"{change.change:9}", f"bold {_COLOURS[change.change]}"),
        printable(change.url),
        f"  ({printable(change.reason)})" if change.reason else "",
    )
    for sign, parts in diff_lines(change.diff) if change.diff else ():
        marked = ((text, "bold reverse" if stands_out else "") for text, stands_out in parts)
        yield Text.assemble(f"  {sign} ", *marked, style=_COLOURS.get(sign, "dim"))
