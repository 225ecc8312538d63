"""The one way into a store from outside the crawl. Each question has its module beside this one."""

import os
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scrapy_forager import search, store
from scrapy_forager.collection.export import Export, export_pages
from scrapy_forager.collection.health import Health, health_of
from scrapy_forager.collection.history import History, PageChange, current_pages
from scrapy_forager.collection.learning import Learning, learn
from scrapy_forager.collection.links import Link, first_links_of, known_links
from scrapy_forager.collection.page import Page
from scrapy_forager.collection.seeds import Seeds, submit
from scrapy_forager.collection.status import summarise
from scrapy_forager.collection.takedown import Location, Takedown, forget, out_of_reach
from scrapy_forager.collection.times import Time
from scrapy_forager.collection.urls import Url, known_urls, record_at
from scrapy_forager.collection.why import Why, explain
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.search.learning.hits import LoggedHit, log_hit
from scrapy_forager.search.learning.model import remove_model
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import SPEC

if TYPE_CHECKING:
    from scrapy_forager.search.index import Index


class Collection:
    """A store, opened for reading. It may be used while a crawl runs, by one thread at a time.

    `location` is a directory or a Redis URL. `spider` chooses among several crawls there. `settings` are
    Scrapy's, or a dict of `FORAGER_*` and `REDIS_*` ones. Bad input raises ForagerError.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        spider: str | None = None,
        *,
        settings: Mapping[Any, Any] | None = None,
    ) -> None:
        self.location, self._settings = os.fspath(location), settings or {}
        self.spider = spider or store.chosen_spider(self.location, None, self._settings)
        self._is_forager = False
        self._opened = ExitStack()
        self.store = self._open()

    def _open(self) -> Store:
        return self._opened.enter_context(
            closing(store.open_for_reading(self.location, self.spider, self._settings))
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def status(self) -> dict[str, Any]:
        """How the latest run stands, and the counts by state, for the crawl and for each site."""
        return {"spider": self.spider, **summarise(self.store)}

    def is_running(self) -> bool:
        return self.store.in_use()

    # Seeds

    def seeds(self) -> Seeds:
        """The seeds as they are now, to list or to change. Ask anew for each change."""
        return Seeds(self.store, self.spider)

    def submit(self, *urls: str, dead: bool = False) -> list[str]:
        """Tell the crawl to fetch these soon, or that they are `dead`. Gives them in its spelling."""
        self._require_forager("URLs can be submitted only to a crawl by the forager spider.")
        return submit(self.store, urls, dead=dead)

    def health(self) -> Health:
        """How the crawl is doing, in one sentence and a few figures. It is cheap enough to ask often."""
        return health_of(self.store, time.time())

    # Pages

    def pages(self, at: Time | None = None) -> Iterator[Page]:
        """The stored pages, in no order: as they are, or as they were `at` some time."""
        if at is not None:
            return self._history().pages_at(at)
        return current_pages(self.store, self.store.all_documents())

    def page(self, url: str, at: Time | None = None) -> Page | None:
        """None unless a page is stored at this address, or was `at` that time."""
        key = record_at(self.store, url).key
        if at is not None:
            return next(self._history().pages_at(at, key), None)
        return next(current_pages(self.store, self.store.documents([key]).values()), None)

    # Versions

    def changes(self, since: Time | None = None) -> Iterator[PageChange]:
        """What was new, changed or gone after a time, in its order. Pass the last `at` to miss nothing."""
        return self._history().since(since)

    def latest_changes(
        self, limit: int = 50, before: Time | None = None, change: str | None = None
    ) -> list[PageChange]:
        """The newest first. Pass the last `at` as `before` for the next ones. `change` picks one kind."""
        return self._history().latest(limit, before, change)

    def versions(self, url: str) -> list[Page]:
        """All that is kept of a page, the newest first, even if it is gone."""
        return self._history().versions(record_at(self.store, url).key)

    def _history(self) -> History:
        self._require_forager("Only a crawl by the forager spider keeps changes and versions.")
        return History(self.store)

    def _require_forager(self, refusal: str) -> None:
        # A yes is remembered, since the crawl state holds all the seeds and is slow to read.
        self._is_forager = self._is_forager or SPEC in self.store.crawl_state()
        if not self._is_forager:
            raise ForagerError(refusal)

    # URLs and links

    def why(self, url: str, *, most_referrers: int | None = None) -> Why:
        """What became of a URL, and why."""
        return explain(self.store, url, most_referrers)

    def urls(
        self,
        state: str | None = None,
        reason: str | None = None,
        site: str | None = None,
        *,
        after: int | None = None,
    ) -> Iterator[Url]:
        """The known URLs, in the order of their keys. `after` is the `key` of the last row that was read."""
        return known_urls(self.store, state, reason, site, after)

    def links(self, to: str | None = None, *, broken: bool = False) -> Iterator[Link]:
        """The links between pages. A broken one leads, perhaps by redirects, to a dead or failed URL."""
        return known_links(self.store, to, broken=broken)

    def first_links(self, url: str, limit: int) -> tuple[list[Link], int]:
        """The first links of one page, and how many it has."""
        return first_links_of(self.store, record_at(self.store, url), limit)

    # Export

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, *, at: Time | None = None
    ) -> Export:
        """Write the pages as `jl`, `csv` or `parquet`, by the suffix, or as a folder of `markdown` files."""
        return export_pages(
            self.pages(at), path, format, location=self.location, spider=self.spider, options=self._options
        )

    # Takedown

    def forget(
        self, *urls: str, sites: str | Iterable[str] = (), undo: bool = False, timeout: float = 600
    ) -> Takedown:
        """Erase pages, or all of some hosts or domains, and keep them out. `undo` lets them in again.

        It waits up to `timeout` seconds for a running crawl to do it. With none, it writes the store itself.
        """
        try:
            return forget(self.store, self._full_location, urls, sites, undo=undo, timeout=timeout)
        finally:
            if self.store.is_outdated:  # it would go on reading the earlier format
                self.store = self._open()

    def out_of_reach(self) -> list[str]:
        """Where a page may still be after `forget`."""
        return out_of_reach(self.store, self._full_location)

    @property
    def _full_location(self) -> Location:
        return Location(self.location, self.spider, self._settings, self._options, self.index_folder)

    # Search

    def index(self, *, rebuild: bool = False, on_wait: Callable[[], None] = lambda: None) -> search.Changes:
        """Build the search index, or bring it up to date. `on_wait` is told if another update comes first."""
        return search.update_index(self.index_folder, self.store, rebuild=rebuild, on_wait=on_wait)

    def search(self, query: str, limit: int = 10, offset: int = 0, *, adult: bool = False) -> search.Results:
        """The hits from `offset` on. Pages that label themselves `adult` are among them only if asked for."""
        if limit < 1 or offset < 0:
            raise ForagerError(
                f"A search needs a limit from 1 and an offset from 0, not {limit} and {offset}."
            )
        return self._index.search(query, limit, offset, adult=adult)

    def count_hit(self, url: str, query: str = "", shown: Sequence[str] = ()) -> bool:
        """Note that a result was chosen. False if the URL is none.

        `learn` takes it up if it is among the URLs that were `shown`, in their order, for a `query`.
        """
        if (counted := self._index.count_hit(url)) and query and url in shown:
            log_hit(self.index_folder, LoggedHit(query, list(shown), shown.index(url) + 1))
        return counted

    def learn(self, file: str | os.PathLike[str] | None = None) -> Learning:
        """Fit the ranking to a sheet of judged results and to the hits, and keep it if it is better."""
        sheet = None if file is None else Path(file).expanduser()
        return learn(self.store, self._index, self.index_folder, sheet, dict(self._options.search_weights))

    def reset_ranking(self) -> bool:
        """Remove what `learn` has kept. False if there was nothing."""
        return remove_model(self.index_folder)

    @property
    def index_command(self) -> str:
        """The command that updates the index."""
        words = ["scrapy", "forager", "index", "--store", without_credentials(self.location)]
        words += ["--spider", self.spider] * (self.spider != "forager")
        words += ["-s", f"FORAGER_SEARCH_DIR={self._options.search_dir}"] * bool(self._options.search_dir)
        return shlex.join(words)

    @property
    def index_folder(self) -> Path:
        return search.folder_for(self.location, self.spider, self._options)

    @cached_property
    def _options(self) -> Options:
        return Options.from_settings(self._settings)

    @cached_property
    def _index(self) -> "Index":
        return self._opened.enter_context(
            closing(search.open_index(self.index_folder, self.store, self._options, self.index_command))
        )
