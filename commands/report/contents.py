"""What the overview shows of a snapshot. Each count is the length of a list."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any, NamedTuple

from scrapy_forager.collection.chains import FLAGS
from scrapy_forager.collection.health import health_of
from scrapy_forager.collection.listings import Broken, Duplicates, Entry, is_troubled, titled
from scrapy_forager.collection.snapshot import UNFETCHED, Outcome, Snapshot
from scrapy_forager.commands.report import charts, list_words
from scrapy_forager.model.reasons import Code
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import RUN, VISITED

_SITES = 50
_ROWS = 20
_NAMED = 5  # of each group's copies, and of each broken address's referrers


class Count(NamedTuple):
    label: str
    number: int
    screen: str
    filters: dict[str, str]


class Cause(NamedTuple):
    """The URLs that were not stored for one reason."""

    outcome: str
    code: str
    example: str
    number: int


class Excerpt(NamedTuple):
    """The start of a list."""

    entries: Sequence[Entry]
    total: int


class Redirects(NamedTuple):
    kinds: list[Count]  # of the hops
    lengths: list[Count]  # of the chains
    flags: list[Count]
    abnormal: Excerpt
    ordinary: Excerpt


@dataclass(frozen=True, slots=True)
class Report:
    at: float
    status: dict[str, Any]  # as `scrapy forager status` has it
    took: float | None  # the latest run, if it has ended
    visits: int
    outcomes: dict[Outcome, int]
    growth: charts.Growth | None
    not_kept: list[Cause]
    not_fetched: list[Cause]
    sites: list[dict[str, Any]]
    troubled_sites: int
    broken: Excerpt
    broken_links: int
    redirects: Redirects
    groups: Excerpt
    withheld: dict[str, tuple[int, int]]  # for each guess, its URLs and their patterns
    checked: list[Count]
    due: list[Count]
    leading: list[Entry]


def gather(store: Store, snapshot: Snapshot) -> Report:
    status, crawl_state = snapshot.status, store.crawl_state()
    run, leading = crawl_state.get(RUN, {}), titled(store, snapshot.leading)
    broken, groups = Broken(snapshot, store, {}), Duplicates(snapshot, store, {})
    last_visit = max(map(max, snapshot.visits.values()), default=0.0)
    return Report(
        at=snapshot.at,
        status=status | {"health": dict(health_of(store, time.time()))},  # the snapshot's may be old
        took=run["ended"] - run["started"] if run.get("ended") and run["started"] else None,
        visits=crawl_state.get(VISITED, 0),
        outcomes=_outcomes(snapshot),
        growth=charts.growth(snapshot.first_visits, snapshot.at if status["workers"] else last_visit),
        not_kept=_causes(snapshot, [outcome for outcome in Outcome if outcome is not Outcome.STORED]),
        not_fetched=_causes(snapshot, [UNFETCHED]),
        sites=[site | _about(snapshot, site) for site in _worth_showing(status["sites"])],
        troubled_sites=sum(map(is_troubled, status["sites"])),
        broken=Excerpt(broken.read(store, broken.largest(_ROWS), _NAMED), len(broken.ids)),
        broken_links=int(snapshot.referrer_counts(broken.ids).sum()),
        redirects=_redirects(snapshot),
        groups=Excerpt(groups.read(store, groups.largest(_ROWS), _NAMED), len(groups.ids)),
        withheld={
            guess: (len(rows), len(snapshot.patterns[guess]))
            for guess, rows in snapshot.facet("guess").items()
        },
        checked=_counts(snapshot, "urls", "checked", list_words.CHECKED),
        due=_counts(snapshot, "urls", "due", list_words.DUE),
        leading=[leading[key] for key in snapshot.leading if key in leading],
    )


def _counts(snapshot: Snapshot, screen: str, facet: str, labels: Mapping[str, str]) -> list[Count]:
    return [
        Count(label, len(snapshot.rows(**{facet: value})), screen, {facet: value})
        for value, label in labels.items()
    ]


def _outcomes(snapshot: Snapshot, **values: str) -> dict[Outcome, int]:
    return {outcome: len(snapshot.rows(outcome=outcome, **values)) for outcome in Outcome}


def _causes(snapshot: Snapshot, outcomes: Sequence[str]) -> list[Cause]:
    causes = [
        Cause(outcome, code, snapshot.urls[rows[0]], len(rows))
        for outcome in outcomes
        for code in snapshot.facet("reason").keys() - {Code.WAITING}
        if len(rows := snapshot.rows(outcome=outcome, reason=code))
    ]
    return sorted(causes, key=lambda cause: (-cause.number, cause.code))


def _about(snapshot: Snapshot, site: Entry) -> dict[str, Any]:
    pace = charts.pace(snapshot.visits.get(site["host"], ()))
    return {"outcomes": _outcomes(snapshot, site=site["host"]), "pace": pace, "troubled": is_troubled(site)}


def _worth_showing(sites: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The largest sites, and as many again of the others that are in trouble."""
    troubled = sorted(filter(is_troubled, sites[_SITES:]), key=lambda site: not site["warning"])
    return sites[:_SITES] + troubled[:_SITES]


def _redirects(snapshot: Snapshot) -> Redirects:
    chains = sorted(snapshot.chains.values(), key=lambda chain: -len(chain["hops"]))
    abnormal = [chain for chain in chains if chain["flags"]]
    ordinary = [chain for chain in chains if not chain["flags"]]
    kinds = _counts(snapshot, "urls", "hop", {kind: kind for kind in snapshot.facet("hop")})
    return Redirects(
        sorted(kinds, key=lambda count: -count.number),
        _counts(snapshot, "redirects", "length", list_words.LENGTHS),
        [count for count in _counts(snapshot, "redirects", "flag", list_words.FLAGS) if count.number],
        Excerpt(some_of_each(abnormal, _ROWS), len(abnormal)),
        Excerpt(ordinary[:_ROWS], len(ordinary)),
    )


def some_of_each(chains: Sequence[Entry], shown: int) -> list[Entry]:
    """The flags take turns, so that a thousand chains with one do not hide a single one with another."""
    taken: Counter[str] = Counter()
    turns = []
    for chain in chains:
        taken[worst := chain["flags"][0]] += 1
        turns.append((taken[worst], [*FLAGS].index(worst), chain))
    return [chain for _, _, chain in sorted(nsmallest(shown, turns), key=lambda turn: turn[1])]
