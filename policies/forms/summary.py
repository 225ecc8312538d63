"""What `status` and `why` say of forms."""

from collections.abc import Iterator
from typing import Any

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.forms.identity import TOO_MANY, Register
from scrapy_forager.policies.forms.progress import FoundForm, Progress
from scrapy_forager.policies.forms.querying import asked_of
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import FORM, FORMS, HELD_FORMS, PROGRESS

Summary = dict[str, Any]


def all_forms(store: Store) -> list[Summary]:
    forms = [_summary(store, name) for name, _ in list(store.all_site_state(FORM))]
    return sorted(forms, key=lambda form: (-form["records"], -form["queries"], form["action"]))


def forms_at(store: Store, record: UrlRecord) -> list[Summary]:
    """The form that a URL answers, those that its page holds, or else those that are sent to it."""
    if asked := asked_of(record):
        return [_summary(store, asked.form)]
    forms = []
    for held in record.read_metadata().get(HELD_FORMS, ()):
        if known := _register(store, held["action"]).get(held["identity"]):
            forms.append(_summary(store, known["name"]))
        else:
            forms.append(_unsent(held["action"], record.url, held["exclusion"] or TOO_MANY))
    of_host = (_summary(store, known["name"]) for known in _register(store, record.url).values())
    return forms or [form for form in of_host if form["action"] == record.url.partition("?")[0]]


def lines_about(form: Summary) -> Iterator[str]:
    if form["excluded"]:
        yield f"{form['action']} is never sent ({form['excluded']})"
        return
    yield "{action} ({state}): {queries:,} queries, {pages:,} result pages, {records:,} records".format(
        **form
    )
    for template in form["templates"]:
        counts = "({state}): {queries:,} queries, {distinct:,} distinct, {records:,} records".format(
            **template
        )
        yield f"  {' + '.join(template['inputs'])} {counts}"
    if form["presentation"]:
        yield f"  only for presentation: {', '.join(form['presentation'])}"


def _register(store: Store, url: str) -> Register:
    return next(iter(store.site_state([f"{FORMS} {host_of(url)}"]).values()), {})


def _unsent(action: str, page: str, exclusion: str | None) -> Summary:
    counts = {"queries": 0, "pages": 0, "records": 0, "templates": [], "presentation": []}
    return {"action": action, "found_on": page, "state": "excluded", "excluded": exclusion, **counts}


def _summary(store: Store, name: str) -> Summary:
    site_state = store.site_state([f"{FORM} {name}", f"{PROGRESS} {name}"])
    found = FoundForm.restore(site_state[f"{FORM} {name}"])
    summary = _unsent(found.form.action, found.page, found.form.exclusion)
    if found.form.exclusion:
        return summary
    progress = Progress(found, (), site_state.get(f"{PROGRESS} {name}"))
    names = [field.name for field in found.form.inputs]
    templates = [
        {
            "inputs": [names[number] for number in template.inputs],
            "state": template.status,
            **{count: getattr(template, count) for count in ("queries", "distinct", "records")},
        }
        for template in progress.planner.templates
    ]
    return summary | {
        "state": progress.status,
        **{count: getattr(progress, count) for count in ("queries", "pages", "records")},
        "templates": templates,
        "presentation": [names[number] for number in progress.planner.idle],
    }
