"""Where a crawl keeps what it knows."""

from pathlib import Path

from scrapy_forager.errors import ForagerError
from scrapy_forager.store import directory
from scrapy_forager.store.base import Store
from scrapy_forager.store.sqlite import SqliteStore


def locate(store: str | None, jobdir: str | Path | None) -> str | None:
    """Where the store is, given FORAGER_STORE and JOBDIR; None if it is a temporary one."""
    return store or (str(Path(jobdir, "forager")) if jobdir else None)


def exists(location: str, spider: str) -> bool:
    return spider in directory.spiders_in(location)


def open_for_crawl(location: str, spider: str) -> Store:
    return SqliteStore(directory.create(location, spider), writable=True)


def spiders_in(location: str) -> list[str]:
    if spiders := directory.spiders_in(location):
        return spiders
    raise ForagerError(f"There is no forager store in {location}.")


def open_for_reading(location: str, spider: str | None = None) -> Store:
    """Without a name, the store of the only spider there, or else of `forager`."""
    spiders = spiders_in(location)
    spider = spider or (spiders[0] if len(spiders) == 1 else "forager")
    if spider not in spiders:
        raise ForagerError(f"{location} holds crawls of {', '.join(spiders)}. Choose one with --spider.")
    return SqliteStore(directory.file_for(location, spider), writable=False)
