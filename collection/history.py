"""The pages as they are and as they were, and what has changed."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from scrapy_forager.collection.links import links_of
from scrapy_forager.collection.page import Page
from scrapy_forager.collection.rows import Row
from scrapy_forager.collection.times import Time, exact_moment, microseconds
from scrapy_forager.model.items import Change
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import NO_LINKS, Document, LogEntry
from scrapy_forager.policies.lifecycle import history
from scrapy_forager.store.base import Store, batched
from scrapy_forager.store.format import DIFF, FIRST_VISIT, VERSION_ID
from scrapy_forager.store.migration import as_log, entries_for

logger = logging.getLogger(__name__)

_AT_ONCE = 50  # pages, each with all its versions


@dataclass(frozen=True, eq=False)
class PageChange(Row):
    url: str
    change: Change
    at: str  # no other change has the same
    diff: str | None = field(repr=False)  # of a changed page, while the version that it led to is kept
    reason: str | None  # why a page is gone


def current_pages(store: Store, documents: Iterable[Document]) -> Iterator[Page]:
    for portion in batched(documents, _AT_ONCE):
        found = links_of(store, [document.key for document in portion])
        for document in portion:
            yield Page.of(document.fields, links=found.get(document.key, NO_LINKS).listed())


class History:
    """It serves one question, since a crawl may migrate the store between two."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._left_out, self._example = 0, ""

    def since(self, time: Time | None) -> Iterator[PageChange]:
        beyond = None if time is None else microseconds(time)
        self._store.await_commit()  # or a caller that goes by its own clock could miss one that is under way
        return self._with_diffs(self._log(beyond))

    def latest(self, limit: int, before: Time | None, change: str | None) -> list[PageChange]:
        beyond, limit = None if before is None else microseconds(before), max(limit, 0)
        if change and not self._store.is_outdated:
            return list(self._with_diffs(self._store.latest_changes(change, beyond, limit)))
        entries = (entry for entry in self._log(beyond, backwards=True) if change in (None, entry.change))
        return list(self._with_diffs(islice(entries, limit)))

    def _with_diffs(self, entries: Iterable[LogEntry]) -> Iterator[PageChange]:
        for portion in batched(entries, _AT_ONCE):
            found = self._find([entry for entry in portion if entry.change == "changed"])
            for entry in portion:
                version = found.get(entry)
                fields = version.fields if isinstance(version, Document) else version or {}
                yield PageChange(
                    entry.url, entry.change, exact_moment(entry.at), fields.get(DIFF), entry.reason
                )

    def pages_at(self, time: Time, key: int | None = None) -> Iterator[Page]:
        """All pages, or the one with that key."""
        at = microseconds(time)
        return self._pages_at(at, self._keys() if key is None else [key])

    def _keys(self) -> Iterator[int]:
        """Each page's key, at its first entry. Memory does not grow with the log."""
        starts = (entry for entry in self._log(None) if entry.change == "new" or not entry.version)
        for portion in batched(starts, _AT_ONCE):
            logs = self._logs_of({entry.key for entry in portion})
            yield from (entry.key for entry in portion if logs[entry.key][:1] == [entry])

    def _pages_at(self, at: int, keys: Iterable[int]) -> Iterator[Page]:
        for portion in batched(keys, _AT_ONCE):
            wanted = []
            for log in self._logs_of(portion).values():
                if any(entry.reason == Code.FORGOTTEN and entry.at > at for entry in log):
                    continue
                if past := [entry for entry in log if entry.at <= at]:
                    wanted += [past[-1]] if past[-1].change != "gone" else []
                elif log[0].change == "changed" and self._first_visit(log[0].key) * 1e6 <= at:
                    self._leave_out(log[0])  # format 1 kept only its latest text
            found = self._find(wanted)
            yield from current_pages(self._store, (v for v in found.values() if isinstance(v, Document)))
            for entry in wanted:
                if (version := found.get(entry)) is None:
                    self._leave_out(entry)
                elif not isinstance(version, Document):
                    yield Page.of(version)
        if self._left_out:
            logger.warning(
                "Pages left out, because their text of that time is no longer kept: %d, such as %r."
                " FORAGER_VERSIONS sets how many earlier versions are.",
                self._left_out,
                self._example,
            )

    def _leave_out(self, entry: LogEntry) -> None:
        self._left_out, self._example = self._left_out + 1, entry.url

    def _first_visit(self, key: int) -> float:
        record = self._store.records([key]).get(key)
        return (record.lookup(FIRST_VISIT) or history(record)[0][0]) if record and record.history else 0

    def versions(self, key: int) -> list[Page]:
        current = self._store.documents([key]).values()
        ids = [document.fields.get(VERSION_ID) for document in current]  # a crawl may replace it meanwhile
        earlier = (one for one in self._store.versions([key]).get(key, ()) if one.get(VERSION_ID) not in ids)
        return [*current_pages(self._store, current), *map(Page.of, earlier)]

    def _find(self, entries: list[LogEntry]) -> dict[LogEntry, Document | dict[str, Any]]:
        """What each has brought, if it is kept: the present document, or the fields of an earlier version."""
        kept: dict[tuple[int, int], Document | dict[str, Any]] = {}
        # In this order, a version that a crawl replaces meanwhile is still found.
        for key, document in self._store.documents({entry.key for entry in entries}).items():
            kept[key, document.fields.get(VERSION_ID, 0)] = document
        replaced = {entry.key for entry in entries if (entry.key, entry.version) not in kept}
        for key, earlier in self._store.versions(replaced).items():
            kept |= {(key, fields.get(VERSION_ID, 0)): fields for fields in earlier}
        return {entry: version for entry in entries if (version := kept.get((entry.key, entry.version)))}

    def _log(self, beyond: int | None, *, backwards: bool = False) -> Iterator[LogEntry]:
        if not self._store.is_outdated:
            return self._store.change_log(beyond, backwards=backwards)
        entries = self._unmigrated.values()
        if backwards:
            return (entry for entry in reversed(entries) if beyond is None or entry.at < beyond)
        return (entry for entry in entries if beyond is None or entry.at > beyond)

    def _logs_of(self, keys: Collection[int]) -> dict[int, list[LogEntry]]:
        if self._store.is_outdated:
            return {key: [self._unmigrated[key]] for key in keys if key in self._unmigrated}
        logs = defaultdict(list)
        for entry in self._store.changes_of(keys):
            logs[entry.key].append(entry)
        return logs

    @cached_property
    def _unmigrated(self) -> dict[int, LogEntry]:
        """The log that the migration will write."""
        return {entry.key: entry for entry in as_log(entries_for(self._store.all_documents()))}
