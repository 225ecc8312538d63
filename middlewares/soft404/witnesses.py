"""Choosing the pages to ask whether a site is alive. It runs on the store's thread."""

from collections.abc import Iterable, Iterator
from itertools import islice

from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.urls import origin_of
from scrapy_forager.store.base import Store

_LINKS_TRIED = 50
_MOST_SCANNED = 20_000


def stored_near(store: Store, page: UrlRecord, first: Iterable[int], wanted: int) -> list[int]:
    """The keys of other stored pages of a page's origin, those that are likeliest to answer first."""
    home = f"{origin_of(page.url)}/"

    def others(records: Iterable[UrlRecord]) -> Iterator[UrlRecord]:
        return (
            one
            for one in records
            if one.state is State.STORED and one.key != page.key and one.url.startswith(home)
        )

    finders = [page.via] if page.via else []
    # Pages are removed by the section, so these are taken from all over a list of links.
    linked = (
        key for links in store.links([*finders, page.key]).values() for key in sorted(links)[:_LINKS_TRIED]
    )
    keys = dict.fromkeys([*first, *finders, *linked])
    records = store.records(keys)
    found = {record.key: record for record in others(records[key] for key in keys if key in records)}
    if len(found) < wanted:  # seeds and the pages of a sitemap need have no links between them
        scanned = others(islice(store.each(State.STORED), _MOST_SCANNED))
        found |= {record.key: record for record in islice(scanned, _LINKS_TRIED)}
    return sorted(found, key=lambda key: found[key].failures)[:wanted]
