"""What the served pages ask of a store and its index. Every call blocks, and any thread may make it."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from threading import Lock

from scrapy.settings import BaseSettings

from scrapy_forager.collection.collection import Collection
from scrapy_forager.collection.health import Health
from scrapy_forager.collection.links import Link
from scrapy_forager.collection.listings import Entry, Links, Listing
from scrapy_forager.collection.near import near
from scrapy_forager.collection.renewal import Snapshots
from scrapy_forager.collection.snapshot import Rows
from scrapy_forager.collection.urls import record_at
from scrapy_forager.commands.common import opened, opened_store, store_location
from scrapy_forager.commands.report.contents import Report, gather
from scrapy_forager.search import Results


class LiveStore:
    def __init__(self, options: Namespace, settings: BaseSettings) -> None:
        self._arguments = options, settings
        self._searched = opened(*self._arguments)  # it keeps the index open
        self._lock = Lock()
        self.index_command = self._searched.index_command
        self._snapshots = Snapshots(store_location(options, settings), self._searched.spider, settings)

    def close(self) -> None:
        self._snapshots.close()
        self._searched.close()

    def health(self) -> Health:
        with opened(*self._arguments) as collection:
            return collection.health()

    def report(self) -> Report:
        with opened_store(*self._arguments) as store:
            return gather(store, self._snapshots.latest(store))

    def listing(self, kind: type[Listing], filters: Mapping[str, str]) -> Listing:
        with opened_store(*self._arguments) as store:
            return kind(self._snapshots.latest(store), store, filters)

    def entries(self, listing: Listing, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        with opened_store(*self._arguments) as store:
            return listing.read(store, ids, most)

    def referrers(self, url: str, limit: int) -> tuple[int, list[Link]]:
        """How many rows `links?to=` has, and the first of them."""
        with opened_store(*self._arguments) as store:
            links = Links(self._snapshots.latest(store), store, {"to": url})
            return len(links.ids), links.read(store, links.ids[:limit])

    def near(self, url: str) -> list[str]:
        with opened_store(*self._arguments) as store:
            return near(self._snapshots.latest(store), record_at(store, url).url)

    def changed(self) -> None:
        """To be called after an action, so that a large store's counts soon follow it."""
        self._snapshots.outdate()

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
