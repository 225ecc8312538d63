"""`scrapy forager index`."""

import sys
from argparse import Namespace
from pathlib import Path

from scrapy.settings import BaseSettings

from scrapy_forager import search, store
from scrapy_forager.commands.common import opened_store, print_result, printable, store_location
from scrapy_forager.options import Options


def run(options: Namespace, settings: BaseSettings) -> None:
    search.require_extra()
    with opened_store(options, settings) as opened:
        folder = index_folder(options, settings)
        changes = search.update_index(folder, opened, rebuild=options.rebuild, on_wait=_say_waiting)
    counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
    text = f"Pages in {printable(folder)}: {changes.pages:,} ({counts})."
    print_result(options, changes._asdict() | {"index": str(folder)}, text)


def index_folder(options: Namespace, settings: BaseSettings) -> Path:
    location = store_location(options, settings)
    spiders = store.spiders_in(location, settings)
    spider = options.spider or (spiders[0] if len(spiders) == 1 else "forager")
    return search.folder_for(location, spider, Options.from_settings(settings))


def _say_waiting() -> None:
    print("Waiting for another update of the index to end.", file=sys.stderr)
