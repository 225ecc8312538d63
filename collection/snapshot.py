"""One pass over a store, kept so that any list of its URLs is found at once. It holds no page's text.

A URL's row is its place in the order of the addresses. A facet, such as `state`, has the rows of each value.
"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import MutableSequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from scrapy_forager.collection.chains import USUAL_HOPS, chain_row, has_redirected, hop_kind, whole_chains
from scrapy_forager.collection.links import WITHOUT_PAGE
from scrapy_forager.collection.redirects import Chain, chains_from
from scrapy_forager.collection.status import summarise
from scrapy_forager.collection.urls import STATES
from scrapy_forager.model.reasons import GUESSES, Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.policies.lifecycle import DAY, first_visit, history
from scrapy_forager.policies.rendering.shells import awaits_browser
from scrapy_forager.store.base import PORTION, Store

Rows = NDArray[np.int64]

_SPANS, _SPAN_ENDS = ("hour", "day", "week", "month", "longer"), (3600, DAY, 7 * DAY, 30 * DAY)
UNFETCHED = "unfetched"  # as an outcome
TO_NO_PAGE = "redirects-to-no-page"  # as a reason

_LEADING = 10
_WITHHELD = (State.SKIPPED, State.DUPLICATE, State.DEAD)
_NO_ROWS: Rows = np.empty(0, np.int64)


class Outcome(StrEnum):
    """What came of a fetch: the states, except that junk is told from the rest of what was skipped."""

    STORED = "stored"
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    DEAD = "dead"
    JUNK = "junk"
    FAILED = "failed"
    OTHER = "other"


_OUTCOMES = {state: Outcome(state) for state in State if state.name in Outcome.__members__}
_JUNK = {Code.THIN, Code.CHEATING, Code.TRAP}


@dataclass(frozen=True)
class Snapshot:
    at: float
    status: dict[str, Any]  # as `scrapy forager status` has it
    urls: list[str]
    keys: Rows
    by_key: Rows  # the rows in the order of their keys
    facets: dict[str, dict[str, Rows]]
    links: csr_array  # for the row of a target, those of the pages that link to it
    chains: dict[int, dict[str, Any]]  # by the row of their start
    leading: list[int]  # the keys of the stored pages with the highest rank
    first_visits: dict[str, MutableSequence[float]]  # by outcome
    visits: dict[str, MutableSequence[float]]  # by host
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


def code_of(chain: Chain) -> str:
    """That of its start, but a redirect that leads nowhere has not moved anything."""
    if chain.start.state is not State.REDIRECT or not chain.is_broken:
        return str(chain.start.reason.code)
    return str(Code.REDIRECT_LOOP) if chain.end.reason.code is Code.REDIRECT_LOOP else TO_NO_PAGE


def outcome_of(record: UrlRecord) -> Outcome | None:
    """None if it was spared the fetch."""
    if record.history is None or record.state is State.BLOCKED:
        return None
    if record.state is State.SKIPPED:
        return Outcome.JUNK if record.reason.code in _JUNK else Outcome.OTHER
    return _OUTCOMES.get(record.state)


def take_snapshot(store: Store, now: float) -> Snapshot:
    scan = _Scan(now)
    for records in store.portions(*STATES):
        for chain in chains_from(store, records):
            scan.add(chain)
    order = np.array(sorted(range(len(scan.urls)), key=scan.urls.__getitem__), np.int64)
    by_key, keys, chains = np.argsort(order), np.asarray(scan.keys), scan.join_chains()
    facets = scan.facets(by_key)
    is_page = np.ones(len(keys), bool)
    for state in WITHOUT_PAGE:
        is_page[facets["state"].get(state, _NO_ROWS)] = False
    stored = order[facets["state"].get(State.STORED, _NO_ROWS)]
    best = stored[np.lexsort((np.asarray(scan.numbers)[stored], -np.asarray(scan.ranks)[stored]))[:_LEADING]]
    # A running crawl goes on meanwhile, and a count must be the length of its list.
    counts = {host: {state: len(some) for state, some in site.items()} for host, site in scan.sites.items()}
    return Snapshot(
        at=now,
        status=summarise(store, counts),
        urls=[scan.urls[place] for place in order.tolist()],
        keys=keys[order],
        by_key=by_key,
        facets=facets,
        links=_links(store, keys, by_key, is_page),
        chains={int(by_key[place]): row for place, row in chains.items()},
        leading=keys[best].tolist(),
        first_visits=scan.first_visits,
        visits=dict(scan.visits),
        patterns=dict(scan.patterns),
    )


class _Scan:
    """A record's place is its number in the order of the keys, in which they come."""

    def __init__(self, now: float) -> None:
        self._now = now
        self._chains: list[Chain] = []
        # The places with the very same values. There are few such sets, as long as the site is left out.
        self._alike: dict[tuple[tuple[str, str], ...], MutableSequence[int]] = _places()
        self.sites: dict[str, dict[State, MutableSequence[int]]] = defaultdict(_places)
        self.urls: list[str] = []
        self.keys, self.numbers, self.ranks = array("q"), array("q"), array("d")
        self.patterns: dict[str, Counter[str]] = defaultdict(Counter)
        self.first_visits: dict[str, MutableSequence[float]] = {outcome: array("d") for outcome in Outcome}
        self.visits: dict[str, MutableSequence[float]] = defaultdict(lambda: array("d"))

    def add(self, chain: Chain) -> None:
        record, place = chain.start, len(self.urls)
        self._alike[tuple(self._values(record, chain).items())].append(place)
        self.sites[record.host][record.state].append(place)
        self.urls.append(record.url)
        self.keys.append(record.key)
        self.numbers.append(record.number)
        self.ranks.append(record.rank)

    def join_chains(self) -> dict[int, dict[str, Any]]:
        """Their rows, by the place of their start."""
        rows = {bisect_left(self.keys, one.start.key): chain_row(one) for one in whole_chains(self._chains)}
        for place, row in rows.items():
            length = str(len(row["hops"]) or 1) if len(row["hops"]) <= USUAL_HOPS else "longer"
            flags = [("flag", flag) for flag in row["flags"]]
            self._alike[("length", length), ("abnormal", "1" if flags else "0"), *flags].append(place)
        return rows

    def facets(self, by_key: Rows) -> dict[str, dict[str, Rows]]:
        places: dict[tuple[str, str], MutableSequence[int]] = _places()
        for values, some in self._alike.items():
            for value in values:
                places[value] += some
        for host, site in self.sites.items():
            for some in site.values():
                places["site", host] += some
        facets: dict[str, dict[str, Rows]] = {"state": {}}
        for (name, text), some in places.items():
            facets.setdefault(name, {})[text] = np.sort(by_key[np.asarray(some)])
        return facets

    def _values(self, record: UrlRecord, chain: Chain) -> dict[str, str]:
        state, outcome = record.state, outcome_of(record)
        values = {"state": state, "reason": code_of(chain), "outcome": outcome or UNFETCHED}
        if record.waiting:
            values["waiting"] = "1"
        if outcome:
            values |= self._visited(record, outcome)
        if state in (State.STORED, State.QUEUED):
            return values
        if chain.is_broken:
            values["broken"] = "1"
        if state is State.DUPLICATE:
            values["original"] = str(record.target or 0)
        if state is State.REDIRECT:
            values["hop"] = hop_kind(record)
        if has_redirected(record):
            self._chains.append(chain)
        if record.reason.code in GUESSES and state in _WITHHELD and not awaits_browser(record):
            values |= {"guess": str(record.reason.code), "pattern": pattern_of(record.url).name}
            self.patterns[values["guess"]][values["pattern"]] += 1
        return values

    def _visited(self, record: UrlRecord, outcome: Outcome) -> dict[str, str]:
        events, values = history(record), {"fetched": "1"}
        self.first_visits[outcome].append(first_visit(record, events))
        self.visits[record.host].extend([at for at, _, _ in events])
        if outcome is Outcome.STORED:
            # A visit that failed did not show whether the copy is current.
            seen = next((at for at, state, _ in reversed(events) if state == State.STORED), events[0][0])
            values["checked"] = _span(self._now - seen)
            if record.waiting or (record.due is not None and record.due <= self._now):
                values["due"] = "now"
            elif record.due is not None:
                values["due"] = _span(record.due - self._now)
        return values


def _places() -> dict[Any, MutableSequence[int]]:
    return defaultdict(lambda: array("q"))


def _span(seconds: float) -> str:
    return _SPANS[bisect_left(_SPAN_ENDS, seconds)]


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
