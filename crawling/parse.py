"""The one parse of an answer: bytes in, plain values out. The tree never leaves this module."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from w3lib.encoding import html_to_unicode

from scrapy_forager.crawling.items import described
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.visits import Reading
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.forms.paging import turns_on
from scrapy_forager.pages.forms.reader import read_forms
from scrapy_forager.pages.forms.results import frame_of, read_results
from scrapy_forager.pages.media import PDF, XHTML, UnreadableError
from scrapy_forager.pages.parsed import FormQuery, ParsedPage, ParseJob, Version
from scrapy_forager.pages.pdf import read_pdf
from scrapy_forager.pages.quality import assess, thinness
from scrapy_forager.pages.redirects import Kind, Redirect, page_redirect
from scrapy_forager.pages.sitemaps import read_listing
from scrapy_forager.pages.stubs import only_leads_to
from scrapy_forager.pages.traits import traits_of
from scrapy_forager.pages.urls import key_of, url_key, without_credentials
from scrapy_forager.pages.xhtml import as_html
from scrapy_forager.policies.changes.comparison import compare
from scrapy_forager.policies.changes.details import with_edited_details
from scrapy_forager.policies.changes.diffs import unified_diff
from scrapy_forager.policies.changes.news import incidental_links
from scrapy_forager.policies.duplicates.similarity import Content
from scrapy_forager.policies.forms.identity import Identity
from scrapy_forager.policies.forms.words import first_words
from scrapy_forager.policies.junk.novelty import LINES_READ
from scrapy_forager.policies.rendering.switching import as_source
from scrapy_forager.policies.template.cutting import cut_furniture
from scrapy_forager.store.format import ADULT

_LITTLE_TEXT = 1_000
_ADULT = re.compile(r"(?:^|,)\s*(?:adult|mature|restricted|RTA-5042-1996-1400-1577-RTA)\s*(?:,|$)", re.I)
# A pattern that begins with a mark is sought many times faster than one that may begin with a letter.
_TASKS = (re.compile(rb"<(?:script|form|iframe)\b", re.I), re.compile(rb"-(?<=http-)equiv=.?refresh", re.I))

_Fields = dict[str, Any]  # of ParsedPage


def parse(job: ParseJob) -> ParsedPage:
    try:
        listing = job.listing_limit and read_listing(
            job.body, without_credentials(job.url), job.listing_limit
        )
        page = None if listing else _page(job)
    except UnreadableError as error:
        return ParsedPage(job.url, problem=error.reason)
    redirect = page_redirect(job.url, job.refresh_header, page, new_cookie=True)
    if job.navigation and not redirect:
        redirect = Redirect(job.navigation, Kind.JS, 0, is_seen=True)
    if page is None:
        return ParsedPage(job.url, listing=listing or None, redirect=redirect, is_stub=not job.body.strip())
    reading = _reading(page)
    fields = _results(page, job.query) if job.query else {}  # first, since it adds to the text
    if job.known_forms is not None and not job.query:
        fields |= _forms(page, job.known_forms)
    # All that is above judges the answer, and must not depend on what has been learned of its site.
    uncut_text, is_stub = page.text, bool(redirect and only_leads_to(page, redirect.url))
    reconciled = job.previous
    marks: Collection[int] = ()
    if job.template is not None and job.media_type != PDF and not job.query:
        cut, reconciled = cut_furniture(page, job.template, job.previous, wants_sample=job.wants_sample)
        fields["cut"], marks = cut, cut.marks
        if cut.marks and not reading.fault and (fault := thinness(page)):
            reading = reading._replace(quality=0.0, fault=fault)
    is_shell = bool(page.has_scripts and reading.fault and reading.fault.code is Code.THIN)
    if is_shell and not job.rendered:  # that two shells are equal is no sign that their pages are
        reading = reading._replace(digest=url_key(job.url))
    if job.wants_traits:
        fields["traits"] = traits_of(page)
    if job.to_store:
        fields |= _to_store(page, job, reconciled, marks)
    parsed = ParsedPage(
        job.url,
        is_page=True,
        problem=page.excess,
        encoding=page.encoding,
        title=page.title,
        text=page.text,
        uncut_text=uncut_text,
        links=page.links,
        acts=page.acts if job.to_store or job.wants_acts else {},
        canonical=page.canonical,
        robots=page.robots,
        redirect=redirect,
        is_stub=is_stub,
        sets_task=job.refresh_header is not None or any(task.search(job.body) for task in _TASKS),
        has_scripts=page.has_scripts,
        is_shell=is_shell,
        reading=reading,
        **fields,
    )
    if job.to_store:
        parsed = with_edited_details(replace(parsed, markdown=page.into_markdown()), job)
        if parsed.is_as_stored and _is_stale(parsed, job):
            parsed = replace(parsed, is_as_stored=False)
        # A rendered page is stored again whenever its source differs, which is not known here.
        if job.wants_bands and (job.rendered or not parsed.is_as_stored):
            # A copy must find an original that was stored before the template was known.
            parsed = replace(parsed, bands=Content(page.title, uncut_text).bands)
    return parsed if job.rendered else as_source(parsed, job.previous)


def _page(job: ParseJob) -> Page | None:
    if job.media_type is None:
        return None
    if job.media_type == PDF:
        return read_pdf(job.body, job.url)
    _, html = html_to_unicode(f"charset={job.encoding}", job.body)
    html = as_html(html) if job.media_type == XHTML else html
    return Page(html, job.url, job.encoding, job.selectors, rendered=job.rendered)


def _reading(page: Page) -> Reading:
    score, fault = assess(page)
    digest = key_of(f"{page.title}\n{page.text}".encode(errors="surrogatepass"))
    pictures = page.pictures if len(page.text) < _LITTLE_TEXT else []
    return Reading([page.title, *page.prose[:LINES_READ]], digest, score, fault, page.links, pictures)


def _to_store(page: Page, job: ParseJob, reconciled: Version | None, marks: Collection[int]) -> _Fields:
    fields: _Fields = {"language": page.language, "feeds": page.feeds, "page_links": page.page_links}
    fields["is_adult"] = bool(_ADULT.search(",".join([job.rating_header, *page.ratings])))
    fields |= _difference(page, job, reconciled, marks)
    if job.wants_anchors:
        fields["anchors"] = page.anchors
    if "data" in job.fields:
        fields["data"] = page.data
    if "html" in job.fields and job.media_type != PDF:
        fields["html"] = page.html
    fields.update(labels=page.labels, headings=page.headings, keywords=page.keywords)
    fields.update(metadata=page.metadata, page_type=page.page_type)
    return fields


def _is_stale(page: ParsedPage, job: ParseJob) -> bool:
    """Whether the store, which has the page's text, lacks something else of it."""
    if job.previous and job.previous.source is not None and not job.rendered:
        return False  # what a browser gave stays
    return (
        page.markdown != job.stored.get("markdown")
        or any(job.stored.get(name, value) != value for name, value in described(page).items())
        or page.is_adult != (ADULT in job.stored)
        or ("data" in job.fields and page.data != job.stored.get("data"))
        or ("html" in job.fields and job.media_type != PDF and "html" not in job.stored)
    )


def _difference(page: Page, job: ParseJob, before: Version | None, marks: Collection[int]) -> _Fields:
    """`before` is the stored version as it would be under today's template."""
    if not (before and job.previous):
        return {}
    is_same = (before.title, before.text) == (page.title, page.text)
    changed, edits = (
        (False, ())
        if is_same and not (job.passed_over or job.first_fetch)
        else compare(before, page.title, page.lines, job.passed_over, job.first_fetch)
    )
    # A line that is cut without a stored mark would look new on the day that it is no longer cut.
    is_cut_alike = job.previous.text == page.text and set(job.previous.cut) == set(marks)
    is_as_stored = is_same and is_cut_alike and not (changed or edits)
    fields: _Fields = {"changed": changed, "edits": edits, "is_as_stored": is_as_stored}
    counted = {edit.before for edit in edits if not edit.evidence}
    overdue = [edit for edit in job.passed_over if edit.before in counted]
    fields["diff"] = "" if is_as_stored else unified_diff(before, Version(page.title, page.text), overdue)
    if edits or not changed:
        # A seed is where a site announces its new pages, in whatever part of the page.
        fields["incidental_links"] = incidental_links(page, edits, frame_counts=job.is_seed)
    return fields


def _forms(page: Page, known: Collection[str]) -> _Fields:
    forms = read_forms(page)
    if all(form.exclusion or Identity.of(form).own in known for form in forms):
        return {"forms": forms}
    hints = [box.attr("placeholder") or "" for box in page.select("input[placeholder]")]
    words = first_words(" ".join([page.title, page.text, *hints]), " ".join(page.body.layout.lines))
    return {"forms": forms, "form_frame": frame_of(page), "form_words": words}


def _results(page: Page, query: FormQuery) -> _Fields:
    turns = turns_on(page, query.form)
    results = read_results(page, query.echoes, set(query.frame), {*turns.onward, *turns.variants})
    page.keep_in_text(record.text for record in results.records if record.url is None)
    return {"results": results, "turns": turns}
