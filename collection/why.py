"""What became of a URL, and why."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, TypedDict

from scrapy_forager.collection.links import links_from
from scrapy_forager.collection.redirects import chains_from
from scrapy_forager.collection.rows import Row, moment
from scrapy_forager.collection.urls import record_at
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.robots_lines import line_in
from scrapy_forager.policies.forms.summary import forms_at
from scrapy_forager.policies.lifecycle import DAY, history, requests_made
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import FETCH, PASSED_OVER, QUALITY

_MESSAGES_READ = 100_000


class Referrer(TypedDict):
    url: str
    text: str


class Redirect(TypedDict):
    url: str  # the address that is left
    reason: Reason


class Copy(TypedDict):
    url: str
    similarity: float | None


class Visit(TypedDict):
    at: str | None
    state: str
    reason: Reason


@dataclass(frozen=True, eq=False, kw_only=True)
class Why(Row):
    url: str
    state: State
    reason: Reason
    target: str | None
    similarity: float | None
    found_on: str | None
    depth: int | None
    rank: float | None
    quality: float | None
    changes_per_day: float | None
    next_visit: str | None
    forms: list[dict[str, Any]]
    passed_over: list[dict[str, str]]
    history: list[Visit]
    referrers: list[Referrer]
    redirects: list[Redirect]
    end: str | None  # of its redirects, if it has any
    end_state: State | None
    end_reason: Reason | None
    copies: list[Copy]
    robots_rule: str | None


def explain(store: Store, text: str, most_referrers: int | None = None) -> Why:
    record = record_at(store, text)
    known = record.state is not State.UNKNOWN
    submitted = (
        (m["url"].partition("://")[2] for _, m in store.inbox(0, _MESSAGES_READ) if m["kind"] == FETCH)
        if not known
        else ()
    )
    if record.url.partition("://")[2] in submitted:
        record.state, record.reason = State.QUEUED, Reason(Code.SUBMITTED, "the crawl has yet to take it up")
    related = store.records([key for key in (record.target, record.via) if key is not None])
    addresses: dict[int | None, str] = {key: other.url for key, other in related.items()}
    document = store.documents([record.key]).get(record.key) if record.state is State.STORED else None
    noise = document.fields.get(PASSED_OVER, ()) if document else ()
    hops, end = chains_from(store, [record])[record.key]
    links = links_from(
        store, store.referrers(record.key) if known and most_referrers != 0 else (), {record.key}
    )
    copies = sorted(store.copies_of([record.key]), key=lambda copy: copy.url)
    return Why(
        url=record.url,
        state=record.state,
        reason=record.reason or Reason(Code.NOT_SEEN, "no seed and no page that was fetched leads to it"),
        target=addresses.get(record.target),
        similarity=record.similarity,
        found_on=addresses.get(record.via),
        depth=record.depth if known else None,
        rank=round(record.rank, 3) if known else None,
        quality=record.lookup(QUALITY),
        changes_per_day=None if end.is_broken else _changes_per_day(record),
        next_visit=None if record.waiting else moment(record.due),
        forms=forms_at(store, record),
        passed_over=[{name: edit[name] for name in ("before", "after", "evidence")} for edit in noise],
        history=[Visit(at=moment(at), state=state, reason=why) for at, state, why in requests_made(record)],
        referrers=[Referrer(url=link.source, text=link.text) for link in islice(links, most_referrers)],
        redirects=[Redirect(url=hop.url, reason=hop.reason) for hop in hops],
        end=end.url if hops else None,
        end_state=end.state if hops else None,
        end_reason=end.reason if hops else None,
        copies=[Copy(url=copy.url, similarity=copy.similarity) for copy in copies],
        robots_rule=_robots_rule(record) if known else None,
    )


def _changes_per_day(record: UrlRecord) -> float | None:
    """It takes two answers of one kind. A cookie gate comes back to a page, but compares nothing."""
    plan = Plan.of(record.read_metadata())
    answers = sum(state == record.state for _, state, _ in history(record))
    if not (plan and plan.track.history.returns and answers > 1):
        return None
    return float(f"{plan.track.rate * DAY:.3g}")


def _robots_rule(record: UrlRecord) -> str | None:
    """A stored page that is blocked later stays stored, so its last turn tells."""
    reasons = [reason for _, _, reason in history(record)[-1:] if reason.code is Code.ROBOTS]
    return line_in(reasons[0]) if reasons else None
