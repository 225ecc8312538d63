"""`scrapy forager seeds import|export|list|remove`. Changes go by the inbox, so a crawl may be running."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from scrapy.settings import BaseSettings

from scrapy_forager import store as stores
from scrapy_forager.commands.common import print_json, print_result, printable, store_location, when_taken_up
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Batch
from scrapy_forager.pages.urls import normalise, origin_of, without_credentials
from scrapy_forager.policies.scope.rules import Scope
from scrapy_forager.policies.scope.seeds import Seed, seed_url
from scrapy_forager.policies.scope.spec import CrawlSpec, SeedRecord, messages_for, pending_edits
from scrapy_forager.spiders.logins import lack_in, shown_variable
from scrapy_forager.spiders.seed_export import Row, write_table
from scrapy_forager.spiders.seed_lists import read_seed_file
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import SPEC, SPEC_KEYS


def run(options: Namespace, settings: BaseSettings) -> None:
    actions = {"import": _import, "export": _export, "list": _list, "remove": _remove}
    actions[options.action](options, settings)


def _import(options: Namespace, settings: BaseSettings) -> None:
    seeds = read_seed_file(Path(options.file).expanduser(), to_store=True)
    with _opened(options, settings, create=True) as (store, spec):
        edits = [edit for seed in seeds if (edit := spec.edit_for(seed))]
        store.send(messages_for(edits))
        running = store.in_use()
    for variable, origin in {(seed.login, origin_of(seed.url)): None for seed in seeds if seed.login}:
        caveat = f" Here {lack}; a crawl needs it." if (lack := lack_in(variable)) else ""
        print(f"The login in ${variable} will be sent to {origin}.{caveat}", file=sys.stderr)
    added = sum(edit.url not in spec.seeds for edit in edits)
    counts = {"added": added, "changed": len(edits) - added, "unchanged": len(seeds) - len(edits)}
    summary = ", ".join(f"{number:,} {name}" for name, number in counts.items())
    text = f"Seeds: {summary}. {when_taken_up(running=running) if edits else ''}"
    print_result(options, counts | {"running": running}, text.rstrip())


def _export(options: Namespace, settings: BaseSettings) -> None:
    path = Path(options.file).expanduser()
    with _opened(options, settings) as (_, spec):
        seeds = [seed._replace(login=seed.login and f"${seed.login}") for seed in _listed(spec)]
    write_table(path, Seed._fields, list(map(_words, seeds)) if path.suffix.lower() == ".txt" else seeds)
    text = f"Exported to {printable(path)}: {len(seeds):,}."
    print_result(options, {"file": str(path), "seeds": len(seeds)}, text)


def _list(options: Namespace, settings: BaseSettings) -> None:
    with _opened(options, settings) as (_, spec):
        for seed in _listed(spec):
            print_result(options, seed._asdict(), "\t".join(printable(cell or "-") for cell in seed))


def _remove(options: Namespace, settings: BaseSettings) -> None:
    with _opened(options, settings) as (store, spec):
        spellings = [(url, normalise(url)) for url in spec.seeds]
        urls: dict[str, None] = {}
        for text in options.urls:
            given = without_credentials(seed_url(text.strip()))
            meant = {normalise(given), normalise(given if "://" in text else f"https{given[4:]}")}
            if not (found := [url for url, spelling in spellings if spelling in meant]):
                raise ForagerError(f"{given} is not a seed, so nothing was removed. See `seeds list`.")
            urls.update(dict.fromkeys(found))
        store.send(messages_for([SeedRecord(url, spec.record(url).version + 1) for url in urls]))
    if options.json:
        for url in urls:
            print_json({"url": url, "removed": True})
    else:
        print(f"Removed: {len(urls):,}. Stored pages stay; what no other seed covers is fetched no more.")


def _listed(spec: CrawlSpec) -> list[Seed]:
    return [
        Seed(url, spec.priorities.get(url), scope, (login := spec.logins.get(url)) and shown_variable(login))
        for url, scope in spec.seeds.items()
    ]


def _words(seed: Seed) -> Row:
    """A plain list of URLs stays one."""
    return seed._replace(scope=None if seed.scope == Scope.SITE else seed.scope)


@contextmanager
def _opened(
    options: Namespace, settings: BaseSettings, *, create: bool = False
) -> Iterator[tuple[Store, CrawlSpec]]:
    """The store, and its spec as it will be once the inbox has been read."""
    location, spider = store_location(options, settings), options.spider or "forager"
    if create and spider not in stores.names_in(location, settings):
        with closing(stores.open_for_crawl(location, spider, settings)) as store:
            if not store.crawl_state():
                store.commit(Batch(crawl_state={SPEC: CrawlSpec().saved()}), max)
    with closing(stores.open_for_reading(location, spider, settings)) as store:
        # The inbox comes first, so that what a crawl takes from it meanwhile is found in the spec.
        edits, crawl_state = pending_edits(store), store.crawl_state()
        if spider != "forager" and SPEC not in crawl_state:
            raise ForagerError("Only a crawl by the forager spider has seeds.")
        spec = SPEC_KEYS.load(CrawlSpec, crawl_state.get(SPEC, {}))
        spec.take(edits)
        yield store, spec
