"""The one judgement of how a crawl is doing, for `status`, the log, the console and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from http.client import responses
from typing import NamedTuple

from scrapy_forager.policies.lifecycle import Fault
from scrapy_forager.policies.politeness.pacing import Closure
from scrapy_forager.policies.pulse import HANGING, Pulse, Trouble

_FAILURES_IN_A_STALL = 3
_QUIET = 30.0  # seconds without any answer, after which no site counts as working
_SILENT_WORKER = 60.0
_LONG_DELAY = 5.0
_OF_ONE_PAGE = ("http-403", "http-500")

_CAUSES: dict[str, str] = {
    HANGING: "requests hang without an answer",
    Fault.DNS: "its name cannot be found (DNS)",
    Fault.CONNECTION: "the connection is refused or cut",
    Fault.TLS: "no secure connection can be made (TLS)",
    Fault.TIMEOUT: "requests time out",
    Fault.SERVER: "it answers with server errors",
    Fault.BAN: "it refuses the crawler",
    "robots": "robots.txt forbids it",
}
_CLOSURES = {
    Closure.ASKED: "has asked to be left alone",
    Closure.DOWN: "seems to be down",
    Closure.QUOTA: "has used up its daily quota",
    Closure.HOURS: "is outside its hours",
}
# By the start of the reason for which a run closed.
_ENDINGS = {
    "shutdown": "it was told to stop",
    "closespider_": "it reached a limit that was set for it",
    "memusage": "it reached its limit of memory",
    "login_failed": "a login no longer works, and must be renewed first",
    "store_error": "the store or a feed could not be written",
    "paused": "its sites must be left alone for now",
}


class Level(StrEnum):
    GOOD = "good"
    WARN = "warn"
    BAD = "bad"


class Site(NamedTuple):
    name: str
    waiting: int = 0
    up_at: float = 0.0
    delay: float = 0.0  # between two of its fetches
    closure: Closure | None = None
    closed_until: float = 0.0


@dataclass(frozen=True, slots=True)
class Facts:
    running: bool = False
    started: float | None = None
    reason: str | None = None  # for which the run closed
    finished: bool = False
    watching: bool = False
    returns: bool = True  # whether a later run comes back to pages, as the `forager` spider's does
    sites: Sequence[Site] = ()
    pulses: Sequence[Pulse] = ()  # of this run
    next_due: float | None = None
    has_pages: bool = True
    failed_seed: str | None = None  # which gave no page and why, if that is how the run ended


@dataclass(frozen=True, slots=True)
class Judgement:
    state: str
    level: Level
    sentence: str  # it has no running figure, so it changes only when there is news
    left: int = 0
    rate: float | None = None  # fetches a second
    last_fetch: float | None = None
    seconds_left: float | None = None
    run_again_at: float | None = None
    stalled: Mapping[str, Trouble] = field(default_factory=dict)


def judge_health(facts: Facts, now: float) -> Judgement:
    waiting = [site for site in facts.sites if site.waiting]
    left = sum(site.waiting for site in waiting)
    fetches = [pulse.last_fetch for pulse in facts.pulses] + [site.up_at for site in facts.sites]
    last_fetch = max(fetches, default=0.0) or None
    stalled = _stalled_sites(facts, now)
    if not facts.running:
        state, level, sentence, again = _ended(facts, waiting, stalled, now)
        return Judgement(state, level, sentence, left, None, last_fetch, None, again, stalled)
    state, level, sentence = _under_way(facts, waiting, stalled, now - (last_fetch or 0), now)
    live = [pulse for pulse in facts.pulses if now - pulse.at < _SILENT_WORKER]
    rate = None if not live else sum(pulse.rate for pulse in live) if state != "stalled" else 0.0
    seconds = None
    if state == "running" and rate and left and not stalled:
        # The slowest site sets the end, however quick the others are.
        slowest = max(max(site.closed_until - now, 0) + site.waiting * site.delay for site in waiting)
        seconds = max(left / rate, slowest)
    return Judgement(state, level, sentence, left, rate, last_fetch, seconds, None, stalled)


def _stalled_sites(facts: Facts, now: float) -> dict[str, Trouble]:
    """The longest stalled first."""
    troubles = sorted((one for pulse in facts.pulses for one in pulse.troubles), key=lambda one: one.since)
    sites = {site.name: site for site in facts.sites} if troubles else {}
    stalled: dict[str, Trouble] = {}
    for trouble in troubles:
        site = sites.get(trouble.host, Site(trouble.host))
        if trouble.failures >= _FAILURES_IN_A_STALL:
            is_evident = bool(site.waiting) or trouble.cause not in _OF_ONE_PAGE
        elif trouble.cause == HANGING:
            is_evident = facts.running
        else:
            is_evident = bool(site.waiting) and not trouble.cause.startswith("http-")
        has_lasted = now - trouble.since >= trouble.patience or not facts.running
        if is_evident and has_lasted and site.up_at <= trouble.since:  # else another worker has reached it
            stalled.setdefault(trouble.host, trouble)
    return stalled


def _under_way(
    facts: Facts, waiting: list[Site], stalled: Mapping[str, Trouble], quiet: float, now: float
) -> tuple[str, Level, str]:
    if facts.pulses and now - (heard := max(pulse.at for pulse in facts.pulses)) > _SILENT_WORKER:
        return "stalled", Level.BAD, f"Stalled: the crawl has recorded nothing since {_at(heard, now)}."
    ready = [site for site in waiting if site.closed_until <= now and site.name not in stalled]
    if stalled:
        works = any(quiet < max(_QUIET, 3 * site.delay) for site in ready)
        rests = facts.watching and not ready and any(s.up_at and s.name not in stalled for s in facts.sites)
        if works or rests:
            return "running", Level.WARN, f"Running, but {_stall(stalled, now)}."
        return "stalled", Level.BAD, f"Stalled: {_stall(stalled, now)}."
    if waiting and not ready:
        first = min(waiting, key=lambda site: site.closed_until)
        level = Level.WARN if first.closure is Closure.DOWN else Level.GOOD
        return "waiting", level, f"Waiting until {_at(first.closed_until, now)}: {_closure(first)}."
    if facts.watching and not waiting:
        return "watching", Level.GOOD, "Watching: no page is due just now."
    if ready and (quickest := min(ready, key=lambda site: site.delay)).delay >= _LONG_DELAY:
        pace = f"{quickest.name} is given {quickest.delay:.0f} s between fetches"
        return "running", Level.GOOD, f"Running slowly on purpose: {pace}."
    return "running", Level.GOOD, "The crawl is running."


def _ended(
    facts: Facts, waiting: list[Site], stalled: Mapping[str, Trouble], now: float
) -> tuple[str, Level, str, float | None]:
    if facts.started is None and not facts.reason:
        return "not started", Level.WARN, "No crawl has run yet.", None
    if facts.finished and (facts.failed_seed or not facts.has_pages):
        what = "No seed could be fetched" if facts.has_pages else "Nothing was stored"
        return "failed", Level.BAD, f"{what}: {facts.failed_seed or 'no address gave a page.'}", None
    failed = sum(pulse.failed for pulse in facts.pulses)
    failures = f"{failed:,} {'address' if failed == 1 else 'addresses'} could not be fetched"
    if not facts.finished:
        first = min(waiting, key=lambda site: site.closed_until, default=Site(""))
        reason, again = facts.reason, max(first.closed_until, now)
        endings = (words for start, words in _ENDINGS.items() if (reason or "").startswith(start))
        why = next(endings, f"it was closed with the reason {reason!r}")  # a spider can give any
        if reason is None:
            why = "its process was killed, or crashed"
        elif reason == "paused" and first.closure:
            why = _stall(stalled, now) if stalled and first.closure is Closure.DOWN else _closure(first)
        level = Level.BAD if reason in ("login_failed", "store_error") else Level.WARN
        return "stopped", level, f"Stopped early, and {_must_run(again, now)}: {why}.", again
    if facts.returns and (retries := [pulse.retry_at for pulse in facts.pulses if pulse.retry_at]):
        again, why = max(min(retries), now), _stall(stalled, now) if stalled else failures
        return "stopped", Level.WARN, f"Ended with work put off, and {_must_run(again, now)}: {why}.", again
    level, outcome = (Level.WARN, f"Finished, but {failures}") if failed else (Level.GOOD, "Finished")
    if facts.returns and (due := now if waiting else facts.next_due) is not None:
        when = f"from {_at(due, now)}" if due > now else "now"
        return "finished", level, f"{outcome}; the next visits are due {when}.", max(due, now)
    return "finished", level, f"{outcome}.", None


def cause_in_words(code: str) -> str | None:
    if (status := code.removeprefix("http-")).isdigit():
        return f"it answers {status} {responses.get(int(status), '')}".rstrip()
    return _CAUSES.get(code)


def _stall(stalled: Mapping[str, Trouble], now: float) -> str:
    first, *others = stalled.values()
    who = f"{first.host} has" if not others else f"{first.host} and {len(others)} more have"
    return f"{who} given no page since {_at(first.since, now)}, because {cause_in_words(first.cause)}"


def _closure(site: Site) -> str:
    return f"{site.name} {_CLOSURES[site.closure or Closure.ASKED]}"


def _must_run(at: float, now: float) -> str:
    return f"must be run again from {_at(at, now)}" if at > now else "must be run again now"


def _at(moment: float, now: float) -> str:
    at, today = (datetime.fromtimestamp(seconds, UTC) for seconds in (moment, now))
    return f"{at:%H:%M:%S} UTC" if at.date() == today.date() else f"{at.day} {at:%b %Y, %H:%M} UTC"
