"""`scrapy forager pages`."""

from argparse import Namespace

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import opened, print_result, printable
from scrapy_forager.model.items import BULKY_FIELDS
from scrapy_forager.options import Options


def run(options: Namespace, settings: BaseSettings) -> None:
    left_out = set(BULKY_FIELDS).difference(Options.from_settings(settings).fields)
    with opened(options, settings) as collection:
        for page in collection.pages(options.at):
            fields = {name: value for name, value in page.items() if name not in left_out}
            print_result(options, fields, f"{printable(page.url)}\t{printable(page.title)}")
