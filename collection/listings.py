"""The lists of a snapshot. It says which rows a list has, and the store what they say now."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import numpy as np

from scrapy_forager.collection.chains import FLAGS
from scrapy_forager.collection.links import Link, keys_leading_to, links_from, links_of
from scrapy_forager.collection.redirects import chains_from
from scrapy_forager.collection.snapshot import Rows, Snapshot, code_of, common
from scrapy_forager.collection.urls import STATES, code_named, record_at, state_named, url_rows
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import GUESSES
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.urls import host_of, resolve
from scrapy_forager.store.base import PORTION, Store, batched

Filters = Mapping[str, str]
Entry = Mapping[str, Any]


_URL_FACETS = "state reason outcome pattern waiting fetched guess hop checked due original".split()  # noqa: SIM905


class FilterError(ForagerError):
    """The fault is the question's, and not the store's."""


def _record(store: Store, text: str) -> UrlRecord:
    if not resolve(text if "://" in text else f"https://{text}"):
        raise FilterError("That is not an http or https address.")
    return record_at(store, text)


class Listing(ABC):
    """`ids` are in order. A mark names one of them in a way that holds in later snapshots too."""

    columns: Sequence[str]

    def __init__(self, snapshot: Snapshot, store: Store, filters: Filters) -> None:
        self.snapshot = snapshot
        self.ids = self._select(store, filters)

    @abstractmethod
    def _select(self, store: Store, filters: Filters) -> Rows: ...

    @abstractmethod
    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        """`most` bounds the referrers or the copies that each entry names."""

    def mark(self, id: int) -> str:
        return "_".join(str(self.snapshot.keys[row]) for row in divmod(id, len(self.snapshot.urls)))

    def place(self, mark: str) -> int:
        """Where the marked row is, or would be if it has left the list."""
        try:
            first, second = self.snapshot.rows_of([int(key) for key in mark.split("_")])
        except (ValueError, OverflowError):
            first = second = -1
        if min(first, second) < 0:
            raise FilterError("That is no place in this list.")
        return int(np.searchsorted(self.ids, self._id(first, second)))

    def _id(self, first: int, second: int) -> int:
        return second

    def _matching(self, filters: Filters, *facets: str, **fixed: str) -> Rows:
        """The rows that pass the filters `site` and `q`, and those on these facets."""
        values = {name: self._value(name, filters[name]) for name in ("site", *facets) if name in filters}
        rows, urls = self.snapshot.rows(**values, **fixed), self.snapshot.urls
        if part := filters.get("q", "").lower():
            escaped = quote(filters["q"], errors="replace").lower()
            return rows[[part in (url := urls[row].lower()) or escaped in url for row in rows.tolist()]]
        return rows

    def _value(self, name: str, text: str) -> str:
        if text in self.snapshot.facet(name):
            return text
        choices: Sequence[str] = {"guess": GUESSES, "flag": [*FLAGS]}.get(name, ())
        if choices and text not in choices:
            raise FilterError(f"{text!r} is no {name}. Choose one of {', '.join(choices)}.")
        readers: dict[str, Callable[[str], str]] = {"state": state_named, "reason": code_named, "site": _host}
        try:
            return readers.get(name, str)(text)
        except ForagerError as error:
            raise FilterError(str(error)) from error

    def _urls(self, store: Store, rows: Rows) -> list[dict[str, Any]]:
        keys, entries = self.snapshot.keys[rows].tolist(), []
        for portion in batched(keys, PORTION):
            found = store.records(portion)
            records = [found[key] for key in portion if key in found]
            for chain, row in zip(chains_from(store, records), url_rows(store, records), strict=True):
                entries.append({**row, **chain.ending(), "code": code_of(chain)})
        return entries

    def _links(self, store: Store, pairs: Iterable[tuple[int, int]]) -> list[Link]:
        """One for each pair of rows, a target and a source, with all the texts by which it is linked."""
        keys, urls, pairs = self.snapshot.keys, self.snapshot.urls, list(pairs)
        pages, targets = ({int(keys[pair[side]]) for pair in pairs} for side in (1, 0))
        found: dict[tuple[str, str], list[Link]] = defaultdict(list)
        for link in links_from(store, pages, targets):
            found[link.target, link.source].append(link)
        return [
            replace(same[0], text=" | ".join(dict.fromkeys(link.text for link in same if link.text)))
            for target, source in pairs
            if (same := found.get((urls[target], urls[source])))
        ]


class Urls(Listing):
    columns = ("url", "state", "reason", "target", "end", "end_reason", "found_on", "depth", "last_visit")

    def _select(self, store: Store, filters: Filters) -> Rows:
        return self._matching(filters, *_URL_FACETS)

    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        return self._urls(store, ids)


class Broken(Listing):
    columns = ("url", "state", "reason", "end", "end_reason", "count", "referrers")

    def _select(self, store: Store, filters: Filters) -> Rows:
        rows = self._matching(filters, broken="1")
        return rows[self.snapshot.referrer_counts(rows) > 0]

    def largest(self, limit: int) -> Rows:
        return self.ids[np.argsort(-self.snapshot.referrer_counts(self.ids), kind="stable")[:limit]]

    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        sources = {row: self.snapshot.referrers(row) for row in ids.tolist()}
        counts = {self.snapshot.urls[row]: len(rows) for row, rows in sources.items()}
        named = defaultdict(list)
        for link in self._links(store, ((row, one) for row in sources for one in sources[row][:most])):
            named[link.target].append({"url": link.source, "text": link.text})
        entries = self._urls(store, ids)
        return [one | {"count": counts.get(one["url"], 0), "referrers": named[one["url"]]} for one in entries]


class Duplicates(Listing):
    """A group goes by its first copy, since its original may be an item with no address."""

    columns = ("url", "count", "copies")

    def _select(self, store: Store, filters: Filters) -> Rows:
        groups, wanted = self.snapshot.facet("original"), np.zeros(len(self.snapshot.urls) + 1, bool)
        wanted[self._matching(filters)] = True
        originals = self.snapshot.rows_of(list(map(int, groups)))
        self._groups = {
            int(copies[0]): (int(key), copies)
            for (key, copies), original in zip(groups.items(), originals, strict=True)
            if wanted[original] or wanted[copies].any()
        }
        return np.array(sorted(self._groups), np.int64)

    def largest(self, limit: int) -> Rows:
        return self.ids[np.argsort([-len(self._groups[id][1]) for id in self.ids], kind="stable")[:limit]]

    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        groups = [self._groups[id] for id in ids.tolist()]
        pages = titled(store, [key for key, _ in groups])
        entries = []
        for key, rows in groups:
            records = sorted(store.each_of(self.snapshot.keys[rows[:most]].tolist()), key=lambda one: one.url)
            copies = [{"url": one.url, "similarity": one.similarity} for one in records]
            original = pages.get(key, {"url": None})
            entries.append({**original, "original": str(key), "count": len(rows), "copies": copies})
        return entries


class Redirects(Listing):
    columns = ("url", "hops", "end", "end_state", "end_reason", "flags")

    def _select(self, store: Store, filters: Filters) -> Rows:
        starts = np.array(sorted(self.snapshot.chains), np.int64)
        return common(starts, self._matching(filters, "flag", "length", "abnormal"))

    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        return [self.snapshot.chains[row] for row in ids.tolist()]


class Links(Listing):
    """An id stands for two rows: the target's and the source's."""

    columns = ("source", "target", "text", "state", "reason", "end", "end_reason", "in_content")

    def _select(self, store: Store, filters: Filters) -> Rows:
        snapshot, matching = self.snapshot, self._matching(filters)
        if "from" in filters:
            key = _record(store, filters["from"]).key
            links = links_of(store, [key]).get(key)
            rows = common(np.unique(snapshot.rows_of(links.keys if links else [])), matching)
            return self._ids(rows, snapshot.rows_of([key]))
        if "to" in filters:
            record = _record(store, filters["to"])
            keys = {record.key} if "broken" in filters else keys_leading_to(store, record)
            return self._ids(np.sort(snapshot.rows_of(list(keys))), matching)
        if "broken" in filters:
            return self._ids(snapshot.rows(broken="1"), matching)
        raise FilterError("Links are listed to one address or from one. Open an address to see its links.")

    def _ids(self, targets: Rows, sources: Rows) -> Rows:
        """Both are in order, and -1 is no row."""
        targets = targets[targets >= 0]
        links = self.snapshot.links[targets]
        ids = targets.repeat(np.diff(links.indptr)) * len(self.snapshot.urls) + links.indices
        return np.asarray(ids[np.isin(links.indices, sources, kind="table")])

    def _id(self, first: int, second: int) -> int:
        return int(first) * len(self.snapshot.urls) + second

    def read(self, store: Store, ids: Rows, most: int | None = None) -> list[Link]:
        return self._links(store, (divmod(id, len(self.snapshot.urls)) for id in ids.tolist()))


class _Totals(Listing):
    """A list of counts, the largest first, which the snapshot alone has. An id is a place in it."""

    _entries: list[dict[str, Any]]

    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        return [self._entries[id] for id in ids]

    def mark(self, id: int) -> str:
        return " ".join(
            self._entries[id][name] for name in self.columns if name in ("host", "guess", "pattern")
        )

    def place(self, mark: str) -> int:
        if (found := next((id for id in range(len(self.ids)) if self.mark(id) == mark), None)) is None:
            raise FilterError("That is no place in this list.")
        return found


class Sites(_Totals):
    columns = ("host", *map(str, STATES), "failures", "warning")

    def _select(self, store: Store, filters: Filters) -> Rows:
        part = filters.get("q", "").lower()
        sites = (site for site in self.snapshot.status["sites"] if part in site["host"])
        self._entries = list(filter(is_troubled, sites) if "trouble" in filters else sites)
        return np.arange(len(self._entries))


class Withheld(_Totals):
    columns = ("guess", "pattern", "count", "example")

    def _select(self, store: Store, filters: Filters) -> Rows:
        guesses = [self._value("guess", filters["guess"])] if "guess" in filters else list(GUESSES)
        part = filters.get("q", "").lower()
        self._entries = [
            {"guess": str(guess), "pattern": pattern, "count": count}
            for guess in guesses
            for pattern, count in self.snapshot.patterns.get(guess, {}).items()
            if part in pattern.lower()
        ]
        self._entries.sort(key=lambda entry: (-entry["count"], entry["pattern"]))
        return np.arange(len(self._entries))

    def read(self, store: Store, ids: Rows, most: int | None = None) -> Sequence[Entry]:
        snapshot, entries = self.snapshot, [self._entries[id] for id in ids]
        firsts = (snapshot.rows(guess=one["guess"], pattern=one["pattern"])[0] for one in entries)
        return [one | {"example": snapshot.urls[row]} for one, row in zip(entries, firsts, strict=True)]


def is_troubled(site: Entry) -> bool:
    return any(site[sign] for sign in ("warning", "paused_until", "failures", "cloaking"))


def titled(store: Store, keys: Sequence[int]) -> dict[int, dict[str, str]]:
    """The `url` and the `title` of each."""
    titles = {key: document.fields.get("title") for key, document in store.documents(keys).items()}
    records = store.records(keys)
    return {key: {"url": one.url, "title": str(titles.get(key) or "")} for key, one in records.items()}


def _host(text: str) -> str:
    if not (host := host_of(text if "://" in text else f"http://{text}")):
        raise FilterError("A site is a host, such as example.com.")
    return host
