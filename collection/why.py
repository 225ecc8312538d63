"""What became of a URL, and why."""

from typing import Any

from scrapy_forager.collection.rows import moment
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import host_of, resolve, url_key
from scrapy_forager.policies.bans import FORGOTTEN, bans_in
from scrapy_forager.policies.forms.summary import forms_at
from scrapy_forager.policies.lifecycle import DAY, history
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import FETCH, PASSED_OVER, QUALITY

_MESSAGES_READ = 100_000


def record_at(store: Store, text: str) -> UrlRecord:
    """The record of an address as a person types it; one in the state `unknown` if there is none."""
    # Typed without a scheme, it is whichever of the two the crawl knows.
    spellings = [text] if "://" in text else [f"https://{text}", f"http://{text}"]
    urls = list(filter(None, map(resolve, spellings)))
    if not urls:
        raise ForagerError("That is not an http or https URL.")
    keys = map(url_key, [*urls, *map(without_tracking, urls)])
    record = next(filter(None, map(store.record_for_url, keys)), None)
    if record is None:
        record = UrlRecord(urls[0], host_of(urls[0]), key=url_key(urls[0]))
        if bans_in(store.crawl_state()).cause(record.url):  # it was forgotten before the crawl met it
            record.state, record.reason = State.SKIPPED, FORGOTTEN
    return record


def explain(store: Store, text: str) -> dict[str, Any]:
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
    plan = Plan.of(record.read_metadata())
    rate = plan.track.rate if plan and plan.track.history.returns else None
    return {
        "url": record.url,
        "state": record.state,
        "reason": record.reason or Reason(Code.NOT_SEEN, "no seed and no page that was fetched leads to it"),
        "target": addresses.get(record.target),
        "similarity": record.similarity,
        "found_on": addresses.get(record.via),
        "depth": record.depth if known else None,
        "rank": round(record.rank, 3) if known else None,
        "quality": record.read_metadata().get(QUALITY),
        "changes_per_day": rate and float(f"{rate * DAY:.3g}"),
        "next_visit": None if record.waiting else moment(record.due),
        "forms": forms_at(store, record),
        "passed_over": [{name: edit[name] for name in ("before", "after", "evidence")} for edit in noise],
        "history": [{"at": moment(at), "state": state, "reason": why} for at, state, why in history(record)],
    }
