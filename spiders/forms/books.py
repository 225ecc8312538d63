"""Keeps each form's state in the same commit as the visits that change it. It runs on the store's thread.

Nothing is cached. The worker that meets a form only writes what never changes, and queues the bare query.
The state is written when result pages come in, and so by the worker that holds the action's host.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy_forager.options import Options
from scrapy_forager.pages.forms.model import Query
from scrapy_forager.pages.forms.results import Results
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.outcomes import RESULT, Lead, Visit, code_of
from scrapy_forager.scheduler_ext.posting import Posting
from scrapy_forager.scheduler_ext.revisits.validators import NO_VALIDATORS
from scrapy_forager.spiders.forms.inquiry import FORM, FORMS, INQUIRY, OVER_BUDGET, Inquiry, Reading, Sheet
from scrapy_forager.spiders.forms.register import Identity, digest
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, State, Trust

ASKED = "asked"  # in a memo: the name of a form, and the query of it that led here

_PAST_THE_END = "past-the-end: the result page before it showed nothing further"


class Sighting(NamedTuple):
    identity: Identity
    sheet: Sheet


class Findings(NamedTuple):
    """What one page showed: forms, or a form's results."""

    forms: Sequence[Sighting] = ()
    results: Results | None = None
    onward: Sequence[Lead] = ()


def asked_of(entry: Entry | None) -> Any:
    return entry.recall().get(ASKED) if entry and entry.memo and ASKED in entry.memo else None


def lore_of_marks(name: str, marks: Iterable[int]) -> dict[str, int]:
    """The forms of a host share their records, so that a second way to the same ones soon runs dry."""
    return {f"record {_host(name)} {mark}": mark for mark in marks}


class Books:
    def __init__(
        self, store: Store, options: Options, key: Callable[[str], int], refusal: Callable[[str], str | None]
    ) -> None:
        self._store = store
        self._options = options
        self._key = key
        self._refusal = refusal

    def keep(self, posting: Posting, visited: Sequence[tuple[Entry, Visit]]) -> None:
        inquiries: dict[str, tuple[Inquiry, Entry]] = {}
        for entry, visit in visited:
            findings = visit.findings if isinstance(visit.findings, Findings) else Findings()
            for sighting in findings.forms:
                self._enrol(posting, sighting, entry)
            if not (asked := asked_of(entry)) or entry.waiting:
                continue
            if asked_of(visit.entry) != asked:  # it became a query while it was being fetched as a link
                entry.remember(NO_VALIDATORS)
                posting.requeue(entry)
                continue
            name, query = asked
            if name not in inquiries:
                inquiries[name] = self._inquiry(posting, name), entry
            inquiry = inquiries[name][0]
            if not (inquiry.queries or query):
                if entry.state is State.BLOCKED:
                    inquiry.status = entry.reason
                    continue
                self._await(posting, inquiry, inquiry.begin(()), entry)
                posting.receipt.stats["forms/queries"] += 1
            self._read(posting, name, inquiry, entry, visit, findings)
        for name, (inquiry, entry) in inquiries.items():
            if inquiry.queries:
                self._go_on(posting, name, inquiry, entry)
            posting.batch.lore[f"{INQUIRY} {name}"] = inquiry.saved()

    def stalled(self) -> list[Lead]:
        """Leads that take up the forms that a smaller budget stopped, or a run without forms left behind."""
        leads = []
        for name, saved in list(self._store.all_lore(INQUIRY)):
            awaited = self._store.entries([key for _, keys, *_ in saved["readings"] for key in keys]).values()
            has_room = saved["status"] == OVER_BUDGET and saved["pages"] < self._options.forms_budget
            if has_room or (awaited and not any(entry.waiting for entry in awaited)):
                url = Sheet.restore(*self._store.lore([f"{FORM} {name}"]).values()).form.url()
                bare = self._store.entries([self._key(url)]).values()
                leads += [self._lead(url, name, (), entry.via, entry.depth) for entry in bare]
        return leads

    def _enrol(self, posting: Posting, sighting: Sighting, page: Entry) -> None:
        identity, sheet = sighting
        register = self._lore(posting, f"{FORMS} {identity.host}") or {}
        if identity.own in register:
            return
        if not identity.has_room_in(register):
            posting.receipt.stats["forms/excluded/too-many-forms"] += 1
            return
        name = f"{identity.host} {digest(sheet)}"
        if exclusion := sheet.form.exclusion:
            posting.receipt.stats[f"forms/excluded/{code_of(exclusion)}"] += 1
        elif posting.add(self._lead(sheet.form.url(), name, (), page.key, page.depth + 1)).waiting:
            posting.receipt.stats["forms/explored"] += 1
        else:
            return  # a run with a greater DEPTH_LIMIT meets it anew
        posting.batch.lore[f"{FORMS} {identity.host}"] = register | {identity.own: [name, identity.family]}
        posting.batch.lore[f"{FORM} {name}"] = sheet

    def _inquiry(self, posting: Posting, name: str) -> Inquiry:
        sheet = Sheet.restore(self._lore(posting, f"{FORM} {name}"))
        words = self._options.sites.rule_for(_host(name)).form_words
        words = words or self._options.sites.rule_for(host_of(sheet.page)).form_words
        return Inquiry(sheet, words, self._lore(posting, f"{INQUIRY} {name}"))

    def _read(
        self, posting: Posting, name: str, inquiry: Inquiry, entry: Entry, visit: Visit, findings: Findings
    ) -> None:
        new = self._count_new(posting, name, inquiry, findings.results) if findings.results else 0
        reading, turn = inquiry.awaiting(entry.key), new > 0
        if reading:
            reading.awaited.remove(entry.key)
            reading.read.append(entry.key)
            if findings.results:
                turn = reading.add(findings.results.records, new)
            elif visit.successor:
                self._follow_redirect(posting, inquiry, reading, entry, posting.entries[visit.successor.key])
            elif entry.state is not State.DEAD and len(reading.read) == 1:  # 404 is one way to say "nothing"
                reading.failed = True
        for lead in findings.onward:
            known = posting.entries.get(lead.key)
            if asked_of(known):
                continue
            if not turn or inquiry.pages >= self._options.forms_budget:
                posting.add(lead._replace(refusal=OVER_BUDGET if turn else _PAST_THE_END))
                continue
            memo = _memo(*asked_of(entry))
            page = posting.add(lead._replace(sure=True, again=True, memo=memo, depth=entry.depth))
            if page.waiting:
                self._await(posting, inquiry, reading, page)

    def _count_new(self, posting: Posting, name: str, inquiry: Inquiry, results: Results) -> int:
        """A record is new if no result page has shown it, and no other page links to it."""
        marks = lore_of_marks(name, results.shown)
        known = self._store.lore(marks)
        unseen = {
            lore: mark for lore, mark in marks.items() if lore not in known and lore not in posting.batch.lore
        }
        posting.batch.lore.update(dict.fromkeys(unseen, 1))
        fresh = set(unseen.values())
        records = [record for record in results.records if record.mark in fresh]
        if any(field.is_box for field in inquiry.form.inputs):
            inquiry.planner.words.read(record.text for record in records)
        new = sum(record.url is None or self._key(record.url) in posting.introduced for record in records)
        inquiry.records += new
        posting.receipt.stats["forms/records"] += new
        return new

    def _follow_redirect(
        self, posting: Posting, inquiry: Inquiry, reading: Reading, entry: Entry, target: Entry
    ) -> None:
        """A query may be sent on to a tidier address, to its only record, or to a notice."""
        is_result = (
            len({urlsplit(url).path.removesuffix("/") for url in (inquiry.form.action, target.url)}) == 1
        )
        if (taken := asked_of(target)) or not (target.waiting or (is_result and target.history)):
            reading.failed = is_result
            reading.same_as = taken[1] if taken and taken[0] == asked_of(entry)[0] else None
            return
        target.remember(_memo(*asked_of(entry)) | {RESULT: is_result or None})
        target.trust = Trust.SURE
        posting.requeue(target)
        reading.awaited.append(target.key)

    def _go_on(self, posting: Posting, name: str, inquiry: Inquiry, last: Entry) -> None:
        awaited = {key for reading in inquiry.readings for key in reading.awaited}
        posting.entries.update(self._store.entries(awaited - posting.entries.keys()))
        for entry in map(posting.entries.__getitem__, awaited):
            if not entry.waiting:  # a run without forms has fetched it
                entry.remember(NO_VALIDATORS)
                posting.requeue(entry)
        bare = self._key(inquiry.form.url())
        while queries := inquiry.next_round(self._options.forms_budget):
            leads = [self._lead(inquiry.form.url(query), name, query, bare, last.depth) for query in queries]
            posting.entries.update(self._store.entries({lead.key for lead in leads} - posting.entries.keys()))
            for query, lead in zip(queries, leads, strict=True):
                reading, known = inquiry.begin(query), posting.entries.get(lead.key)
                posting.receipt.stats["forms/queries"] += 1
                # Another form, or a redirect, may have led to the same address.
                if not asked_of(known) and (entry := posting.add(lead)).waiting and not lead.refusal:
                    self._await(posting, inquiry, reading, entry)
                else:
                    reading.failed, inquiry.pages = True, inquiry.pages + 1

    def _await(self, posting: Posting, inquiry: Inquiry, reading: Reading | None, entry: Entry) -> None:
        inquiry.pages += 1
        posting.receipt.stats["forms/pages"] += 1
        if reading:
            reading.awaited.append(entry.key)

    def _lead(self, url: str, name: str, query: Query, via: int | None, depth: int) -> Lead:
        lead = Lead(self._key(url), url, host_of(url), depth, via, self._refusal(url))
        return lead._replace(again=True, sure=True, memo=_memo(name, query))

    def _lore(self, posting: Posting, name: str) -> Any:
        return posting.batch.lore.get(name) or self._store.lore([name]).get(name)


def _memo(name: str, query: Query) -> dict[str, Any]:
    return {ASKED: [name, query], RESULT: True} | NO_VALIDATORS


def _host(name: str) -> str:
    return name.partition(" ")[0]
