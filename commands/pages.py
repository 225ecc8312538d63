"""`scrapy forager pages`."""

from argparse import Namespace

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import opened_store, print_result, printable
from scrapy_forager.model.items import DESCRIBING_FIELDS
from scrapy_forager.store.format import COMPARED, CUT, OUTLINE, PASSED_OVER, SOURCE

_INTERNAL = (COMPARED, CUT, OUTLINE, PASSED_OVER, SOURCE)


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened_store(options, settings) as store:
        for document in store.all_documents():
            page = {name: value for name, value in document.fields.items() if name not in _INTERNAL}
            # An older release's page lacks some.
            page |= {name: None for name in (*DESCRIBING_FIELDS, "reason") if name not in page}
            page.setdefault("rendered", False)
            print_result(options, page, f"{printable(page['url'])}\t{printable(page['title'])}")
