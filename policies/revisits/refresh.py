"""`refresh`: one more visit to every URL that has had one.

The store remembers only when the latest refresh began. A URL's history says whether it is owed a visit.
"""

from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.policies.lifecycle import last_visit, not_before
from scrapy_forager.store.base import Store


def is_owed(record: UrlRecord, began: float) -> bool:
    """Whether its next visit is that of the refresh, and so may take nothing on trust."""
    return bool(began and record.history) and last_visit(record) < began


def unfinished_hosts(store: Store, began: float) -> set[str]:
    records = store.each(*State) if began else ()
    # One that a Retry-After held back was left out, and may have fallen due since.
    return {one.host for one in records if one.waiting and is_owed(one, began) and not_before(one) < began}
