"""What the commands share: finding the store, and printing crawled text as mere text."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_forager import store
from scrapy_forager.collection.collection import Collection
from scrapy_forager.errors import ForagerError
from scrapy_forager.store.base import Store

# Terminals obey control characters, and direction marks can disguise an address.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def store_location(options: Namespace, settings: BaseSettings) -> str:
    location = store.locate(options.store or settings["FORAGER_STORE"], settings["JOBDIR"])
    if location is None:
        raise ForagerError("Name the store with --store DIR, or set FORAGER_STORE in the project.")
    return str(location)


def opened(options: Namespace, settings: BaseSettings) -> Collection:
    return Collection(store_location(options, settings), options.spider, settings=settings)


def opened_store(options: Namespace, settings: BaseSettings) -> AbstractContextManager[Store]:
    return closing(store.open_for_reading(store_location(options, settings), options.spider, settings))


def chosen_spiders(options: Namespace, settings: BaseSettings) -> list[str]:
    """The one that is named, or else all that have a store there."""
    return (
        [options.spider] if options.spider else store.spiders_in(store_location(options, settings), settings)
    )


def each_store(options: Namespace, settings: BaseSettings) -> Iterator[tuple[str, Store]]:
    """That of each chosen spider, with its name."""
    location = store_location(options, settings)
    for spider in chosen_spiders(options, settings):
        with closing(store.open_for_reading(location, spider, settings)) as one:
            yield spider, one


def when_taken_up(*, running: bool) -> str:
    return "The running crawl takes them up at once." if running else "The next run will take them up."


def printable(text: object) -> str:
    return _UNSAFE.sub(" ", str(text))


def print_json(value: Mapping[str, Any]) -> None:
    print(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(dict(value), ensure_ascii=False)))


def print_result(options: Namespace, value: Mapping[str, Any], text: str) -> None:
    if options.json:
        print_json(value)
    else:
        print(text)


def span(seconds: float) -> str:
    """A length of time in its largest unit."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s"
