"""`scrapy forager copy TARGET`: from SQLite to Redis to grow, or back for a backup."""

from argparse import Namespace
from contextlib import closing

from scrapy.settings import BaseSettings

from scrapy_forager import store as stores
from scrapy_forager.commands.common import each_store, print_result, printable
from scrapy_forager.store.copying import check, copy


def run(options: Namespace, settings: BaseSettings) -> None:
    for spider, source in each_store(options, settings):
        check(source)
        with closing(stores.open_for_crawl(options.target, spider, settings)) as target:
            urls, pages = copy(source, target)
        text = f"{printable(spider)}: copied {urls:,} URLs and {pages:,} pages."
        print_result(options, {"spider": spider, "urls": urls, "pages": pages}, text)
