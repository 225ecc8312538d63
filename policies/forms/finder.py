"""What a page's forms, or a form's result page, add to the decision on it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from threading import Lock

from cachetools import LRUCache

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.recent import Recent
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.visits import Decision
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.policies.forms.identity import Identity
from scrapy_forager.policies.forms.progress import FoundForm
from scrapy_forager.policies.forms.querying import Findings
from scrapy_forager.store.format import HELD_FORMS

_VARIANT = Reason(Code.FORM_VARIANT, "it asks a form in another way, and the form's own plan covers that")
_FORMS_REMEMBERED, _FORMS_A_HOST = 10_000, 32


class FormFinder:
    """Most forms stand on many pages, so it reports each only the first time."""

    def __init__(self, refusal: Callable[[str], Reason | None]) -> None:
        self._refusal = refusal
        self._lock = Lock()  # a page with many links is decided on another thread
        self.forget()

    def forget(self) -> None:
        self._met: Recent[Identity] = Recent(_FORMS_REMEMBERED)
        self._met_on: LRUCache[str, tuple[str, ...]] = LRUCache(_FORMS_REMEMBERED)

    def known_on(self, host: str) -> Collection[str]:
        """The forms that need no closer look on a host's pages."""
        with self._lock:
            return self._met_on.get(host, ())

    def _is_new(self, identity: Identity, host: str, *, may_be_sent: bool) -> bool:
        with self._lock:
            if may_be_sent:
                self._met_on[host] = (identity.own, *self._met_on.get(host, ()))[:_FORMS_A_HOST]
            is_new = identity not in self._met
            self._met.add(identity)
            return is_new

    def find(self, decision: Decision, record: UrlRecord, page: ParsedPage) -> Decision:
        if not (page.forms or record.lookup(HELD_FORMS)):
            return decision
        new, held, stats = [], [], list(decision.stats)
        for form in page.forms:
            identity = Identity.of(form)
            refusal = None if form.exclusion else self._refusal(form.url())
            held.append(
                {"action": form.action, "identity": identity.own, "exclusion": form.exclusion or refusal}
            )
            was_known = not form.exclusion and page.form_frame is None
            if was_known or not self._is_new(identity, record.host, may_be_sent=not form.exclusion):
                continue
            if refusal:
                stats.append(f"forms/excluded/{refusal.code}")
            elif form.exclusion:
                new.append((identity, FoundForm(form._replace(inputs=[]), record.url, [], [])))
            else:
                new.append((identity, FoundForm(form, record.url, page.form_frame or [], [*page.form_words])))
        metadata = {**decision.metadata, HELD_FORMS: held or None}
        return replace(decision, findings=Findings(new), metadata=metadata, stats=stats)


def decide_results(decision: Decision, page: ParsedPage, unseen: Collection[int]) -> Decision:
    """The form's plan, and not a link, leads to its further pages. `unseen` marks what is shown anew."""
    assert page.results
    onward, variants = map(set, page.turns or ((), ()))
    records = {record.url for record in page.results.records if record.mark in unseen}
    further = [outlink for outlink in decision.outlinks if outlink.url in onward and not outlink.refusal]
    outlinks = [
        outlink._replace(refusal=outlink.refusal or _VARIANT)
        if outlink.url in variants
        else outlink._replace(sure=outlink.sure or outlink.url in records)
        for outlink in decision.outlinks
        if outlink not in further
    ]
    return replace(decision, outlinks=outlinks, findings=Findings(results=page.results, onward=further))
