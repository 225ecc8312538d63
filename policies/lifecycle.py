"""What an answer, or the lack of one, means for a URL, and when to ask for it again."""

import json
from dataclasses import replace
from enum import StrEnum
from itertools import takewhile
from math import inf

from scrapy_forager.model.reasons import Code, Reason, read_reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Intervals, Verdict
from scrapy_forager.store.format import FIRST_VISIT, HOP, NOT_BEFORE, UNASKED

DAY = 86400.0
STRIKES = 5
_HISTORY_LENGTH = 12
_LONGEST_RETRY_AFTER = 30 * DAY
_NO_ANSWER = (State.FAILED, State.BLOCKED, State.DEAD)
_NOT_SENT = (Code.SUBMITTED, Code.ROBOTS_UNAVAILABLE, Code.URL_TOO_LONG, Code.ACTS, Code.UNREADABLE_REQUEST)


class Fault(StrEnum):
    """A failure that says more about a site than about a page."""

    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    TIMEOUT = "timeout"
    SERVER = "server-error"
    BAN = "probable-ban"


def judge_status(
    record: UrlRecord, status: int, *, now: float, intervals: Intervals, site_up_at: float
) -> Verdict:
    """Judge an answer that is not followed as a redirect."""
    if 200 <= status < 300:
        return Verdict(State.STORED, Reason(Code.FETCHED), due=now + intervals.within(DAY))
    if status in (404, 410):
        return _dead(record, Reason(Code.http(status)), now, intervals)
    return judge_failure(
        record, Reason(Code.http(status)), now=now, intervals=intervals, site_up_at=site_up_at
    )


def judge_failure(
    record: UrlRecord, reason: Reason, *, now: float, intervals: Intervals, site_up_at: float
) -> Verdict:
    """Judge a failure that may pass. `site_up_at` is when the host last gave any page."""
    # What used to answer is not to blame while its whole site is down, so an outage deletes nothing.
    excused = _has_answered(record) and site_up_at <= last_visit(record)
    failures, strikes = record.failures + 1, record.strikes + (not excused)
    if strikes >= STRIKES or record.state is State.DEAD:
        return replace(_dead(record, reason, now, intervals, _NO_ANSWER), failures=failures, strikes=strikes)
    wait = intervals.within(intervals.shortest * 4 ** min(record.failures, 20))
    return Verdict(State.FAILED, reason, due=now + wait, failures=failures, strikes=strikes)


def _has_answered(record: UrlRecord) -> bool:
    was_excused = record.failures > record.strikes  # this outlasts the history
    answers = (state not in _NO_ANSWER for _, state, _ in history(record))
    return record.state is State.STORED or was_excused or any(answers)


def judge_redirect(
    target: int, url: str, hop: str, *, permanent: bool, now: float, intervals: Intervals
) -> Verdict:
    wait = intervals.longest if permanent else intervals.within(DAY)
    reason = Reason(Code.PERMANENT if permanent else Code.TEMPORARY, f"{hop} redirect to {url}")
    return Verdict(State.REDIRECT, reason, target, due=now + wait, hop=hop)


def judge_refusal(
    record: UrlRecord, state: State, reason: Reason, *, now: float, intervals: Intervals
) -> Verdict:
    """Judge a request that we gave up ourselves. What is blocked costs no fetch to check at each run."""
    if state is State.DEAD:
        return _dead(record, reason, now, intervals)
    return Verdict(state, reason, due=now if state is State.BLOCKED else now + intervals.within(DAY))


def _dead(
    record: UrlRecord,
    reason: Reason,
    now: float,
    intervals: Intervals,
    since: tuple[State, ...] = (State.DEAD,),
) -> Verdict:
    """A page that has just died often comes back, and the longer it stays away, the less likely that is.

    Its absence began with the latest unbroken run of visits in the states `since`.
    """
    events, longest = history(record), max(intervals.longest, 7 * DAY)
    has_lived = record.state is State.STORED or any(state not in _NO_ANSWER for _, state, _ in events)
    if not has_lived or reason.code is Code.SUBMITTED:
        return Verdict(State.DEAD, reason, due=now + longest)
    died = min((at for at, _, _ in takewhile(lambda event: event[1] in since, events[::-1])), default=now)
    return Verdict(
        State.DEAD, reason, due=now + Intervals(intervals.shortest, longest).within(2 * (now - died))
    )


def next_look(record: UrlRecord, intervals: Intervals) -> float:
    """When to return to a page that was stored and now says `noindex`, as wikis do for days after an edit."""
    events = history(record)
    hidden = [at for at, _, _ in takewhile(lambda event: event[1] != State.STORED, events[::-1])]
    if not 0 < len(hidden) < len(events):
        return inf
    return hidden[0] + intervals.within(2 * (hidden[0] - hidden[-1]))


def put_off(verdict: Verdict, seconds: float, now: float) -> Verdict:
    """Obey the Retry-After of an answer that gave no page."""
    until = now + min(seconds, _LONGEST_RETRY_AFTER)
    return replace(verdict, due=max(verdict.due or until, until), not_before=until)


def not_before(record: UrlRecord) -> float:
    """Until when the server has asked that the URL be left alone."""
    return float(record.lookup(NOT_BEFORE) or 0)


def ends_page(verdict: Verdict) -> bool:
    """Whether a stored page is taken out. Anything that may pass leaves it in."""
    lasting = (Code.PERMANENT, Code.NOINDEX, Code.NOT_KEPT, Code.NOT_HTML, Code.CHEATING)
    return verdict.state in (State.DEAD, State.DUPLICATE) or verdict.reason.code in lasting


def apply_verdict(record: UrlRecord, verdict: Verdict, now: float) -> None:
    record.due, record.failures, record.strikes = verdict.due, verdict.failures, verdict.strikes
    note(record, now, verdict.state, verdict.reason)
    if verdict.not_before or verdict.hop or not_before(record) or record.lookup(HOP):
        record.update_metadata({NOT_BEFORE: verdict.not_before, HOP: verdict.hop})
    if record.state is State.STORED and verdict.state is not State.STORED and not ends_page(verdict):
        record.reason = Reason(Code.KEPT, f"the last visit gave {verdict.reason}")
    else:
        record.state, record.reason = verdict.state, verdict.reason
        record.target, record.similarity = verdict.target, verdict.similarity


def history(record: UrlRecord) -> list[tuple[float, str, Reason]]:
    """The latest visits as time, state and reason, oldest first."""
    return [(at, state, read_reason(reason)) for at, state, reason in json.loads(record.history or "[]")]


def requests_made(record: UrlRecord) -> list[tuple[float, str, Reason]]:
    """The history without the turns in which the URL was not asked for."""
    unasked = record.lookup(UNASKED) or ()
    return [
        (at, state, reason)
        for at, state, reason in history(record)
        if state != State.BLOCKED and reason.code not in _NOT_SENT and at not in unasked
    ]


def note_unasked(record: UrlRecord, now: float) -> None:
    """For a turn whose reason reads as if the URL had given it."""
    record.update_metadata({UNASKED: [*(record.lookup(UNASKED) or ()), now][-_HISTORY_LENGTH:]})


def note(record: UrlRecord, now: float, state: State, reason: Reason) -> None:
    events = [*history(record), (now, state, reason)]
    if len(events) > _HISTORY_LENGTH and FIRST_VISIT not in record.read_metadata():
        record.update_metadata({FIRST_VISIT: events[0][0]})
    record.history = json.dumps(events[-_HISTORY_LENGTH:])


def first_visit(record: UrlRecord, events: list[tuple[float, str, Reason]]) -> float:
    """`events` is the record's history, which must not be empty."""
    metadata = record.read_metadata() if len(events) >= _HISTORY_LENGTH else {}
    return float(metadata.get(FIRST_VISIT, events[0][0]))


def last_visit(record: UrlRecord) -> float:
    return max((at for at, _, _ in history(record)), default=0.0)
