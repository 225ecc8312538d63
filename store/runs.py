"""Which of a spider's stores a run gets. An unfinished run keeps its store from runs with other arguments.

The first store bears the spider's name. While that is taken, further ones are named `NAME#2` and so on.
"""

import re
from contextlib import AbstractContextManager, closing, suppress
from itertools import count
from typing import Any

from filelock import FileLock

from scrapy_forager import store
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Batch
from scrapy_forager.store import Settings, directory
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import ARGUMENTS

_LOCK_LIFE = 60.0


def open_for_run(location: str, spider: str, arguments: str, settings: Settings = None) -> tuple[str, Store]:
    """The store of the unfinished run with these arguments, or else a free one, with its name."""
    with _turn(location, spider, settings):
        own = re.compile(rf"{re.escape(spider)}(#\d+)?")
        names = filter(own.fullmatch, store.names_in(location, settings))
        holders = {name: _holder(location, name, settings) for name in names}
        candidates = (spider if number == 1 else f"{spider}#{number}" for number in count(1))
        name = next((name for name, holder in holders.items() if holder == arguments), None) or next(
            name for name in candidates if not holders.get(name)
        )
        opened = store.open_for_crawl(location, name, settings)
        opened.commit(Batch(crawl_state={ARGUMENTS: arguments}))
    return name, opened


def _holder(location: str, name: str, settings: Settings) -> str | None:
    # What is wrong with an unreadable store is told when it is opened for the crawl.
    with suppress(ForagerError), closing(store.open_for_reading(location, name, settings)) as opened:
        return opened.crawl_state().get(ARGUMENTS)
    return None


def _turn(location: str, spider: str, settings: Settings) -> AbstractContextManager[Any]:
    """Runs that start together choose one after the other."""
    if store.is_redis(location):
        from scrapy_forager.store.redis.connection import Server  # slow to import

        server = Server(location, settings or {})
        if spider in server.spiders():  # which names the cause, if it cannot be reached
            with closing(store.open_for_reading(location, spider, settings)) as first:
                if first.is_outdated:  # its migration could outlast the lock
                    store.open_for_crawl(location, spider, settings).close()
        lock: AbstractContextManager[Any] = server.client.lock(f"forager:choosing:{spider}", _LOCK_LIFE)
        return lock
    return FileLock(directory.create(location, spider).with_suffix(".choosing"), mode=0o600)
