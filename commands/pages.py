"""`scrapy forager pages`."""

from argparse import Namespace

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import opened_store, print_result, printable
from scrapy_forager.store.format import COMPARED, OUTLINE, PASSED_OVER

_UNPRINTED = (COMPARED, OUTLINE, PASSED_OVER)


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened_store(options, settings) as store:
        for document in store.all_documents():
            page = {name: value for name, value in document.fields.items() if name not in _UNPRINTED}
            print_result(options, page, f"{printable(page['url'])}\t{printable(page['title'])}")
