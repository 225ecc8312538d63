"""Gathers what the judgement of a crawl's health needs. It reads the hosts, and hardly any record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from scrapy_forager.collection.remedies import remedy_for, seeds_without_pages
from scrapy_forager.collection.rows import Row, moment
from scrapy_forager.collection.urls import record_at
from scrapy_forager.model.records import HostQueue, State
from scrapy_forager.policies.health import Facts, Site, cause_in_words, judge_health
from scrapy_forager.policies.politeness.pacing import Closure
from scrapy_forager.policies.pulse import Pulse, pulses_in
from scrapy_forager.store.base import PORTION, Store
from scrapy_forager.store.format import RUN, SPEC, WATCHING

_SEEDS_TRIED = 3
_CURVE_POINTS = 40


@dataclass(frozen=True, eq=False)
class Health(Row):
    state: str
    level: str
    sentence: str
    fetches: int  # of the latest run
    per_minute: float | None
    last_fetch: str | None
    left: int
    seconds_left: int | None
    run_again_at: str | None
    stalled_sites: list[dict[str, Any]]
    curve: list[tuple[float, int]]  # Unix times, each with the run's fetches until then

    @property
    def time_left(self) -> str | None:
        if (seconds := self.seconds_left) is None:
            return None
        for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
            if seconds >= 1.5 * length:
                return f"about {round(seconds / length):,} {unit}"
        return "about a minute" if seconds >= 45 else "under a minute"

    @property
    def pace(self) -> str | None:
        return None if self.per_minute is None else f"{self.per_minute:,.{int(0 < self.per_minute < 10)}f}"

    @property
    def figures(self) -> str:
        """For a terminal."""
        parts = [
            self.pace and f"Fetches a minute: {self.pace}.",
            self.last_fetch and f"Last fetch: {self.last_fetch}.",
            f"Left: {self.left:,}" + (f", {self.time_left}." if self.time_left else "."),
        ]
        return " ".join(filter(None, parts))


def health_of(
    store: Store, now: float, running: bool | None = None, run: Mapping[str, Any] | None = None
) -> Health:
    """A crawl that asks of itself knows whether it is `running`, and how its `run` is about to end."""
    running = store.in_use() if running is None else running
    crawl_state = store.crawl_state()
    run = run or crawl_state.get(RUN, {})
    # A process that has only just opened the store has yet to begin its run.
    started = None if running and run.get("ended") else run.get("started")
    pulses = list(pulses_in(crawl_state, started or inf).values())
    finished = not running and bool(run.get("finished"))
    has_pages = not finished or bool(store.changes(None, 1) or store.scan([State.STORED], None, 1))
    has_failed = finished and (not has_pages or run["reason"] == "seeds_failed")
    facts = Facts(
        running=running,
        started=started,
        reason=run.get("reason"),
        finished=finished,
        watching=bool(crawl_state.get(WATCHING)),
        returns=SPEC in crawl_state,
        sites=list(map(_site, store.hosts())),
        pulses=pulses,
        next_due=next_due(store) if finished else None,
        has_pages=has_pages,
        failed_seed=_failed_seed(store, crawl_state.get(SPEC, {}).get("seeds", ())) if has_failed else None,
    )
    judged, curve = judge_health(facts, now), _curve(pulses)
    return Health(
        state=judged.state,
        level=judged.level.value,
        sentence=judged.sentence,
        fetches=curve[-1][1] if curve else 0,
        per_minute=None if judged.rate is None else round(60 * judged.rate, 1),
        last_fetch=moment(judged.last_fetch),
        left=judged.left,
        seconds_left=None if judged.seconds_left is None else round(judged.seconds_left),
        run_again_at=moment(judged.run_again_at),
        stalled_sites=[
            {"host": one.host, "since": moment(one.since), "cause": one.cause}
            for one in judged.stalled.values()
        ],
        curve=curve,
    )


def _site(host: HostQueue) -> Site:
    known = host.metadata
    closure, until = known.get("closed") or (Closure.ASKED, known.get("paused_until", 0.0))
    delay = known.get("delay", 0.0)
    return Site(host.name, host.waiting, known.get("up_at", 0.0), delay, Closure(closure), until)


def _failed_seed(store: Store, seeds: Sequence[str]) -> str | None:
    """Another spider than ours has no seeds in the store, so any address that gave no page stands in."""
    records = [record_at(store, url) for url in islice(seeds, _SEEDS_TRIED)]
    records = records or store.scan([State.FAILED, State.BLOCKED, State.DEAD], None, 1)
    redirects = {record.url for record in records if record.state is State.REDIRECT}
    for seed in seeds_without_pages(store, {record.key: record.url for record in records}):
        what = f"{seed.url} redirects to an address that" if seed.url in redirects else seed.url
        why = cause_in_words(seed.reason.code) or seed.reason.particulars or seed.reason
        return f"{what} gave no page, because {why}. {remedy_for(seed.reason.code) or ''}".rstrip()
    return None


def _curve(pulses: Sequence[Pulse]) -> list[tuple[float, int]]:
    """The sum of the workers' curves."""
    if not (curves := [np.array(pulse.curve).T for pulse in pulses]):
        return []
    times = np.linspace(min(at[0] for at, _ in curves), max(at[-1] for at, _ in curves), _CURVE_POINTS)
    totals = np.sum([np.interp(times, at, visits, left=0) for at, visits in curves], axis=0)
    return list(zip(times.tolist(), totals.round().astype(int).tolist(), strict=True))


def next_due(store: Store) -> float | None:
    """What is blocked is always due, since checking it costs no fetch."""
    return next((one.due for one in store.due(inf, PORTION) if one.state is not State.BLOCKED), None)
