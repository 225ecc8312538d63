"""The step of a commit that logs which pages are new, changed or gone, and keeps what they replace."""

from typing import Any

from scrapy_forager.model.records import LogEntry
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


def _as_version(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _NOT_KEPT}
