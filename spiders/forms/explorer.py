"""The `forager` spider's part: it reads forms and result pages, and leaves the findings on the visit."""

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.paging import turns_on
from scrapy_forager.pages.forms.reader import read_forms
from scrapy_forager.pages.forms.results import frame_of, read_results
from scrapy_forager.scheduler_ext.outcomes import Visit, code_of
from scrapy_forager.scheduler_ext.recent import Recent
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.spiders.forms.identity import Identity
from scrapy_forager.spiders.forms.keeper import Asked, Findings, Keeper, asked_of, lore_of_marks
from scrapy_forager.spiders.forms.progress import FoundForm
from scrapy_forager.spiders.forms.words import first_words
from scrapy_forager.spiders.links import Follower
from scrapy_forager.store.format import FORM, HELD_FORMS
from scrapy_forager.store.records import Entry, State

_NOTHING_NEW = "no-new-records: it answers a form, and shows nothing that other result pages do not"
_VARIANT = "form-variant: it asks a form in another way, and the form's own plan covers that"
_FORMS_REMEMBERED = 10_000


class Explorer:
    def __init__(self, session: Session, follower: Follower) -> None:
        self._session = session
        self._journal = journal = session.journal
        self._follower = follower
        self._keeper = Keeper(journal.store, session.options, session.page_key, self._refusal)
        self._met: Recent[Identity] = Recent(_FORMS_REMEMBERED)
        journal.after_lapse.append(self._met.clear)
        journal.ledger.steps.append(self._keeper.keep)

    async def begin(self) -> None:
        for lead in await self._journal.call(self._keeper.stalled):
            self._journal.add_lead(lead)

    async def read(self, visit: Visit, entry: Entry, page: Page, *, nofollow: bool) -> str | None:
        """Call it once the page's links are leads. Gives the reason, if any, not to store the page."""
        if asked := asked_of(entry):
            has_news = await self._journal.call(self._read_results, visit, page, asked)
            return None if has_news or not visit.is_result or entry.state is State.STORED else _NOTHING_NEW
        if not nofollow:
            self._find_forms(visit, entry, page)
        return None

    def _refusal(self, url: str) -> str | None:
        return self._follower.rules.refusal(url)

    def _find_forms(self, visit: Visit, entry: Entry, page: Page) -> None:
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
                self._session.count(f"forms/excluded/{code_of(refusal)}")
            elif form.exclusion:
                new.append((identity, FoundForm(form._replace(inputs=[]), entry.url, [], [])))
            else:
                hints = [box.attr("placeholder") or "" for box in page.select("input[placeholder]")]
                words = first_words(
                    " ".join([page.title, page.text, *hints]), " ".join(page.body.layout.lines)
                )
                new.append((identity, FoundForm(form, entry.url, frame_of(page), words)))
        if held or f'"{HELD_FORMS}":' in (entry.memo or ""):
            visit.memo[HELD_FORMS] = held or None
        visit.findings = Findings(new)

    def _read_results(self, visit: Visit, page: Page, asked: Asked) -> bool:
        """It runs on the store's thread. True if the page shows anything for the first time."""
        store, (name, query) = self._journal.store, asked
        found = FoundForm.restore(store.lore([f"{FORM} {name}"])[f"{FORM} {name}"])
        onward, variants = map(set, turns_on(page, found.form))
        results = read_results(page, found.form.echoes(query), set(found.frame), onward | variants)
        page.keep_in_text(record.text for record in results.records if record.url is None)
        marks = lore_of_marks(name, results.shown)
        unseen = results.shown - {marks[known] for known in store.lore(marks)}
        records = {record.url for record in results.records if record.mark in unseen}
        further = [lead for lead in visit.leads if lead.url in onward and not lead.refusal]
        visit.leads = [
            lead._replace(refusal=lead.refusal or _VARIANT)
            if lead.url in variants
            else lead._replace(sure=lead.sure or lead.url in records)
            for lead in visit.leads
            if lead not in further
        ]
        visit.findings = Findings(results=results, onward=further)
        return bool(unseen)
