"""`scrapy forager export` and `copy`: writing the pages, or the whole store, to another place."""

from argparse import Namespace
from contextlib import closing

from scrapy_forager import store as stores
from scrapy_forager.commands.common import each_opened, opened, print_result
from scrapy_forager.store.copying import check, copy


def run_export(options: Namespace) -> None:
    with opened(options) as collection:
        done = collection.export(options.output, options.format, at=options.at)
    lines = [f"Exported {done.pages:,} page{'' if done.pages == 1 else 's'} to {done.path}"]
    if done.format == "markdown":
        lines.append(f"Files written: {done.written:,}. Removed: {done.removed:,}.")
    lines += [f"Skipped {name}: it was edited, or something of yours is in its way." for name in done.skipped]
    print_result(options, done, *lines)


def run_copy(options: Namespace) -> None:
    for collection in each_opened(options):
        spider, source = collection.spider, collection.store
        check(source)
        with closing(stores.open_for_crawl(options.target, spider, options.settings)) as target:
            urls, pages = copy(source, target)
        text = f"{spider}: copied {urls:,} URLs and {pages:,} pages."
        print_result(options, {"spider": spider, "urls": urls, "pages": pages}, text)
