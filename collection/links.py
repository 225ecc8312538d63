"""Links between pages."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.collection.redirects import Ending, chain_from, chains_from
from scrapy_forager.collection.rows import Row
from scrapy_forager.collection.urls import record_at
from scrapy_forager.model.reasons import Reason
from scrapy_forager.model.records import NO_LINKS, PageLinks, State, UrlRecord
from scrapy_forager.store.base import PORTION, Store, batched

_AT_ONCE = 100  # pages
_TARGETS_REMEMBERED = 250_000
# Such a URL may still have the keys that its error page, or an earlier page, has led to.
WITHOUT_PAGE = (State.DEAD, State.REDIRECT, State.UNKNOWN)


@dataclass(frozen=True, eq=False)
class Link(Row):
    source: str
    target: str  # as the crawl knows it
    text: str
    state: State  # the target's
    reason: Reason
    end: str | None  # of the target's redirects, if it has any
    end_state: State | None
    end_reason: Reason | None
    linked_as: str  # the target as the page spells it
    in_content: bool


def links_of(store: Store, pages: Collection[int]) -> dict[int, PageLinks]:
    """A page of format 1 or of another spider has only the keys that it has led to, and so no texts."""
    found = store.page_links(pages)
    bare = store.links([page for page in pages if page not in found])
    urls = {one.key: one.url for one in store.each_of({key for keys in bare.values() for key in keys})}
    for page, linked in bare.items():
        keys = [key for key in dict.fromkeys(linked) if key in urls]
        found[page] = PageLinks(keys, [urls[key] for key in keys], [""] * len(keys), [False] * len(keys))
    return found


def known_links(store: Store, to: str | None, *, broken: bool) -> Iterator[Link]:
    if to is None:
        wanted = _broken_keys(store) if broken else None
        return links_from(store, _pages_linking(store, wanted), wanted)
    record = record_at(store, to)
    if broken and not chain_from(store, record).is_broken:
        return iter(())
    keys = keys_leading_to(store, record)
    return links_from(store, sorted({page for key in keys for page in store.referrers(key)}), keys)


def keys_leading_to(store: Store, record: UrlRecord) -> set[int]:
    """Its own, and those of the redirects on which the crawl has found it."""
    keys = {record.key}
    while record.via and record.via not in keys and (finder := store.records([record.via]).get(record.via)):
        if finder.state is not State.REDIRECT or finder.target != record.key:
            break
        keys.add((record := finder).key)
    return keys


def links_from(store: Store, pages: Iterable[int], wanted: set[int] | None) -> Iterator[Link]:
    """The links of these pages to other pages: to the wanted ones, or to all."""
    targets: dict[int, tuple[str, State, Reason, Ending]] = {}
    for portion in batched(pages, _AT_ONCE):
        sources = {
            key: one.url for key, one in store.records(portion).items() if one.state not in WITHOUT_PAGE
        }
        found = links_of(store, sources)
        keys = {key for links in found.values() for key in links.keys}
        if len(targets) > _TARGETS_REMEMBERED:
            targets.clear()
        unread = (keys if wanted is None else keys & wanted).difference(targets)
        for chain in chains_from(store, store.each_of(unread)):
            targets[chain.start.key] = chain.start.url, chain.start.state, chain.start.reason, chain.ending()
        for page in sorted(found):
            for key, spelling, text, in_content in zip(*found[page], strict=True):
                if key != page and key in targets:
                    url, state, reason, ending = targets[key]
                    yield Link(
                        sources[page],
                        url,
                        text,
                        state,
                        reason,
                        **ending,
                        linked_as=spelling,
                        in_content=in_content,
                    )


def first_links_of(store: Store, record: UrlRecord, limit: int) -> tuple[list[Link], int]:
    """The first links of one page, and the number of all. Only their targets are looked up."""
    found = {} if record.state in WITHOUT_PAGE else links_of(store, [record.key])
    keys = [key for key in found.get(record.key, NO_LINKS).keys if key != record.key]
    return list(islice(links_from(store, found, set(keys[:limit])), limit)), len(keys)


def _broken_keys(store: Store) -> set[int]:
    portions = store.portions(State.DEAD, State.FAILED, State.REDIRECT, State.DUPLICATE)
    return {
        chain.start.key for records in portions for chain in chains_from(store, records) if chain.is_broken
    }


def _pages_linking(store: Store, wanted: set[int] | None) -> Iterator[int]:
    """The keys alone show which pages are worth decompressing."""
    seen: set[int] = set()
    sought: NDArray[np.int64] = np.fromiter(wanted or (), np.int64)
    for of_page_links in (True, False):
        for sources, counts, targets in store.all_edges(PORTION // 4, of_page_links=of_page_links):
            linking = sources if wanted is None else sources.repeat(counts)[np.isin(targets, sought)]
            fresh = set(linking.tolist()) - seen
            seen |= fresh
            yield from sorted(fresh)
