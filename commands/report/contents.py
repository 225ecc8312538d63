"""Reads a store once, and keeps what the report shows. Lists are cut, and their totals kept."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, MutableSequence
from dataclasses import dataclass, field
from heapq import heappush, heappushpop, nsmallest
from typing import Any, NamedTuple

from scrapy_forager.collection.status import summarise
from scrapy_forager.commands.report import charts
from scrapy_forager.commands.report.chains import End, Hop, Redirects, summarise_redirects
from scrapy_forager.commands.report.outcomes import Outcome, outcome_of
from scrapy_forager.model.reasons import Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.policies.lifecycle import first_visit, history
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import RUN, VISITED

_SITES = 50
_ROWS = 20
_LEADING = 10
_COPIES = 5  # of each group


class Page(NamedTuple):
    url: str
    title: str


class Copy(NamedTuple):
    url: str
    similarity: float | None


@dataclass(slots=True)
class Group:
    """The copies of one page."""

    size: int = 0
    copies: list[Copy] = field(default_factory=list)


@dataclass(slots=True)
class Cause:
    """The URLs that were not stored for one reason."""

    outcome: Outcome | None
    code: str
    example: str
    count: int = 0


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
    redirects: Redirects
    groups: list[tuple[Page | None, Group]]
    group_total: int
    checked: list[tuple[str, int]]
    due: list[tuple[str, int]]
    leading: list[Page]


def gather(store: Store, now: float) -> Report:
    status, tally = summarise(store), _Tally(now)
    # The queue may be far larger than the rest, and only its size is shown.
    for record in store.each(*(set(State) - {State.QUEUED, State.UNKNOWN})):
        tally.add(record)
    groups = nsmallest(_ROWS, tally.groups.items(), key=lambda pair: -pair[1].size)
    leading = [key for _, _, key in sorted(tally.leading, reverse=True)]
    pages = _pages(store, [*leading, *(key for key, _ in groups if key is not None)])
    causes = sorted(tally.causes.values(), key=lambda cause: (-cause.count, cause.code))
    crawl_state = store.crawl_state()
    run = crawl_state.get(RUN, {})
    return Report(
        at=now,
        status=status,
        took=run["ended"] - run["started"] if run.get("ended") and run["started"] else None,
        visits=crawl_state.get(VISITED, 0),
        outcomes={outcome: sum(site[outcome] for site in tally.sites.values()) for outcome in Outcome},
        growth=charts.growth(tally.first_visits, now if status["workers"] else tally.last_visit),
        not_kept=[cause for cause in causes if cause.outcome],
        not_fetched=[cause for cause in causes if not cause.outcome],
        sites=[
            site | tally.about(site["host"]) | {"troubled": _is_troubled(site)}
            for site in _worth_showing(status["sites"])
        ],
        troubled_sites=sum(map(_is_troubled, status["sites"])),
        redirects=summarise_redirects(tally.hops, _ends(store, tally.hops) | tally.given_up, _ROWS),
        groups=[(None if key is None else pages.get(key), group) for key, group in groups],
        group_total=len(tally.groups),
        checked=charts.by_span(tally.ages, "Longer ago"),
        due=[("Due now", tally.overdue), *charts.by_span(tally.waits, "Later")],
        leading=[pages[key] for key in leading if key in pages],
    )


def _numbers() -> MutableSequence[float]:
    return array("d")


class _Tally:
    def __init__(self, now: float) -> None:
        self._now = now
        self._visits: defaultdict[str, MutableSequence[float]] = defaultdict(_numbers)
        self.sites: defaultdict[str, Counter[Outcome]] = defaultdict(Counter)
        self.first_visits: dict[str, MutableSequence[float]] = {outcome: _numbers() for outcome in Outcome}
        self.last_visit = 0.0
        self.causes: dict[tuple[Outcome | None, str], Cause] = {}
        self.hops: dict[int, Hop] = {}
        self.given_up: dict[int, End] = {}
        self.groups: defaultdict[int | None, Group] = defaultdict(Group)
        # Of the stored pages.
        self.ages, self.waits, self.overdue = _numbers(), _numbers(), 0
        self.leading: list[tuple[float, int, int]] = []

    def add(self, record: UrlRecord) -> None:
        if outcome := outcome_of(record):
            events = history(record)
            self.sites[record.host][outcome] += 1
            self.first_visits[outcome].append(first_visit(record, events))
            self._visits[record.host].extend([at for at, _, _ in events])
            self.last_visit = max(self.last_visit, events[-1][0])
            if outcome is Outcome.STORED:
                self._add_page(record, events)
        if record.state is State.REDIRECT:
            self.hops[record.key] = Hop.of(record)
        elif record.state is not State.STORED:
            self._add_cause(record, outcome)
            if (end := End.of(record)).refusal:
                self.given_up[record.key] = end
        if record.state is State.DUPLICATE:
            group = self.groups[record.target]
            group.size += 1
            if group.size <= _COPIES:
                group.copies.append(Copy(record.url, record.similarity))

    def _add_page(self, record: UrlRecord, events: list[tuple[float, str, Reason]]) -> None:
        # A visit that failed did not show whether the copy is current.
        seen = next((at for at, state, _ in reversed(events) if state == State.STORED), events[0][0])
        self.ages.append(self._now - seen)
        if record.waiting or (record.due is not None and record.due <= self._now):
            self.overdue += 1
        elif record.due is not None:
            self.waits.append(record.due - self._now)
        keep = heappush if len(self.leading) < _LEADING else heappushpop
        keep(self.leading, (record.rank, -record.number, record.key))

    def _add_cause(self, record: UrlRecord, outcome: Outcome | None) -> None:
        name = outcome, record.reason.code
        if name not in self.causes:
            self.causes[name] = Cause(*name, record.url)
        self.causes[name].count += 1

    def about(self, host: str) -> dict[str, Any]:
        outcomes = {outcome: self.sites[host][outcome] for outcome in Outcome}
        return {"outcomes": outcomes, "pace": charts.pace(self._visits[host])}


def _ends(store: Store, hops: dict[int, Hop]) -> dict[int, End]:
    keys = {hop.target for hop in hops.values()} - hops.keys()
    return {record.key: End.of(record) for record in store.each_of(keys)}


def _pages(store: Store, keys: Collection[int]) -> dict[int, Page]:
    titles = {key: document.fields.get("title") for key, document in store.documents(keys).items()}
    return {key: Page(record.url, str(titles.get(key) or "")) for key, record in store.records(keys).items()}


def _is_troubled(site: dict[str, Any]) -> bool:
    return any(site[sign] for sign in ("warning", "paused_until", "failures", "cloaking"))


def _worth_showing(sites: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The largest sites, and as many again of the others that are in trouble."""
    troubled = sorted(filter(_is_troubled, sites[_SITES:]), key=lambda site: not site["warning"])
    return sites[:_SITES] + troubled[:_SITES]
