"""One pass over a store, kept so that any list of its URLs is found at once. It holds no page's text.

A URL's row is its place in the order of the addresses. A facet, such as `state`, has the rows of each value.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, MutableSequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from scrapy_forager.collection import chains
from scrapy_forager.collection.links import WITHOUT_PAGE
from scrapy_forager.collection.outcomes import Outcome, outcome_of
from scrapy_forager.collection.redirects import End, chains_from
from scrapy_forager.collection.status import summarise
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.policies.lifecycle import DAY, first_visit, history
from scrapy_forager.policies.rendering.shells import awaits_browser
from scrapy_forager.store.base import PORTION, Store

Rows = NDArray[np.int64]

GUESSES = (Code.TRAP, Code.ALIAS, Code.SOFT_404, Code.THIN, Code.CHEATING)
SPANS = {"hour": 3600, "day": DAY, "week": 7 * DAY, "month": 30 * DAY}
UNFETCHED = "unfetched"  # as an outcome
TO_NO_PAGE = "redirects-to-no-page"  # as a reason

_LEADING = 10
_WITHHELD = (State.SKIPPED, State.DUPLICATE, State.DEAD)
_NO_ROWS: Rows = np.empty(0, np.int64)


@dataclass(frozen=True)
class Snapshot:
    at: float
    status: dict[str, Any]  # as `scrapy forager status` has it
    urls: list[str]
    keys: Rows
    by_key: Rows  # the rows in the order of their keys
    facets: dict[str, dict[str, Rows]]
    links: csr_array  # for the row of a target, those of the pages that link to it
    chains: dict[int, chains.Chain]  # by the row of their start
    leading: list[int]  # the keys of the stored pages with the highest rank
    first_visits: dict[str, MutableSequence[float]]  # by outcome
    visits: dict[str, MutableSequence[float]]  # by host
    last_visit: float
    patterns: dict[str, Counter[str]]  # how many URLs each guess withholds of each

    def facet(self, name: str) -> dict[str, Rows]:
        return self.facets.get(name, {})

    def rows(self, **values: str) -> Rows:
        """Those that have all these values, in order."""
        found = sorted((self.facet(name).get(value, _NO_ROWS) for name, value in values.items()), key=len)
        return reduce(common, found) if found else np.arange(len(self.urls))

    def rows_of(self, keys: ArrayLike) -> Rows:
        """-1 stands for a key that it lacks."""
        return _rows_of(np.asarray(keys, np.int64), self.keys[self.by_key], self.by_key)

    def referrers(self, row: int) -> Rows:
        return np.asarray(self.links.indices[self.links.indptr[row] : self.links.indptr[row + 1]], np.int64)

    def referrer_counts(self, rows: Rows) -> Rows:
        return np.asarray(np.diff(self.links.indptr)[rows], np.int64)


def common(few: Rows, many: Rows) -> Rows:
    """Both are in order."""
    return few[_rows_of(few, many, many) >= 0]


def code_of(record: UrlRecord, end: End) -> str:
    """A redirect that leads nowhere has not moved anything."""
    if record.state is not State.REDIRECT or not end.is_broken:
        return record.reason.code.value
    return Code.REDIRECT_LOOP.value if end.reason.code is Code.REDIRECT_LOOP else TO_NO_PAGE


def take_snapshot(store: Store, now: float) -> Snapshot:
    status, found = summarise(store), _Pass(now)
    for records in store.portions(*(set(State) - {State.UNKNOWN})):
        ways = chains_from(store, records)
        for record in records:
            found.add(record, ways[record.key].end)

    order = np.array(sorted(range(len(found.urls)), key=found.urls.__getitem__), np.int64)
    by_key, keys = np.argsort(order), np.array(found.keys, np.int64)
    joined = {int(np.searchsorted(keys, chain.start)): chain for chain in found.chains(store)}
    for place, chain in joined.items():
        found.note(place, ("length", chain.length), *(("flag", flag) for flag in chain.flags))
        found.note(place, ("abnormal", "1" if chain.flags else "0"))
    facets = {
        name: {value: np.sort(by_key[np.asarray(places)]) for value, places in facet.items()}
        for name, facet in found.facets.items()
    }
    is_page = np.ones(len(keys), bool)
    for state in WITHOUT_PAGE:
        is_page[facets.get("state", {}).get(state, _NO_ROWS)] = False
    stored = np.asarray(found.facets["state"][State.STORED], np.int64)
    best = stored[
        np.lexsort((np.asarray(found.numbers)[stored], -np.asarray(found.ranks)[stored]))[:_LEADING]
    ]
    snapshot = Snapshot(
        at=now,
        status=status,
        urls=[found.urls[place] for place in order],
        keys=keys[order],
        by_key=by_key,
        facets=facets,
        links=_links(store, keys, by_key, is_page),
        chains={int(by_key[place]): chain for place, chain in joined.items()},
        leading=keys[best].tolist(),
        first_visits=found.first_visits,
        visits=dict(found.visits),
        last_visit=max(map(max, found.visits.values()), default=0.0),
        patterns=dict(found.patterns),
    )
    # A running crawl has gone on since it was asked, and a count must be the length of its list.
    status["counts"] = {state: len(snapshot.rows(state=state)) for state in status["counts"]}
    for site in status["sites"]:
        site |= {state.value: found.counts[site["host"], state] for state in status["counts"]}
    return snapshot


class _Pass:
    """A record's place is its number in the order of the keys, in which they come."""

    def __init__(self, now: float) -> None:
        self._now = now
        self._hops: dict[int, chains.Hop] = {}
        self._given_up: dict[int, chains.End] = {}
        self.urls: list[str] = []
        self.keys, self.numbers, self.ranks = array("q"), array("q"), array("d")
        self.facets: dict[str, dict[str, MutableSequence[int]]] = defaultdict(
            lambda: defaultdict(partial(array, "q"))
        )
        self.counts: Counter[tuple[str, State]] = Counter()
        self.patterns: dict[str, Counter[str]] = defaultdict(Counter)
        self.first_visits: dict[str, MutableSequence[float]] = {outcome: array("d") for outcome in Outcome}
        self.visits: dict[str, MutableSequence[float]] = defaultdict(lambda: array("d"))

    def add(self, record: UrlRecord, end: End) -> None:
        self.note(len(self.urls), *self._values(record, end))
        self.urls.append(record.url)
        self.keys.append(record.key)
        self.numbers.append(record.number)
        self.ranks.append(record.rank)
        self.counts[record.host, record.state] += 1

    def note(self, place: int, *values: tuple[str, str]) -> None:
        for name, value in values:
            self.facets[name][value].append(place)

    def chains(self, store: Store) -> Iterator[chains.Chain]:
        keys = {hop.target for hop in self._hops.values()} - self._hops.keys()
        ends = {record.key: chains.End.of(record) for record in store.each_of(keys)}
        return chains.chains_in(self._hops, ends | self._given_up)

    def _values(self, record: UrlRecord, end: End) -> Iterator[tuple[str, str]]:
        outcome = outcome_of(record)
        yield from (("state", record.state), ("site", record.host), ("reason", code_of(record, end)))
        yield "outcome", outcome or UNFETCHED
        if outcome:
            yield "fetched", "1"
            yield from self._visited(record, outcome)
        if record.waiting:
            yield "waiting", "1"
        if end.is_broken:
            yield "broken", "1"
        if record.state is State.STORED:
            return
        if record.state is State.DUPLICATE:
            yield "original", str(record.target or 0)
        if record.state is State.REDIRECT:
            hop = self._hops[record.key] = chains.Hop.of(record)
            yield "hop", hop.kind
        elif (refused := chains.End.of(record)).refusal:
            self._given_up[record.key] = refused
        if record.reason.code in GUESSES and record.state in _WITHHELD and not awaits_browser(record):
            guess, pattern = record.reason.code.value, pattern_of(record.url).name
            self.patterns[guess][pattern] += 1
            yield from (("guess", guess), ("pattern", pattern))

    def _visited(self, record: UrlRecord, outcome: Outcome) -> Iterator[tuple[str, str]]:
        events = history(record)
        self.first_visits[outcome].append(first_visit(record, events))
        self.visits[record.host].extend([at for at, _, _ in events])
        if outcome is Outcome.STORED:
            # A visit that failed did not show whether the copy is current.
            seen = next((at for at, state, _ in reversed(events) if state == State.STORED), events[0][0])
            yield "checked", _span(self._now - seen)
            if record.waiting or (record.due is not None and record.due <= self._now):
                yield "due", "now"
            elif record.due is not None:
                yield "due", _span(record.due - self._now)


def _span(seconds: float) -> str:
    return next((name for name, length in SPANS.items() if seconds <= length), "longer")


def _rows_of(wanted: Rows, keys: Rows, rows: Rows) -> Rows:
    if not len(keys):
        return np.full(len(wanted), -1)
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, rows[places], -1)


def _links(store: Store, keys: Rows, by_key: Rows, is_page: NDArray[np.bool_]) -> csr_array:
    """As `links_from` has them: a page's followed links count only if the store lacks its others."""
    pairs: list[NDArray[np.int32]] = [np.empty((2, 0), np.int32)]
    for of_page_links in (True, False) if len(keys) else ():
        for pages, counts, linked in store.all_edges(PORTION // 4, of_page_links=of_page_links):
            rows = _rows_of(pages, keys, by_key)
            unread = (rows >= 0) & is_page[rows]
            is_page[rows[unread]] = False
            sources = rows[unread].repeat(counts[unread])
            targets = _rows_of(linked[unread.repeat(counts)], keys, by_key)
            pairs.append(np.array([targets, sources], np.int32)[:, (targets >= 0) & (targets != sources)])
    ends = np.concatenate(pairs, axis=1)
    pairs.clear()
    return csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(len(keys), len(keys)))
