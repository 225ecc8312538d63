"""What the served pages ask of a store and its index. Every call blocks, and any thread may make it."""

import time
from argparse import Namespace
from contextlib import ExitStack
from threading import Lock
from typing import TYPE_CHECKING

from scrapy.settings import BaseSettings

from scrapy_forager.collection.why import Why, explain
from scrapy_forager.commands.common import opened_store
from scrapy_forager.commands.report.contents import Report, gather
from scrapy_forager.commands.search import opened_index
from scrapy_forager.search import Results

if TYPE_CHECKING:
    from scrapy_forager.search.index import Index


class LiveStore:
    def __init__(self, options: Namespace, settings: BaseSettings) -> None:
        self._arguments = options, settings
        self._open = ExitStack()
        self._index_lock = Lock()
        self._index: Index | None = None
        with opened_store(*self._arguments):
            pass  # so that a wrong store is refused at once

    def close(self) -> None:
        self._open.close()

    def report(self) -> Report:
        with opened_store(*self._arguments) as store:
            return gather(store, time.time())

    def why(self, url: str) -> Why:
        with opened_store(*self._arguments) as store:
            return explain(store, url, most_referrers=0)

    def search(self, query: str, limit: int, offset: int) -> Results:
        return self._opened_index().search(query, limit, offset)

    def count_hit(self, url: str) -> bool:
        return self._opened_index().count_hit(url)

    def _opened_index(self) -> "Index":
        """It may be built while the server runs."""
        with self._index_lock:
            self._index = self._index or self._open.enter_context(opened_index(*self._arguments))
            return self._index
