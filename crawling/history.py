"""The step of a commit that logs which pages are new, changed or gone, and keeps what they replace."""

from typing import Any

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import NO_LINKS, Batch, LogEntry
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.store import format as stored
from scrapy_forager.store.base import Store

# What only the next visit and the search need, and the source, which is bulky.
_NOT_KEPT = {stored.COMPARED, stored.CUT, stored.OUTLINE, stored.PASSED_OVER, stored.SOURCE, "html"}


def log_changes(store: Store, transaction: Transaction, visited: Visited, most_versions: int) -> None:
    """It follows every step that drops a document. A page that is rewritten in silence has no `fields`."""
    batch, entries = transaction.batch, []
    for key in dict.fromkeys(batch.dropped_documents):
        record = transaction.records[key]
        entries.append(LogEntry(key, record.url, "gone", record.reason.code.value))
    for record, visit in visited:
        for document in visit.documents if visit.fields else ():
            if document.key == record.key:
                # A time, unlike a count, needs no look-up, and stays unique when versions are erased.
                version = document.fields[stored.VERSION_ID] = round(visit.at * 1e6)
                entries.append(LogEntry(record.key, record.url, visit.fields["change"], None, version))
    batch.changes += entries
    if keys := [entry.key for entry in entries if entry.change != "new"]:
        earlier = store.versions(keys)
        for key, document in store.documents(keys).items():
            versions = [_as_version(document.fields), *earlier.get(key, ())]
            batch.versions.setdefault(key, versions[:most_versions])


def drop_erased(store: Store, batch: Batch) -> None:
    """A page that was gone already is logged once more, since a mirror may have kept its versions."""
    batch.dropped_documents += batch.erased
    batch.links |= {key: [] for key in store.links(batch.erased).keys() | (batch.links.keys() & batch.erased)}
    batch.page_links |= dict.fromkeys(batch.erased, NO_LINKS)
    batch.versions |= {key: [] for key in batch.erased}
    latest = {entry.key: entry for entry in store.changes_of(batch.erased)}
    batch.changes += [
        LogEntry(key, entry.url, "gone", Code.FORGOTTEN.value)
        for key, entry in latest.items()
        if entry.reason != Code.FORGOTTEN
    ]


def _as_version(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _NOT_KEPT}
