"""`scrapy forager forget URL... [--site H] [--undo]`."""

from argparse import Namespace
from collections.abc import Iterator

from scrapy_forager.collection.takedown import Takedown
from scrapy_forager.commands.common import opened, print_result, printable
from scrapy_forager.errors import ForagerError


def run_forget(options: Namespace) -> None:
    with opened(options) as collection:
        done = collection.forget(*options.urls, sites=options.site, undo=options.undo)
    print_result(options, done, *lines_of(done, undo=options.undo))
    if done.missed:
        raise ForagerError(printable(misses_in(done, undo=options.undo)))


def misses_in(done: Takedown, *, undo: bool) -> str:
    miss = (
        "{} is still kept out, as a part of {}. Undo that to let it in."
        if undo
        else "{} is a redirect or a copy, and its text is still stored. To erase that, forget {}"
    )
    return " ".join(miss.format(*pair) for pair in done.missed.items())


def lines_of(done: Takedown, *, undo: bool) -> Iterator[str]:
    if done.migrated:
        yield "The store was migrated to the present format, which earlier releases cannot open."
    if undo:
        yield f"URLs let in again: {done.urls:,}. The crawl fetches them as new."
    else:
        yield f"Stored pages erased: {done.pages:,}. Known URLs kept out of later crawls: {done.urls:,}."
    for heading, entries in (
        ("These copies and former addresses are among them:", done.copies),
        (
            "No forgotten URL was known for:" if undo else "Not known to the crawl, and kept out:",
            done.unknown,
        ),
        ("This command cannot reach:", done.unreached),
    ):
        yield from [heading, *(f"  {entry}" for entry in entries)] if entries else ()
