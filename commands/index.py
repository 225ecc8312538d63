"""`scrapy forager index`."""

import sys
from argparse import Namespace

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import opened, print_result, printable


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened(options, settings) as collection:
        folder, changes = (
            collection.index_folder,
            collection.index(rebuild=options.rebuild, on_wait=_say_waiting),
        )
    counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
    text = f"Pages in {printable(folder)}: {changes.pages:,} ({counts})."
    print_result(options, changes._asdict() | {"index": str(folder)}, text)


def _say_waiting() -> None:
    print("Waiting for another update of the index to end.", file=sys.stderr)
