"""What became of a URL, and why."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from scrapy_forager.collection.links import links_from
from scrapy_forager.collection.redirects import chain_from
from scrapy_forager.collection.rows import Row, moment
from scrapy_forager.collection.urls import record_at, url_rows
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.robots_lines import line_in
from scrapy_forager.policies.forms.summary import forms_at
from scrapy_forager.policies.lifecycle import DAY, history, requests_made
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import FETCH, PASSED_OVER, QUALITY

_MESSAGES_READ = 100_000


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
    history: list[dict[str, Any]]  # each with `at`, `state` and `reason`
    referrers: list[dict[str, str]]  # `url` and `text`
    redirects: list[dict[str, Any]]  # the `url` that is left, and the `reason`
    end: str | None  # of its redirects, if it has any
    end_state: State | None
    end_reason: Reason | None
    copies: list[dict[str, Any]]  # `url` and `similarity`
    robots_rule: str | None


def explain(store: Store, text: str, most_referrers: int | None = None) -> Why:
    record = record_at(store, text)
    known = record.state is not State.UNKNOWN
    if not known and _is_submitted(store, record.url):
        record.state, record.reason = State.QUEUED, Reason(Code.SUBMITTED, "the crawl has yet to take it up")
    [row] = url_rows(store, [record])
    document = store.documents([record.key]).get(record.key) if record.state is State.STORED else None
    noise = document.fields.get(PASSED_OVER, ()) if document else ()
    chain = chain_from(store, record)
    links = links_from(
        store, store.referrers(record.key) if known and most_referrers != 0 else (), {record.key}
    )
    copies = sorted(store.copies_of([record.key]), key=lambda copy: copy.url)
    return Why(
        url=record.url,
        state=record.state,
        reason=record.reason or Reason(Code.NOT_SEEN, "no seed and no page that was fetched leads to it"),
        target=row.target,
        similarity=record.similarity,
        found_on=row.found_on,
        depth=record.depth if known else None,
        rank=round(record.rank, 3) if known else None,
        quality=record.lookup(QUALITY),
        changes_per_day=None if chain.is_broken else _changes_per_day(record),
        next_visit=None if record.waiting else moment(record.due),
        forms=forms_at(store, record),
        passed_over=[{name: edit[name] for name in ("before", "after", "evidence")} for edit in noise],
        history=[{"at": moment(at), "state": to, "reason": why} for at, to, why in requests_made(record)],
        referrers=[{"url": link.source, "text": link.text} for link in islice(links, most_referrers)],
        redirects=[{"url": hop.url, "reason": hop.reason} for hop in chain.hops],
        **chain.ending(),
        copies=[{"url": copy.url, "similarity": copy.similarity} for copy in copies],
        robots_rule=_robots_rule(record) if known else None,
    )


def _is_submitted(store: Store, url: str) -> bool:
    """With either scheme."""
    urls = (message["url"] for _, message in store.inbox(0, _MESSAGES_READ) if message["kind"] == FETCH)
    return url.partition("://")[2] in (other.partition("://")[2] for other in urls)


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
