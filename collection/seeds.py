"""What a crawl is asked to fetch. Changes go by the inbox, so the crawl may be running."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scrapy_forager.collection.rows import Row
from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import normalise, resolve, without_credentials
from scrapy_forager.policies.scope.seeds import Seed, seed_url
from scrapy_forager.policies.scope.spec import CrawlSpec, SeedRecord, messages_for, pending_edits
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import DEAD, FETCH, SPEC, SPEC_KEYS


@dataclass(frozen=True, eq=False)
class SeedCounts(Row):
    added: int
    changed: int
    unchanged: int


class Seeds:
    """The seeds as they will be once the inbox has been read. It serves one question or one change."""

    def __init__(self, store: Store, spider: str) -> None:
        # The inbox comes first, so that what a crawl takes from it meanwhile is found in the spec.
        edits, crawl_state = pending_edits(store), store.crawl_state()
        if spider != "forager" and SPEC not in crawl_state:
            raise ForagerError("Only a crawl by the forager spider has seeds.")
        self._store, self._spec = store, SPEC_KEYS.load(CrawlSpec, crawl_state.get(SPEC, {}))
        self.pending = {edit.url for edit in self._spec.take(edits)}  # the crawl has yet to learn of these

    def listed(self) -> list[Seed]:
        priorities, logins = self._spec.priorities, self._spec.logins
        return [
            Seed(url, priorities.get(url), scope, logins.get(url)) for url, scope in self._spec.seeds.items()
        ]

    def add(self, seeds: Sequence[Seed]) -> SeedCounts:
        edits = [edit for seed in seeds if (edit := self._spec.edit_for(seed))]
        self._store.send(messages_for(edits))
        added = sum(edit.url not in self._spec.seeds for edit in edits)
        return SeedCounts(added, len(edits) - added, len(seeds) - len(edits))

    def prioritise(self, url: str, priority: int) -> None:
        """0 takes its priority away."""
        if priority not in range(11):
            raise ForagerError("A priority runs from 1 to 10.")
        if url not in self._spec.seeds:
            raise ForagerError(f"{without_credentials(url)} is not a seed, so nothing was changed.")
        self.add([Seed(url, priority)])

    def remove(self, texts: Iterable[str]) -> list[str]:
        spellings = [(url, normalise(url)) for url in self._spec.seeds]
        urls: dict[str, None] = {}
        for text in texts:
            given = without_credentials(seed_url(text.strip()))
            meant = {normalise(given), normalise(given if "://" in text else f"https{given[4:]}")}
            if not (found := [url for url, spelling in spellings if spelling in meant]):
                raise ForagerError(f"{given} is not a seed, so nothing was removed. See `seeds list`.")
            urls.update(dict.fromkeys(found))
        self._store.send(messages_for([SeedRecord(url, self._spec.record(url).version + 1) for url in urls]))
        return list(urls)


def submit(store: Store, texts: Iterable[str], *, dead: bool) -> list[str]:
    urls = list(dict.fromkeys(map(_url, texts)))
    store.send([{"kind": DEAD if dead else FETCH, "url": url} for url in urls])
    return urls


def _url(text: str) -> str:
    if "\ufffd" not in text and (url := resolve(text)):
        return url
    shown = without_credentials(text)[:200]
    raise ForagerError(f"{shown!r} is not an http or https URL. Nothing was submitted.")
