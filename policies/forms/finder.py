"""The `forager` spider's part: it reads forms and result pages, and leaves the findings on the visit."""

from scrapy_forager.model.recent import Recent
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Visit, code_of
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.paging import turns_on
from scrapy_forager.pages.forms.reader import read_forms
from scrapy_forager.pages.forms.results import frame_of, read_results
from scrapy_forager.policies.forms.identity import Identity
from scrapy_forager.policies.forms.progress import FoundForm
from scrapy_forager.policies.forms.querying import Asked, Findings, FormQuerier, asked_of, names_of_marks
from scrapy_forager.policies.forms.words import first_words
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store.format import FORM, HELD_FORMS

_NOTHING_NEW = "no-new-records: it answers a form, and shows nothing that other result pages do not"
_VARIANT = "form-variant: it asks a form in another way, and the form's own plan covers that"
_FORMS_REMEMBERED = 10_000


class FormFinder:
    def __init__(self, context: CrawlContext, link_filter: LinkFilter) -> None:
        self._context = context
        self._writer = writer = context.writer
        self._link_filter = link_filter
        self._querier = FormQuerier(writer.store, context.options, context.page_key, self._refusal)
        self._met: Recent[Identity] = Recent(_FORMS_REMEMBERED)
        writer.after_lapse.append(self._met.clear)
        writer.committer.steps.append(self._querier.keep)

    async def begin(self) -> None:
        for outlink in await self._writer.call(self._querier.stalled):
            self._writer.add_outlink(outlink)

    async def read(self, visit: Visit, record: UrlRecord, page: Page, *, nofollow: bool) -> str | None:
        """Call it once the page's links are leads. Gives the reason, if any, not to store the page."""
        if asked := asked_of(record):
            has_news = await self._writer.call(self._read_results, visit, page, asked)
            return None if has_news or not visit.is_result or record.state is State.STORED else _NOTHING_NEW
        if not nofollow:
            self._find_forms(visit, record, page)
        return None

    def _refusal(self, url: str) -> str | None:
        return self._link_filter.rules.refusal(url)

    def _find_forms(self, visit: Visit, record: UrlRecord, page: Page) -> None:
        new, held = [], []
        for form in read_forms(page):
            identity = Identity.of(form)
            refusal = None if form.exclusion else self._refusal(form.url())
            held.append(
                {"action": form.action, "identity": identity.own, "exclusion": form.exclusion or refusal}
            )
            if identity in self._met:
                continue
            self._met.add(identity)
            if refusal:
                self._context.count(f"forms/excluded/{code_of(refusal)}")
            elif form.exclusion:
                new.append((identity, FoundForm(form._replace(inputs=[]), record.url, [], [])))
            else:
                hints = [box.attr("placeholder") or "" for box in page.select("input[placeholder]")]
                words = first_words(
                    " ".join([page.title, page.text, *hints]), " ".join(page.body.layout.lines)
                )
                new.append((identity, FoundForm(form, record.url, frame_of(page), words)))
        if held or f'"{HELD_FORMS}":' in (record.metadata or ""):
            visit.metadata[HELD_FORMS] = held or None
        visit.findings = Findings(new)

    def _read_results(self, visit: Visit, page: Page, asked: Asked) -> bool:
        """It runs on the store's thread. True if the page shows anything for the first time."""
        store, (name, query) = self._writer.store, asked
        found = FoundForm.restore(store.site_state([f"{FORM} {name}"])[f"{FORM} {name}"])
        onward, variants = map(set, turns_on(page, found.form))
        results = read_results(page, found.form.echoes(query), set(found.frame), onward | variants)
        page.keep_in_text(record.text for record in results.records if record.url is None)
        marks = names_of_marks(name, results.shown)
        unseen = results.shown - {marks[known] for known in store.site_state(marks)}
        records = {record.url for record in results.records if record.mark in unseen}
        further = [outlink for outlink in visit.outlinks if outlink.url in onward and not outlink.refusal]
        visit.outlinks = [
            outlink._replace(refusal=outlink.refusal or _VARIANT)
            if outlink.url in variants
            else outlink._replace(sure=outlink.sure or outlink.url in records)
            for outlink in visit.outlinks
            if outlink not in further
        ]
        visit.findings = Findings(results=results, onward=further)
        return bool(unseen)
