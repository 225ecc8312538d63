"""What the console keeps open between requests. Every call blocks, and any thread may make it."""

from collections.abc import Mapping
from functools import partial
from threading import Lock
from typing import Any

from scrapy_forager.collection.collection import Collection
from scrapy_forager.collection.snapshot_cache import SnapshotCache
from scrapy_forager.search import Results


class LiveStore:
    def __init__(self, location: str, spider: str | None, settings: Mapping[Any, Any]) -> None:
        self._searched = Collection(location, spider, settings=settings)  # it keeps the index open
        self._lock = Lock()
        self.open = partial(Collection, location, self._searched.spider, settings=settings)  # for one thread
        self.index_command = self._searched.index_command
        self.snapshots = SnapshotCache(location, self._searched.spider, settings)
        self.snapshots.warm_up(self._searched.store)

    def close(self) -> None:
        self.snapshots.close()
        self._searched.close()

    def search(self, query: str, limit: int, offset: int, adult: bool) -> Results:
        with self._lock:
            return self._searched.search(query, limit, offset, adult=adult)

    def count_hit(self, url: str, query: str, limit: int, offset: int, adult: bool) -> bool:
        """What was shown is found again, which keeps links short and the log free of made-up addresses."""
        with self._lock:
            shown = self._searched.search(query, limit, offset, adult=adult).hits if query else []
            return self._searched.count_hit(url, query, [hit.url for hit in shown])
