"""Where a crawl keeps what it knows: a directory, or a Redis."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy_forager.errors import ForagerError
from scrapy_forager.store import directory
from scrapy_forager.store.base import Store
from scrapy_forager.store.sqlite import SqliteStore

logger = logging.getLogger(__name__)

Settings = Mapping[Any, Any] | None  # Scrapy's, which may say how to reach Redis


def locate(store: str | None, jobdir: str | Path | None) -> str | None:
    """Where the store is, given FORAGER_STORE and JOBDIR; None if it is a temporary one."""
    return store or (str(Path(jobdir, "forager")) if jobdir else None)


def is_redis(location: str | None) -> bool:
    return bool(location and location.startswith(("redis://", "rediss://", "unix://")))


def exists(location: str, spider: str) -> bool:
    return spider in names_in(location, None)


def open_for_crawl(location: str, spider: str, settings: Settings = None) -> Store:
    if is_redis(location):
        return _open_redis(location, spider, settings, writable=True)
    return SqliteStore(directory.create(location, spider), writable=True)


def spiders_in(location: str, settings: Settings = None) -> list[str]:
    if spiders := names_in(location, settings):
        return spiders
    raise ForagerError(f"There is no forager store in {_shown(location)}.")


def chosen_spider(location: str, spider: str | None, settings: Settings = None) -> str:
    """Without a name, the only spider there, or else `forager`."""
    spiders = spiders_in(location, settings)
    spider = spider or (spiders[0] if len(spiders) == 1 else "forager")
    if spider not in spiders:
        raise ForagerError(
            f"There are crawls of {', '.join(spiders)} in {_shown(location)}. Choose one with --spider."
        )
    return spider


def open_for_reading(location: str, spider: str | None = None, settings: Settings = None) -> Store:
    spider = chosen_spider(location, spider, settings)
    if is_redis(location):
        return _open_redis(location, spider, settings, writable=False)
    return SqliteStore(directory.file_for(location, spider), writable=False)


def _shown(location: str) -> str:
    return "that Redis" if is_redis(location) else location  # its URL may hold a password


def names_in(location: str, settings: Settings) -> list[str]:
    if not is_redis(location):
        return directory.spiders_in(location)
    from scrapy_forager.store.redis.connection import Server  # slow to import

    server = Server(location, settings or {})
    with server.client:
        return sorted(server.spiders())


def _open_redis(location: str, spider: str, settings: Settings, *, writable: bool) -> Store:
    from scrapy_forager.store.redis.connection import Connection, Server
    from scrapy_forager.store.redis.store import RedisStore

    settings = settings or {}
    server = Server(location, settings)
    connection = Connection(server, spider, create=writable)
    for doubt in server.doubts() if writable else ():
        logger.warning("%s %s.", server.name, doubt)
    texts = settings.get("FORAGER_TEXT_DIR")
    return RedisStore(connection, Path(texts).expanduser().absolute() if texts else None, writable=writable)
