"""`scrapy forager why URL`."""

from argparse import Namespace
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_forager.commands.common import moment, opened_store, print_json, printable, span
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import document_key, resolve, url_key
from scrapy_forager.policies.forms.summary import forms_at, lines_about
from scrapy_forager.policies.lifecycle import DAY, history
from scrapy_forager.policies.revisits.schedule import Plan
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import FETCH, PASSED_OVER, QUALITY, SPEC

_MESSAGES_READ = 100_000
_LABELS = {
    "target": "see",
    "found_on": "found on",
    "depth": "depth",
    "rank": "rank",
    "quality": "quality",
    "next_visit": "next visit",
}


def run(options: Namespace, settings: BaseSettings) -> None:
    with opened_store(options, settings) as store:
        answer = explain(store, options.url)
    if options.json:
        print_json(answer)
        return
    print(printable(answer["url"]))
    lines = [("state", answer["state"]), ("reason", answer["reason"])]
    lines += [(label, answer[name]) for name, label in _LABELS.items() if answer[name] is not None]
    if answer["changes_per_day"]:
        lines.append(("changes", f"about every {span(DAY / answer['changes_per_day'])}"))
    lines += [
        ("" if at else "noise", '"{before}" to "{after}"  {evidence}'.format(**edit))
        for at, edit in enumerate(answer["passed_over"])
    ]
    lines += [("visited", "{at}  {state}  {reason}".format(**event)) for event in answer["history"]]
    lines += [
        ("" if at else "form", line) for form in answer["forms"] for at, line in enumerate(lines_about(form))
    ]
    for label, value in lines:
        print(f"  {label:<11}{printable(value)}")


def explain(store: Store, text: str) -> dict[str, Any]:
    # Typed without a scheme, it is whichever of the two the crawl knows.
    spellings = [text] if "://" in text else [f"https://{text}", f"http://{text}"]
    urls = list(filter(None, map(resolve, spellings)))
    if not urls:
        raise ForagerError("That is not an http or https URL.")
    # Only the `forager` spider, which alone has a spec, knows routes.
    keys = map(
        url_key if SPEC in store.crawl_state() else document_key, [*urls, *map(without_tracking, urls)]
    )
    record = next(filter(None, map(store.record_for_url, keys)), None)
    known = record is not None and record.state is not State.UNKNOWN
    record = record or UrlRecord(urls[0], "")
    if not known and any(m["kind"] == FETCH and m["url"] in urls for _, m in store.inbox(0, _MESSAGES_READ)):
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
