"""`scrapy forager seeds` and `submit`: telling a crawl what to fetch."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from w3lib.encoding import html_to_unicode

from scrapy_forager import store as stores
from scrapy_forager.collection.collection import Collection
from scrapy_forager.collection.seeds import SeedCounts
from scrapy_forager.commands.common import (
    opened,
    print_json,
    print_result,
    print_row,
    store_location,
    when_taken_up,
)
from scrapy_forager.model.records import Batch
from scrapy_forager.pages.urls import origin_of
from scrapy_forager.policies.scope.rules import Scope
from scrapy_forager.policies.scope.seeds import Seed
from scrapy_forager.policies.scope.spec import CrawlSpec
from scrapy_forager.spiders.logins import lack_in, shown_variable
from scrapy_forager.spiders.seed_export import Row, write_table
from scrapy_forager.spiders.seed_lists import read_seed_file
from scrapy_forager.store.format import SPEC

AFTER_REMOVAL = "Stored pages stay; what no other seed covers is fetched no more."


def run_seeds(options: Namespace) -> None:
    actions = {"import": _import, "export": _export, "list": _list, "remove": _remove}
    actions[options.action](options)


def summary_of(counts: SeedCounts, *, running: bool) -> str:
    summary = ", ".join(f"{number:,} {name}" for name, number in counts.items())
    when = f" {when_taken_up(running=running)}" if counts.added or counts.changed else ""
    return f"Seeds: {summary}.{when}"


def login_notes(seeds: Iterable[Seed]) -> Iterator[str]:
    for variable, origin in {(seed.login, origin_of(seed.url)): None for seed in seeds if seed.login}:
        caveat = f" Here {lack}; a crawl needs it." if (lack := lack_in(variable)) else ""
        yield f"The login in ${variable} will be sent to {origin}.{caveat}"


def shown_seed(seed: Seed, mark: str = "") -> Seed:
    """Without a login that could be a password. `mark` goes before the name of its variable."""
    return seed._replace(login=mark + shown_variable(seed.login)) if seed.login else seed


def write_seeds(collection: Collection, path: Path) -> int:
    seeds = [shown_seed(seed, "$") for seed in collection.seeds().listed()]
    write_table(path, Seed._fields, list(map(_words, seeds)) if path.suffix.lower() == ".txt" else seeds)
    return len(seeds)


def _import(options: Namespace) -> None:
    seeds = read_seed_file(Path(options.file).expanduser(), to_store=True)
    with _opened(options, create=True) as collection:
        counts, running = collection.seeds().add(seeds), collection.is_running()
    for note in login_notes(seeds):
        print(note, file=sys.stderr)
    print_result(options, {**counts, "running": running}, summary_of(counts, running=running))


def _export(options: Namespace) -> None:
    path = Path(options.file).expanduser()
    with _opened(options) as collection:
        count = write_seeds(collection, path)
    print_result(options, {"file": str(path), "seeds": count}, f"Exported to {path}: {count:,}.")


def _list(options: Namespace) -> None:
    with _opened(options) as collection:
        for seed in map(shown_seed, collection.seeds().listed()):
            print_row(options, seed._asdict(), [cell or "-" for cell in seed])


def _remove(options: Namespace) -> None:
    with _opened(options) as collection:
        urls = collection.seeds().remove(options.urls)
    if options.json:
        for url in urls:
            print_json({"url": url, "removed": True})
    else:
        print(f"Removed: {len(urls):,}. {AFTER_REMOVAL}")


def _words(seed: Seed) -> Row:
    """A plain list of URLs stays one."""
    return seed._replace(scope=None if seed.scope == Scope.SITE else seed.scope)


def _opened(options: Namespace, *, create: bool = False) -> Collection:
    location, spider, settings = store_location(options), options.spider or "forager", options.settings
    if create and spider not in stores.names_in(location, settings):
        with closing(stores.open_for_crawl(location, spider, settings)) as store:
            if not store.crawl_state():
                store.commit(Batch(crawl_state={SPEC: CrawlSpec().saved()}), max)
    return Collection(location, spider, settings=settings)


def run_submit(options: Namespace) -> None:
    texts = [text for given in options.urls for text in (_piped() if given == "-" else [given])]
    with opened(options) as collection:
        urls, running = collection.submit(*texts, dead=options.dead), collection.is_running()
    if options.json:
        for url in urls:
            print_json({"url": url, "dead": options.dead, "running": running})
    else:
        print(f"Submitted: {len(urls):,}. {when_taken_up(running=running)}")


def _piped() -> list[str]:
    _, text = html_to_unicode(None, sys.stdin.buffer.read())
    return text.split()
