"""Keeps an index up to date while a crawl watches, on a thread and a connection of its own."""

import logging
import time
from contextlib import closing
from threading import Event, Thread

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.asyncio import run_in_thread

from scrapy_forager import store
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.search import folder_for, update_index
from scrapy_forager.store.format import VISITED

logger = logging.getLogger(__name__)

_SHORTEST_REST = 1.0
_REST_A_SECOND = 10  # of the last update's CPU time, which grows with the store
_LONGEST_TRUST = 300.0  # ranks, and hits that another worker has taken, change without a visit


class _BreakOffError(Exception):
    pass


class IndexUpdater(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._options = Options.from_settings(crawler.settings)
        if not (location := store.locate(self._options.store, crawler.settings["JOBDIR"])):
            raise NotConfigured
        self._location = location
        self._stopping = Event()
        self._seen: object = None
        self._trusted_until = 0.0
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._stop, signals.spider_closed)

    def _start(self, spider: Spider) -> None:
        self._thread = Thread(target=self._run, args=[spider.name], name="forager-index", daemon=True)
        self._thread.start()

    async def _stop(self) -> None:
        self._stopping.set()
        await run_in_thread(self._thread.join)

    def _run(self, spider: str) -> None:
        rest, complaint = _SHORTEST_REST, None
        while not self._stopping.wait(rest):
            began = time.thread_time()
            try:
                self._update(spider)
                complaint = None
            except _BreakOffError:
                pass
            except ForagerError as error:
                self._crawler.stats.inc_value("forager/index/errors")
                if str(error) != complaint:
                    logger.warning("The search index is falling behind. %s", complaint := str(error))
            rest = max(_SHORTEST_REST, _REST_A_SECOND * (time.thread_time() - began))

    def _update(self, spider: str) -> None:
        folder, stats = folder_for(self._location, spider, self._options), self._crawler.stats
        if not folder.is_dir():
            return
        with closing(store.open_for_reading(self._location, spider, self._crawler.settings)) as opened:
            progress = opened.crawl_state().get(VISITED), stats.get_value("forager/submitted/hit")
            if progress == self._seen and time.monotonic() < self._trusted_until:
                return
            changes = update_index(folder, opened, on_wait=self._give_way, checkpoint=self._stop_if_closing)
        self._seen, self._trusted_until = progress, time.monotonic() + _LONGEST_TRUST
        for name in ("added", "changed", "removed"):
            stats.inc_value(f"forager/index/{name}", getattr(changes, name))

    def _give_way(self) -> None:
        raise _BreakOffError

    def _stop_if_closing(self) -> None:
        if self._stopping.is_set():
            raise _BreakOffError
