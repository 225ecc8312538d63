"""Brings an index into line with its store, by comparing the two. A crawl may run meanwhile."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from itertools import chain
from pathlib import Path
from typing import TypeVar

import tantivy
from filelock import Timeout

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.policies.lifecycle import history
from scrapy_forager.search.catalogue import Catalogue, PageRow
from scrapy_forager.search.documents import anchors_from, dated, document_for, version_of
from scrapy_forager.search.files import writer_lock
from scrapy_forager.search.folder import (
    AS_OF,
    SCHEMA,
    index_errors,
    is_current,
    latest_change,
    open_words,
    start_afresh,
)
from scrapy_forager.search.results import Changes
from scrapy_forager.search.sites import authorities, site_name
from scrapy_forager.search.tiers import tiers
from scrapy_forager.store.base import Store, batched
from scrapy_forager.store.format import HITS, NOT_MODIFIED, QUALITY, SPEC

_T = TypeVar("_T")

_PAGES_A_READ = 200
_PAGES_A_COMMIT = 20_000
_WRITER_MEMORY = 100_000_000
_MOST_HOPS = 20


def update(
    folder: Path, store: Store, *, rebuild: bool, on_wait: Callable[[], None], checkpoint: Callable[[], None]
) -> Changes:
    if SPEC not in store.crawl_state():
        raise ForagerError("Only a crawl by the forager spider stores pages to index.")
    with index_errors(folder), _sole_writer(folder, on_wait):
        if rebuild or not is_current(folder):
            start_afresh(folder)
        with closing(Catalogue(folder)) as catalogue:
            step, as_of = _Update(store, catalogue, checkpoint), latest_change(store)
            changes = step.compare()
            step.write(folder)
            (folder / AS_OF).write_text(as_of)
            return changes


def _sole_writer(folder: Path, on_wait: Callable[[], None]) -> AbstractContextManager[object]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = writer_lock(folder)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        return lock.acquire()


class _Update:
    def __init__(self, store: Store, catalogue: Catalogue, checkpoint: Callable[[], None]) -> None:
        self._store = store
        self._catalogue = catalogue
        self._checkpoint = checkpoint

    def compare(self) -> Changes:
        """Update the catalogue, and leave pending each page whose words, anchors or tier have changed."""
        catalogue = self._catalogue
        before = catalogue.rows()
        listed = ((record, _row(record, before)) for record in self._records(State.STORED))
        pages = {record.key: page for record, page in listed if page.quality or not _turned_thin(record)}
        pages = {key: pages[key]._replace(tier=tier) for key, tier in tiers(pages).items()}
        moves = {record.key: record.target for record in self._records(State.REDIRECT, State.DUPLICATE)}
        catalogue.set_moves({key: end for key in moves if (end := _destination(key, moves)) in pages})
        catalogue.set_authorities(authorities(pages.values()))
        removed = before.keys() - pages.keys()
        for key in removed:
            catalogue.remove(key)
        kept = {key for key, page in pages.items() if key in before and page.version == before[key].version}
        catalogue.revise({key: pages[key] for key in kept if pages[key] != before[key]})
        catalogue.set_pending(key for key in kept if pages[key].tier != before[key].tier)
        catalogue.commit()
        read = self._read(sorted(pages.keys() - kept), pages)
        changed = len(read & before.keys())
        added = len(read) - changed
        return Changes(len(before) + added - len(removed), added, changed, len(removed))

    def _read(self, keys: Sequence[int], pages: Mapping[int, PageRow]) -> set[int]:
        read = set()
        for portion in self._checked(batched(keys, _PAGES_A_READ)):
            for key, document in self._store.documents(portion).items():
                self._catalogue.put(key, pages[key], dated(document.fields), document.fields["url"])
                self._catalogue.set_anchors(key, anchors_from(document.fields))
                read.add(key)
            self._catalogue.commit()
        return read

    def write(self, folder: Path) -> None:
        if not (pending := self._catalogue.pending()):
            return
        writer = open_words(folder).writer(_WRITER_MEMORY, num_threads=1)
        try:
            for batch in self._checked(batched(pending, _PAGES_A_COMMIT)):
                for portion in self._checked(batched(batch, _PAGES_A_READ)):
                    self._replace(writer, dict(portion))
                writer.commit()
                self._catalogue.settle(key for key, _ in batch)
                self._catalogue.commit()
        finally:
            writer.wait_merging_threads()

    def _replace(self, writer: tantivy.IndexWriter, tier_of: Mapping[int, int | None]) -> None:
        documents, anchors = self._store.documents(tier_of), self._catalogue.anchors(tier_of)
        writer.delete_documents_by_query(tantivy.Query.term_set_query(SCHEMA, "key", list(tier_of)))
        for key, tier in tier_of.items():
            if tier and key in documents:
                writer.add_document(document_for(key, tier, documents[key].fields, anchors.get(key, ())))

    def _checked(self, portions: Iterable[_T]) -> Iterator[_T]:
        for portion in portions:
            self._checkpoint()
            yield portion

    def _records(self, *states: State) -> Iterator[UrlRecord]:
        return chain.from_iterable(self._checked(self._store.portions(*states)))


def _row(record: UrlRecord, before: Mapping[int, PageRow]) -> PageRow:
    quality = record.lookup(QUALITY)
    return PageRow(
        version=version_of(record),
        site=site_name(record.url),
        rank=record.rank,
        quality=0.5 if quality is None else quality,
        hits=record.lookup(HITS) or 0,
        tier=before[record.key].tier if record.key in before else 0,
    )


def _turned_thin(record: UrlRecord) -> bool:
    """The store keeps such a page's last text, in case it comes back, but a search should not lead there."""
    unread = record.lookup(NOT_MODIFIED) or 0  # the visits that gave a 304
    for _, state, reason in reversed(history(record)):
        if reason.code is Code.THIN:
            return True
        if state == State.STORED and (unread := unread - 1) < 0:
            return False
    return record.history is not None


def _destination(key: int, moves: Mapping[int, int | None]) -> int:
    for _ in range(_MOST_HOPS):
        if (target := moves.get(key)) is None:
            break
        key = target
    return key
