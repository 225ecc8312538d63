"""What the served pages ask of a store and its index. Every call blocks, and any thread may make it."""

import time
from argparse import Namespace
from threading import Lock

from scrapy.settings import BaseSettings

from scrapy_forager.collection.collection import Collection
from scrapy_forager.commands.common import opened, opened_store
from scrapy_forager.commands.report.contents import Report, gather
from scrapy_forager.search import Results


class LiveStore:
    def __init__(self, options: Namespace, settings: BaseSettings) -> None:
        self._arguments = options, settings
        self._searched = opened(*self._arguments)  # it keeps the index open
        self._lock = Lock()
        self.index_command = self._searched.index_command

    def close(self) -> None:
        self._searched.close()

    def report(self) -> Report:
        with opened_store(*self._arguments) as store:
            return gather(store, time.time())

    def collection(self) -> Collection:
        """For one thread, which closes it."""
        return opened(*self._arguments)

    def search(self, query: str, limit: int, offset: int, adult: bool) -> Results:
        with self._lock:
            return self._searched.search(query, limit, offset, adult=adult)

    def count_hit(self, url: str, query: str, limit: int, offset: int, adult: bool) -> bool:
        """What was shown is found again, which keeps links short and the log free of made-up addresses."""
        with self._lock:
            shown = self._searched.search(query, limit, offset, adult=adult).hits if query else []
            return self._searched.count_hit(url, query, [hit.url for hit in shown])
