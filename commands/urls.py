"""`scrapy forager urls`."""

from argparse import Namespace
from dataclasses import fields

from scrapy.settings import BaseSettings

from scrapy_forager.collection.urls import Url
from scrapy_forager.commands.common import opened
from scrapy_forager.commands.lists import give_out

_COLUMNS = [field.name for field in fields(Url) if field.name != "key"]  # a spreadsheet would round it


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened(options, settings) as collection:
        urls = collection.urls(state=options.state, reason=options.reason, site=options.site)
        give_out(options, urls, _COLUMNS, lambda row: (row.url, row.state, row.reason))
