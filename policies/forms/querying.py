"""Keeps each form's state in the same commit as the visits that change it. It runs on the store's thread.

Nothing is cached. The worker that meets a form only writes what never changes, and queues the bare query.
The state is written when result pages come in, and so by the worker that holds the action's host.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, Trust, UrlRecord
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.model.visits import Outlink, Visit
from scrapy_forager.options import Options
from scrapy_forager.pages.forms.model import Query, as_query
from scrapy_forager.pages.forms.results import Results
from scrapy_forager.pages.parsed import FormQuery
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.forms.identity import Identity, digest
from scrapy_forager.policies.forms.progress import OVER_BUDGET, FoundForm, OpenQuery, Progress
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import ASKED, ASKED_KEYS, FORM, FORM_RECORD, FORMS, PROGRESS, RESULT

_PAST_THE_END = Reason(Code.PAST_THE_END, "the result page before it showed nothing further")


class Asked(NamedTuple):
    """What led to a result page."""

    form: str  # its name: a host, a space and a digest
    query: Query


class Findings(NamedTuple):
    """What one page showed: forms, or a form's results."""

    forms: Sequence[tuple[Identity, FoundForm]] = ()
    results: Results | None = None
    onward: Sequence[Outlink] = ()


def asked_of(record: UrlRecord | None) -> Asked | None:
    saved = record and record.lookup(ASKED)
    return ASKED_KEYS.load(Asked, saved | {"query": as_query(saved["query"])}) if saved else None


def _names_of_marks(name: str, marks: Iterable[int]) -> dict[str, int]:
    """The forms of a host share their records, so that a second way to the same ones soon runs dry."""
    return {f"{FORM_RECORD} {_host(name)} {mark}": mark for mark in marks}


class FormQuerier:
    def __init__(
        self,
        store: Store,
        options: Options,
        key: Callable[[str], int],
        refusal: Callable[[str], Reason | None],
    ) -> None:
        self._store = store
        self._options = options
        self._key = key
        self._refusal = refusal

    def keep(self, transaction: Transaction, visited: Visited) -> None:
        forms: dict[str, tuple[Progress, UrlRecord]] = {}
        for record, visit in visited:
            findings = visit.findings if isinstance(visit.findings, Findings) else Findings()
            for identity, found in findings.forms:
                self._register(transaction, identity, found, record)
            if not (asked := asked_of(record)) or record.waiting:
                continue
            if asked_of(visit.record) != asked:  # it became a query while it was being fetched as a link
                record.update_metadata(NO_VALIDATORS)
                transaction.requeue(record)
                continue
            name, query = asked
            if name not in forms:
                forms[name] = self._progress(transaction, name), record
            progress = forms[name][0]
            if not (progress.queries or query):
                if record.state is State.BLOCKED:
                    progress.status = record.reason
                    continue
                self._await(transaction, progress, progress.begin(()), record)
                transaction.result.stats["forms/queries"] += 1
            self._read(transaction, asked, progress, record, visit, findings)
        for name, (progress, record) in forms.items():
            if progress.queries:
                self._send_next(transaction, name, progress, record)
            transaction.batch.site_state[f"{PROGRESS} {name}"] = progress.saved()

    def query_of(self, record: UrlRecord) -> FormQuery | None:
        if not (asked := asked_of(record)):
            return None
        found = FoundForm.restore(*self._store.site_state([f"{FORM} {asked.form}"]).values())
        return FormQuery(found.form, found.form.echoes(asked.query), found.frame)

    def unseen(self, record: UrlRecord, results: Results) -> set[int]:
        """The marks of what a result page is the first to show."""
        marks = _names_of_marks(record.lookup(ASKED)["form"], results.shown)
        return results.shown - {marks[known] for known in self._store.site_state(marks)}

    def stalled(self) -> list[Outlink]:
        """Outlinks that resume the forms that a smaller budget stopped, or a run without forms left."""
        outlinks = []
        for name, saved in list(self._store.all_site_state(PROGRESS)):
            keys = [key for sent in saved["open_queries"] for key in sent["awaited"]]
            awaited = self._store.records(keys).values()
            has_room = saved["status"] == OVER_BUDGET and saved["pages"] < self._options.forms_budget
            if has_room or (awaited and not any(record.waiting for record in awaited)):
                url = FoundForm.restore(*self._store.site_state([f"{FORM} {name}"]).values()).form.url()
                bare = self._store.records([self._key(url)]).values()
                outlinks += [self._outlink(url, name, (), record.via, record.depth) for record in bare]
        return outlinks

    def _register(
        self, transaction: Transaction, identity: Identity, found: FoundForm, page: UrlRecord
    ) -> None:
        register = self._site_state(transaction, f"{FORMS} {identity.host}") or {}
        if identity.own in register:
            return
        if not identity.has_room_in(register):
            transaction.result.stats["forms/excluded/too-many-forms"] += 1
            return
        name = f"{identity.host} {digest(found)}"
        if exclusion := found.form.exclusion:
            transaction.result.stats[f"forms/excluded/{exclusion.code}"] += 1
        elif transaction.add(self._outlink(found.form.url(), name, (), page.key, page.depth + 1)).waiting:
            transaction.result.stats["forms/explored"] += 1
        else:
            return  # a run with a greater DEPTH_LIMIT meets it anew
        listed = {identity.own: {"name": name, "family": identity.family}}
        transaction.batch.site_state[f"{FORMS} {identity.host}"] = register | listed
        transaction.batch.site_state[f"{FORM} {name}"] = found.saved()

    def _progress(self, transaction: Transaction, name: str) -> Progress:
        found = FoundForm.restore(self._site_state(transaction, f"{FORM} {name}"))
        words = self._options.sites.rule_for(_host(name)).form_words
        words = words or self._options.sites.rule_for(host_of(found.page)).form_words
        return Progress(found, words, self._site_state(transaction, f"{PROGRESS} {name}"))

    def _read(
        self,
        transaction: Transaction,
        asked: Asked,
        progress: Progress,
        record: UrlRecord,
        visit: Visit,
        findings: Findings,
    ) -> None:
        new = self._count_new(transaction, asked.form, progress, findings.results) if findings.results else 0
        sent, turn = progress.awaiting(record.key), new > 0
        if sent:
            sent.awaited.remove(record.key)
            sent.read.append(record.key)
            if findings.results:
                turn = sent.add(findings.results.records, new)
            elif visit.successor:
                self._follow_redirect(
                    transaction, progress, sent, asked, transaction.records[visit.successor.key]
                )
            elif record.state is not State.DEAD and len(sent.read) == 1:  # 404 is one way to say "nothing"
                sent.failed = True
        for outlink in findings.onward:
            known = transaction.records.get(outlink.key)
            if asked_of(known):
                continue
            if not turn or progress.pages >= self._options.forms_budget:
                transaction.add(outlink._replace(refusal=OVER_BUDGET if turn else _PAST_THE_END))
                continue
            page = transaction.add(
                outlink._replace(sure=True, again=True, metadata=_metadata(asked), depth=record.depth)
            )
            if page.waiting:
                self._await(transaction, progress, sent, page)

    def _count_new(self, transaction: Transaction, name: str, progress: Progress, results: Results) -> int:
        """A record is new if no result page has shown it, and no other page links to it."""
        marks = _names_of_marks(name, results.shown)
        known = self._store.site_state(marks)
        unseen = {
            n: mark for n, mark in marks.items() if n not in known and n not in transaction.batch.site_state
        }
        transaction.batch.site_state.update(dict.fromkeys(unseen, 1))
        fresh = set(unseen.values())
        records = [record for record in results.records if record.mark in fresh]
        if any(field.is_box for field in progress.form.inputs):
            progress.planner.words.read(record.text for record in records)
        new = sum(record.url is None or self._key(record.url) in transaction.introduced for record in records)
        progress.records += new
        transaction.result.stats["forms/records"] += new
        return new

    def _follow_redirect(
        self, transaction: Transaction, progress: Progress, sent: OpenQuery, asked: Asked, target: UrlRecord
    ) -> None:
        """A query may be sent on to a tidier address, to its only record, or to a notice."""
        is_result = (
            len({urlsplit(url).path.removesuffix("/") for url in (progress.form.action, target.url)}) == 1
        )
        if (taken := asked_of(target)) or not (target.waiting or (is_result and target.history)):
            sent.failed = is_result
            sent.same_as = taken.query if taken and taken.form == asked.form else None
            return
        target.update_metadata(_metadata(asked) | {RESULT: is_result or None})
        target.trust = Trust.SURE
        transaction.requeue(target)
        sent.awaited.append(target.key)

    def _send_next(self, transaction: Transaction, name: str, progress: Progress, last: UrlRecord) -> None:
        awaited = {key for sent in progress.open_queries for key in sent.awaited}
        transaction.records.update(self._store.records(awaited - transaction.records.keys()))
        for record in map(transaction.records.__getitem__, awaited):
            if record.reason.code is Code.FORGOTTEN:
                while sent := progress.awaiting(record.key):
                    sent.awaited.remove(record.key)
            elif not record.waiting:  # a run without forms has fetched it
                record.update_metadata(NO_VALIDATORS)
                transaction.requeue(record)
        bare = self._key(progress.form.url())
        while queries := progress.next_round(self._options.forms_budget):
            outlinks = [
                self._outlink(progress.form.url(query), name, query, bare, last.depth) for query in queries
            ]
            transaction.records.update(
                self._store.records({outlink.key for outlink in outlinks} - transaction.records.keys())
            )
            for query, outlink in zip(queries, outlinks, strict=True):
                sent, known = progress.begin(query), transaction.records.get(outlink.key)
                transaction.result.stats["forms/queries"] += 1
                # Another form, or a redirect, may have led to the same address.
                if (
                    not asked_of(known)
                    and (record := transaction.add(outlink)).waiting
                    and not outlink.refusal
                ):
                    self._await(transaction, progress, sent, record)
                else:
                    sent.failed, progress.pages = True, progress.pages + 1

    def _await(
        self, transaction: Transaction, progress: Progress, sent: OpenQuery | None, record: UrlRecord
    ) -> None:
        progress.pages += 1
        transaction.result.stats["forms/pages"] += 1
        if sent:
            sent.awaited.append(record.key)

    def _outlink(self, url: str, name: str, query: Query, via: int | None, depth: int) -> Outlink:
        outlink = Outlink(self._key(url), url, host_of(url), depth, via, self._refusal(url))
        return outlink._replace(again=True, sure=True, metadata=_metadata(Asked(name, query)))

    def _site_state(self, transaction: Transaction, name: str) -> Any:
        return transaction.batch.site_state.get(name) or self._store.site_state([name]).get(name)


def _metadata(asked: Asked) -> dict[str, Any]:
    return {ASKED: ASKED_KEYS.save(asked), RESULT: True} | NO_VALIDATORS


def _host(name: str) -> str:
    return name.partition(" ")[0]
