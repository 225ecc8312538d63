"""`scrapy forager report -o FILE`."""

import time
from argparse import Namespace
from pathlib import Path

from scrapy_forager.collection.snapshot import take_snapshot
from scrapy_forager.commands.common import opened, print_result
from scrapy_forager.commands.report.contents import gather
from scrapy_forager.commands.report.rendering import render
from scrapy_forager.errors import ForagerError
from scrapy_forager.spiders.tuning import light_collection
from scrapy_forager.store.base import Store


def run_report(options: Namespace) -> None:
    file = Path(options.output).expanduser()
    with opened(options) as collection:
        write_report(collection.store, file)
    print_result(options, {"report": str(file.absolute())}, f"The report is in {file}")


def write_report(store: Store, file: Path) -> None:
    with light_collection():
        page = render("report.html", report=gather(store, take_snapshot(store, time.time())))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page, encoding="utf-8")
    except OSError as error:
        raise ForagerError(f"The report cannot be written to {file}: {error.strerror}.") from error
