"""Of equal pages, the address with the fewest parameters is kept: it is the one that will change.
With as many, a document comes before a route.

If it comes later, the earlier page takes one more turn, without a fetch, in which it is reported as gone.
"""

from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.pages.aliases import split
from scrapy_forager.pages.urls import route_as_path, site_of, without_section
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import DISPLACED


def is_plainer(url: str, other: str) -> bool:
    ours, theirs = ((len(split(route_as_path(one))[1]), "#" in without_section(one)) for one in (url, other))
    return ours < theirs and site_of(url) == site_of(other)


def displace(store: Store, transaction: Transaction, visited: Visited) -> None:
    for page, visit in visited:
        if (
            page.lookup(DISPLACED) and visit.record and not visit.record.lookup(DISPLACED)
        ):  # while this visit was under way
            transaction.requeue(page)
        if visit.displaces and visit.documents:
            key, similarity = visit.displaces
            if earlier := transaction.records.get(key) or store.records([key]).get(key):
                transaction.records[key] = earlier
                earlier.update_metadata({DISPLACED: [page.key, page.url, similarity]})
                transaction.requeue(earlier)
