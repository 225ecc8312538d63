"""What comes of one of the `forager` spider's fetches. It reads values, and neither waits nor writes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from scrapy_forager.crawling.items import bulky_fields, gone_item, item_of, widened
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import NO_LINKS, State, UrlRecord
from scrapy_forager.model.visits import NOTICED, SECOND_FETCH, Decision, Fetch, Intervals, Outlink, Verdict
from scrapy_forager.options import Guess
from scrapy_forager.pages.outline import Outliner
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.changes.rewriting import rewrite
from scrapy_forager.policies.duplicates.comparison import Comparison
from scrapy_forager.policies.forms.finder import FormFinder, decide_results
from scrapy_forager.policies.lifecycle import ends_page
from scrapy_forager.policies.ordering.focus import PASSED_THROUGH
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.policies.scope.listings import decide_listing, feeds_of
from scrapy_forager.store import format as stored

_UNCHANGED = Reason(Code.UNCHANGED)
_NOT_HTML = Reason(Code.NOT_HTML, "it is another kind of file")
_NOINDEX = Reason(Code.NOINDEX, "the page asks not to be kept")
_NOT_KEPT = Reason(Code.NOT_KEPT, "it does not match `keep`")
_NOTHING_NEW = Reason(
    Code.NO_NEW_RECORDS, "it answers a form, and shows nothing that other result pages do not"
)


class Rules(NamedTuple):
    links: LinkFilter
    outliner: Outliner
    forms: FormFinder | None
    acts_on: Callable[[Guess, str], bool]  # for a host
    revisit_bounds: Callable[[str], Intervals]
    comparison: Comparison | None = None  # the duplicate filter's, if that is on
    obeys_robots_meta: Callable[[str], bool] = lambda host: True
    fields: tuple[str, ...] = ()  # the bulky ones that items have


def decide(record: UrlRecord, fetch: Fetch, page: ParsedPage, rules: Rules) -> Decision:
    if not rules.obeys_robots_meta(record.host):
        fetch, page = replace(fetch, directives=()), replace(page, links=dict.fromkeys(page.links, True))
    if fetch.verdict.state is not State.STORED:
        decision = _no_page(record, fetch, page, rules)
    elif listing := decide_listing(record, fetch, page, rules.links, rules.revisit_bounds(record.host)):
        decision = listing
    elif fetch.status == 304:
        decision = Decision(verdict=fetch.verdict, changed=False)
        decision = decision.skipped(bar) if (bar := _bar(record, fetch, None, rules)) else decision
    elif page.problem or not page.is_page:
        decision = Decision(verdict=fetch.verdict, page_links=NO_LINKS).skipped(page.problem or _NOT_HTML)
    else:
        decision = _page(record, fetch, page, rules)
    if record.state is State.STORED and decision.verdict and ends_page(decision.verdict):
        decision = replace(decision, item=gone_item(record, fetch, decision.verdict, rules.fields))
    return replace(decision, metadata={**_of_the_answer(record, fetch, page, rules), **decision.metadata})


def _of_the_answer(record: UrlRecord, fetch: Fetch, page: ParsedPage, rules: Rules) -> dict[str, Any]:
    if fetch.verdict.state is not State.STORED:
        return {}
    if fetch.status == 304:
        return {stored.NOT_MODIFIED: (record.lookup(stored.NOT_MODIFIED) or 0) + 1}
    # What scripts build may change while the source does not.
    is_built = page.source is not None or page.was_rendered or page.is_shell
    metadata = {**fetch.validators, **(NO_VALIDATORS if is_built else {}), stored.LISTED: None}
    held = [name for name in stored.ON_REQUEST if name in rules.fields]
    if held != (record.lookup(stored.HELD_FIELDS) or []):
        metadata[stored.HELD_FIELDS] = held or None
    return metadata


def _no_page(record: UrlRecord, fetch: Fetch, page: ParsedPage, rules: Rules) -> Decision:
    """An answer that is withheld may still lead to pages."""
    verdict = fetch.verdict
    if due := record.lookup(stored.UNREPORTED):  # this turn was only to report that it has moved away
        moved = Verdict(State.REDIRECT, record.reason, record.target, due=due, hop=record.lookup(stored.HOP))
        return Decision(
            verdict=moved,
            item=gone_item(record, fetch, moved, rules.fields),
            metadata={stored.UNREPORTED: None},
        )
    if verdict.state is State.DUPLICATE and (plainer := record.lookup(stored.DISPLACED)):
        verdict = replace(verdict, target=plainer[0], similarity=plainer[2])
        return Decision(verdict=verdict, metadata={stored.DISPLACED: None})
    if verdict.reason.code is Code.SUBMITTED:
        return Decision(verdict=verdict, metadata={stored.SUBMITTED_DEAD: None})
    if url := fetch.leads_to:
        key, refusal = rules.links.page_key(url), rules.links.rules.refusal(url, linked=False)
        target = Outlink(key, url, host_of(url), record.depth or 1, record.key, refusal)
        return Decision(verdict=verdict, outlinks=[target])
    if page.is_page:
        outlinks, links, _ = rules.links.follow(record, page, nofollow="nofollow" in fetch.directives)
        own = rules.links.keyed(page) if verdict.state is State.SKIPPED else None  # and not an error page's
        return Decision(verdict=verdict, outlinks=outlinks, links=links, page_links=own)
    return Decision(verdict=verdict)


def _page(record: UrlRecord, fetch: Fetch, page: ParsedPage, rules: Rules) -> Decision:
    is_result, is_stored = record.lookup(stored.RESULT), record.state is State.STORED
    reading, stats = None if is_result else page.reading, []
    if reading and reading.fault and not rules.acts_on(Guess(reading.fault.code), record.host):
        stats, reading = [f"{NOTICED}{reading.fault.code}"], reading._replace(fault=None)
    fault = reading.fault if reading else None
    nofollow = "nofollow" in fetch.directives or bool(fault and fault.code is Code.CHEATING)
    outlinks, links, is_on_topic = rules.links.follow(record, page, nofollow=nofollow)
    decision = Decision(
        verdict=fetch.verdict,
        outlinks=outlinks,
        links=links,
        page_links=rules.links.keyed(page),
        news=_news(record, fetch, page, links, rules),
        feeds=() if nofollow else feeds_of(record, page, rules.links),
        reading=reading,
        metadata={stored.QUALITY: reading.quality} if reading else {},
        stats=stats + [SECOND_FETCH] * fetch.is_twice,
    )
    if page.results:
        decision = decide_results(decision, page, fetch.unseen_records)
        fault = _NOTHING_NEW if is_result and not (fetch.unseen_records or is_stored) else fault
    elif rules.forms and not nofollow:
        decision = rules.forms.find(decision, record, page)
    if bar := _bar(record, fetch, fault, rules):
        return decision.skipped(bar)
    if not (is_on_topic or is_stored):  # a topic takes out no stored page
        return decision.skipped(PASSED_THROUGH)
    return _kept(decision, record, fetch, page, rules, nofollow=nofollow)


def _bar(record: UrlRecord, fetch: Fetch, fault: Reason | None, rules: Rules) -> Reason | None:
    """Why a page is not to be kept, if it is not. The owner's word comes first."""
    if not rules.links.rules.keeps(record.url):
        return _NOT_KEPT
    return fault or (_NOINDEX if "noindex" in fetch.directives else None)


def _kept(
    decision: Decision, record: UrlRecord, fetch: Fetch, page: ParsedPage, rules: Rules, *, nofollow: bool
) -> Decision:
    is_stored = record.state is State.STORED
    if not page.changed:
        decision = replace(decision, verdict=replace(fetch.verdict, reason=_UNCHANGED), changed=False)
    if page.is_as_stored:
        return decision
    item = item_of(record, fetch, "changed" if is_stored else "new", page)
    fields = {**item, stored.OUTLINE: rules.outliner.outline(page, record.key, nofollow=nofollow)}
    fields |= {name: value for name, value in bulky_fields(page, stored.BULKY).items() if value is not None}
    if page.is_adult:
        fields[stored.ADULT] = True
    if fetch.extra:
        fields[stored.EXTRA] = fetch.extra
    if page.cut and page.cut.marks:
        fields[stored.CUT] = page.cut.marks
    if page.source is not None:
        fields[stored.SOURCE] = page.source
    if noise := [stored.EDIT_KEYS.save(edit) for edit in page.edits if edit.evidence]:
        fields[stored.PASSED_OVER] = noise
    if not page.changed:
        return rewrite(decision, record, fetch, page, fields, rules.comparison)
    if page.diff is not None:
        fields[stored.DIFF] = page.diff
    item = widened(item, bulky_fields(page, rules.fields) | dict(fetch.extra))
    return replace(decision, item=item, fields=fields, bands=page.bands, changed=is_stored or None)


def _news(record: UrlRecord, fetch: Fetch, page: ParsedPage, links: list[int], rules: Rules) -> list[int]:
    """A page that is unchanged, or a listing that is not kept, may still lead to new pages."""
    if not record.history or (record.state is State.STORED and page.changed):
        return []
    return list(set(links).difference(fetch.known_links, map(rules.links.page_key, page.incidental_links)))
