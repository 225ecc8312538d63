"""What the commands share: finding the store, and printing crawled text as mere text."""

import json
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scrapy_forager import store
from scrapy_forager.collection.collection import Collection
from scrapy_forager.errors import ForagerError

# Terminals obey control characters, and direction marks can disguise an address.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def store_location(options: Namespace) -> str:
    location = store.locate(options.store or options.settings["FORAGER_STORE"], options.settings["JOBDIR"])
    if location is None:
        raise ForagerError("Name the store with --store DIR, or set FORAGER_STORE in the project.")
    return str(location)


def opened(options: Namespace) -> Collection:
    return Collection(store_location(options), options.spider, settings=options.settings)


def each_opened(options: Namespace) -> Iterator[Collection]:
    """That of the spider that is named, or else of each that has a store there."""
    location = store_location(options)
    for spider in [options.spider] if options.spider else store.spiders_in(location, options.settings):
        with Collection(location, spider, settings=options.settings) as collection:
            yield collection


def when_taken_up(*, running: bool) -> str:
    return "The running crawl takes them up at once." if running else "The next run will take them up."


def printable(text: object) -> str:
    return _UNSAFE.sub(" ", str(text))


def print_json(value: Mapping[str, Any]) -> None:
    print(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(dict(value), ensure_ascii=False)))


def print_result(options: Namespace, value: Mapping[str, Any], *lines: str) -> None:
    """The value under `--json`, and else the lines."""
    if options.json:
        print_json(value)
    else:
        print(*map(printable, lines), sep="\n")


def print_row(options: Namespace, value: Mapping[str, Any], cells: Iterable[object]) -> None:
    if options.json:
        print_json(value)
    else:
        print(*map(printable, cells), sep="\t")


def span(seconds: float) -> str:
    """A length of time in its largest unit."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s"
