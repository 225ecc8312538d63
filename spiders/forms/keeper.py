"""Keeps each form's state in the same commit as the visits that change it. It runs on the store's thread.

Nothing is cached. The worker that meets a form only writes what never changes, and queues the bare query.
The state is written when result pages come in, and so by the worker that holds the action's host.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy_forager.options import Options
from scrapy_forager.pages.forms.model import Query, as_query
from scrapy_forager.pages.forms.results import Results
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.outcomes import Lead, Visit, code_of
from scrapy_forager.scheduler_ext.recording.posting import Posting
from scrapy_forager.scheduler_ext.revisits.validators import NO_VALIDATORS
from scrapy_forager.spiders.forms.identity import Identity, digest
from scrapy_forager.spiders.forms.progress import OVER_BUDGET, FoundForm, OpenQuery, Progress
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import ASKED, ASKED_KEYS, FORM, FORM_RECORD, FORMS, PROGRESS, RESULT
from scrapy_forager.store.records import Entry, State, Trust

_PAST_THE_END = "past-the-end: the result page before it showed nothing further"


class Asked(NamedTuple):
    """What led to a result page."""

    form: str  # its name: a host, a space and a digest
    query: Query


class Findings(NamedTuple):
    """What one page showed: forms, or a form's results."""

    forms: Sequence[tuple[Identity, FoundForm]] = ()
    results: Results | None = None
    onward: Sequence[Lead] = ()


def asked_of(entry: Entry | None) -> Asked | None:
    saved = entry.recall().get(ASKED) if entry and entry.memo and ASKED in entry.memo else None
    return ASKED_KEYS.load(Asked, saved | {"query": as_query(saved["query"])}) if saved else None


def lore_of_marks(name: str, marks: Iterable[int]) -> dict[str, int]:
    """The forms of a host share their records, so that a second way to the same ones soon runs dry."""
    return {f"{FORM_RECORD} {_host(name)} {mark}": mark for mark in marks}


class Keeper:
    def __init__(
        self, store: Store, options: Options, key: Callable[[str], int], refusal: Callable[[str], str | None]
    ) -> None:
        self._store = store
        self._options = options
        self._key = key
        self._refusal = refusal

    def keep(self, posting: Posting, visited: Sequence[tuple[Entry, Visit]]) -> None:
        forms: dict[str, tuple[Progress, Entry]] = {}
        for entry, visit in visited:
            findings = visit.findings if isinstance(visit.findings, Findings) else Findings()
            for identity, found in findings.forms:
                self._register(posting, identity, found, entry)
            if not (asked := asked_of(entry)) or entry.waiting:
                continue
            if asked_of(visit.entry) != asked:  # it became a query while it was being fetched as a link
                entry.remember(NO_VALIDATORS)
                posting.requeue(entry)
                continue
            name, query = asked
            if name not in forms:
                forms[name] = self._progress(posting, name), entry
            progress = forms[name][0]
            if not (progress.queries or query):
                if entry.state is State.BLOCKED:
                    progress.status = entry.reason
                    continue
                self._await(posting, progress, progress.begin(()), entry)
                posting.receipt.stats["forms/queries"] += 1
            self._read(posting, asked, progress, entry, visit, findings)
        for name, (progress, entry) in forms.items():
            if progress.queries:
                self._go_on(posting, name, progress, entry)
            posting.batch.lore[f"{PROGRESS} {name}"] = progress.saved()

    def stalled(self) -> list[Lead]:
        """Leads that take up the forms that a smaller budget stopped, or a run without forms left behind."""
        leads = []
        for name, saved in list(self._store.all_lore(PROGRESS)):
            keys = [key for sent in saved["open_queries"] for key in sent["awaited"]]
            awaited = self._store.entries(keys).values()
            has_room = saved["status"] == OVER_BUDGET and saved["pages"] < self._options.forms_budget
            if has_room or (awaited and not any(entry.waiting for entry in awaited)):
                url = FoundForm.restore(*self._store.lore([f"{FORM} {name}"]).values()).form.url()
                bare = self._store.entries([self._key(url)]).values()
                leads += [self._lead(url, name, (), entry.via, entry.depth) for entry in bare]
        return leads

    def _register(self, posting: Posting, identity: Identity, found: FoundForm, page: Entry) -> None:
        register = self._lore(posting, f"{FORMS} {identity.host}") or {}
        if identity.own in register:
            return
        if not identity.has_room_in(register):
            posting.receipt.stats["forms/excluded/too-many-forms"] += 1
            return
        name = f"{identity.host} {digest(found)}"
        if exclusion := found.form.exclusion:
            posting.receipt.stats[f"forms/excluded/{code_of(exclusion)}"] += 1
        elif posting.add(self._lead(found.form.url(), name, (), page.key, page.depth + 1)).waiting:
            posting.receipt.stats["forms/explored"] += 1
        else:
            return  # a run with a greater DEPTH_LIMIT meets it anew
        listed = {identity.own: {"name": name, "family": identity.family}}
        posting.batch.lore[f"{FORMS} {identity.host}"] = register | listed
        posting.batch.lore[f"{FORM} {name}"] = found.saved()

    def _progress(self, posting: Posting, name: str) -> Progress:
        found = FoundForm.restore(self._lore(posting, f"{FORM} {name}"))
        words = self._options.sites.rule_for(_host(name)).form_words
        words = words or self._options.sites.rule_for(host_of(found.page)).form_words
        return Progress(found, words, self._lore(posting, f"{PROGRESS} {name}"))

    def _read(
        self,
        posting: Posting,
        asked: Asked,
        progress: Progress,
        entry: Entry,
        visit: Visit,
        findings: Findings,
    ) -> None:
        new = self._count_new(posting, asked.form, progress, findings.results) if findings.results else 0
        sent, turn = progress.awaiting(entry.key), new > 0
        if sent:
            sent.awaited.remove(entry.key)
            sent.read.append(entry.key)
            if findings.results:
                turn = sent.add(findings.results.records, new)
            elif visit.successor:
                self._follow_redirect(posting, progress, sent, asked, posting.entries[visit.successor.key])
            elif entry.state is not State.DEAD and len(sent.read) == 1:  # 404 is one way to say "nothing"
                sent.failed = True
        for lead in findings.onward:
            known = posting.entries.get(lead.key)
            if asked_of(known):
                continue
            if not turn or progress.pages >= self._options.forms_budget:
                posting.add(lead._replace(refusal=OVER_BUDGET if turn else _PAST_THE_END))
                continue
            page = posting.add(lead._replace(sure=True, again=True, memo=_memo(asked), depth=entry.depth))
            if page.waiting:
                self._await(posting, progress, sent, page)

    def _count_new(self, posting: Posting, name: str, progress: Progress, results: Results) -> int:
        """A record is new if no result page has shown it, and no other page links to it."""
        marks = lore_of_marks(name, results.shown)
        known = self._store.lore(marks)
        unseen = {
            lore: mark for lore, mark in marks.items() if lore not in known and lore not in posting.batch.lore
        }
        posting.batch.lore.update(dict.fromkeys(unseen, 1))
        fresh = set(unseen.values())
        records = [record for record in results.records if record.mark in fresh]
        if any(field.is_box for field in progress.form.inputs):
            progress.planner.words.read(record.text for record in records)
        new = sum(record.url is None or self._key(record.url) in posting.introduced for record in records)
        progress.records += new
        posting.receipt.stats["forms/records"] += new
        return new

    def _follow_redirect(
        self, posting: Posting, progress: Progress, sent: OpenQuery, asked: Asked, target: Entry
    ) -> None:
        """A query may be sent on to a tidier address, to its only record, or to a notice."""
        is_result = (
            len({urlsplit(url).path.removesuffix("/") for url in (progress.form.action, target.url)}) == 1
        )
        if (taken := asked_of(target)) or not (target.waiting or (is_result and target.history)):
            sent.failed = is_result
            sent.same_as = taken.query if taken and taken.form == asked.form else None
            return
        target.remember(_memo(asked) | {RESULT: is_result or None})
        target.trust = Trust.SURE
        posting.requeue(target)
        sent.awaited.append(target.key)

    def _go_on(self, posting: Posting, name: str, progress: Progress, last: Entry) -> None:
        awaited = {key for sent in progress.open_queries for key in sent.awaited}
        posting.entries.update(self._store.entries(awaited - posting.entries.keys()))
        for entry in map(posting.entries.__getitem__, awaited):
            if not entry.waiting:  # a run without forms has fetched it
                entry.remember(NO_VALIDATORS)
                posting.requeue(entry)
        bare = self._key(progress.form.url())
        while queries := progress.next_round(self._options.forms_budget):
            leads = [self._lead(progress.form.url(query), name, query, bare, last.depth) for query in queries]
            posting.entries.update(self._store.entries({lead.key for lead in leads} - posting.entries.keys()))
            for query, lead in zip(queries, leads, strict=True):
                sent, known = progress.begin(query), posting.entries.get(lead.key)
                posting.receipt.stats["forms/queries"] += 1
                # Another form, or a redirect, may have led to the same address.
                if not asked_of(known) and (entry := posting.add(lead)).waiting and not lead.refusal:
                    self._await(posting, progress, sent, entry)
                else:
                    sent.failed, progress.pages = True, progress.pages + 1

    def _await(self, posting: Posting, progress: Progress, sent: OpenQuery | None, entry: Entry) -> None:
        progress.pages += 1
        posting.receipt.stats["forms/pages"] += 1
        if sent:
            sent.awaited.append(entry.key)

    def _lead(self, url: str, name: str, query: Query, via: int | None, depth: int) -> Lead:
        lead = Lead(self._key(url), url, host_of(url), depth, via, self._refusal(url))
        return lead._replace(again=True, sure=True, memo=_memo(Asked(name, query)))

    def _lore(self, posting: Posting, name: str) -> Any:
        return posting.batch.lore.get(name) or self._store.lore([name]).get(name)


def _memo(asked: Asked) -> dict[str, Any]:
    return {ASKED: ASKED_KEYS.save(asked), RESULT: True} | NO_VALIDATORS


def _host(name: str) -> str:
    return name.partition(" ")[0]
