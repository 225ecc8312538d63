"""From bytes to a decision, with no crawl, clock or store."""

import json
import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

from scrapy_forager.crawling.decide import Rules, decide
from scrapy_forager.crawling.parse import parse
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Fetch, Intervals, Verdict
from scrapy_forager.pages.media import HTML
from scrapy_forager.pages.outline import Outliner
from scrapy_forager.pages.parsed import ParsedPage, ParseJob, Version
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.forms.finder import FormFinder
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.policies.scope.spec import CrawlSpec

URL = "http://a.test/page"
TEXT = "The river rose by a metre overnight, and the lower meadows are closed until it falls."
FETCHED = Verdict(State.STORED, Reason(Code.FETCHED), due=100)
SITEMAP = b"<urlset><url><loc>http://a.test/x</loc></url><url><loc>http://b.test/</loc></url></urlset>"


def rules(*, guesses=True, **spec):
    links = LinkFilter(CrawlSpec(seeds={"http://a.test/": "site"}, limits=[0, 2083], **spec), url_key)
    return Rules(
        links, Outliner(url_key), FormFinder(links.refusal), lambda *_: guesses, lambda _: Intervals(1, 99)
    )


def page(body=f"<p>{TEXT} <a href=/x>More</a>", **job):
    html = f"<title>Floods</title>{body}".encode()
    return parse(ParseJob(URL, html, HTML, to_store=True, known_forms=(), **job))


def record(state=State.QUEUED, **metadata):
    history = None if state is State.QUEUED else json.dumps([[1, state, "fetched"]])
    return UrlRecord(
        URL, "a.test", 1, key=url_key(URL), state=state, history=history, metadata=json.dumps(metadata)
    )


def refused(state, code, **values):
    return Fetch(5, Verdict(state, Reason(code)), **values)


NEW, STORED, NOTHING = record(), record(State.STORED), ParsedPage(URL)
OK = Fetch(5, FETCHED, 200)
NOT_MODIFIED = Fetch(5, replace(FETCHED, reason=Reason(Code.UNCHANGED)), 304)
NOINDEX, NOFOLLOW = (replace(OK, directives={name}) for name in ("noindex", "nofollow"))
SAME = page(previous=Version("Floods", f"{TEXT} More"), stored={"markdown": page().markdown})
EDITED = page(previous=Version("Floods", "All meadows are open."))
COUNTED = page(
    f"<p>{TEXT} <a href=/x>More</a><p>9 views", previous=Version("Floods", f"{TEXT} More\n3 views")
)
SHUT = {"body": f"<p>{TEXT} <a href=/x>More</a><p>Shut", "previous": Version("Floods", f"{TEXT} More\nOpen")}
STAYED, MOVED_ON = (
    page(**SHUT, first_fetch=Version("Floods", f"{TEXT} More\n{w}")) for w in ("Shut", "Busy")
)
LISTING = parse(ParseJob(URL, SITEMAP, listing_limit=10_000))
FEED = record(State.SKIPPED, listed="feed: URLs listed: 1", hint_level=1)
MOVED = replace(record(State.REDIRECT, unreported=9), reason=Reason(Code.PERMANENT))
TARGET = "http://a.test/x"

# The record, the fetch and the page; then the state, the code, the item's change and the links followed.
CASES = {
    "a new page": (NEW, OK, page(), "stored fetched new 1"),
    "the same text": (STORED, OK, SAME, "stored unchanged None 1"),
    "another text": (STORED, OK, EDITED, "stored fetched changed 1"),
    "a view counter": (STORED, OK, COUNTED, "stored unchanged None 1"),
    "a short edit, without a second fetch": (STORED, OK, page(**SHUT), "stored fetched changed 1"),
    "one that stays at a second fetch": (STORED, OK, STAYED, "stored fetched changed 1"),
    "one that differs again": (STORED, OK, MOVED_ON, "stored unchanged None 1"),
    "a 304": (STORED, NOT_MODIFIED, NOTHING, "stored unchanged None 0"),
    "a 304 with noindex": (
        STORED,
        replace(NOT_MODIFIED, directives={"noindex"}),
        NOTHING,
        "skipped noindex gone 0",
    ),
    "noindex is followed": (NEW, NOINDEX, page(), "skipped noindex None 1"),
    "noindex ends a stored page": (STORED, NOINDEX, SAME, "skipped noindex gone 1"),
    "nofollow is kept": (NEW, NOFOLLOW, page(), "stored fetched new 0"),
    "an empty page": (NEW, OK, page(""), "skipped thin None 0"),
    "emptiness ends no stored page": (STORED, OK, page(""), "skipped thin None 0"),
    "another kind of file": (NEW, OK, NOTHING, "skipped not-html None 0"),
    "a page turns into a file": (STORED, OK, NOTHING, "skipped not-html gone 0"),
    "a page past a limit": (NEW, OK, page("<div>" * 20_000), "skipped too-deeply-nested None 0"),
    "a dead link": (NEW, refused(State.DEAD, Code.http(404)), NOTHING, "dead http-404 None 0"),
    "a page dies": (STORED, refused(State.DEAD, Code.http(404)), NOTHING, "dead http-404 gone 0"),
    "a failure ends nothing": (STORED, refused(State.FAILED, Code.TIMEOUT), NOTHING, "failed timeout None 0"),
    "a withheld page is followed": (NEW, refused(State.DEAD, Code.SOFT_404), page(), "dead soft-404 None 1"),
    "so is a dead end": (
        NEW,
        refused(State.DEAD, Code.SOFT_404, leads_to=TARGET),
        NOTHING,
        "dead soft-404 None 1",
    ),
    "a move is reported": (
        MOVED,
        refused(State.REDIRECT, Code.PERMANENT),
        NOTHING,
        "redirect permanent gone 0",
    ),
    "a sitemap, less what is out of scope": (NEW, OK, LISTING, "skipped sitemap None 1"),
    "a feed's 304": (FEED, NOT_MODIFIED, NOTHING, "skipped feed None 0"),
    "a page in a feed's place": (FEED, OK, page(), "skipped bad-sitemap-or-feed None 0"),
}


def summary(decision):
    followed = sum(not outlink.refusal for outlink in decision.outlinks)
    change = decision.item and decision.item["change"]
    return f"{decision.verdict.state} {decision.verdict.reason.code} {change} {followed}"


@pytest.mark.parametrize(("known", "fetch", "parsed", "expected"), CASES.values(), ids=CASES)
def test_decision(known, fetch, parsed, expected):
    before = replace(known)
    assert summary(decide(known, fetch, parsed, rules())) == expected
    assert known == before


LINKED = page(f"<p>{TEXT} <a rel=nofollow href=/x>More</a>")
KEEPING, DEAF = rules(keep=["/posts/"]), rules()._replace(obeys_robots_meta=lambda _: False)
# As above, under the owner's controls, and then the reason in the item.
CONTROLLED = {
    "keep matches": (rules(keep=["/page$"]), NEW, OK, page(), "stored fetched new 1 None"),
    "keep follows the rest": (KEEPING, NEW, OK, page(), "skipped not-kept None 1 None"),
    "keep comes before a guess": (KEEPING, NEW, OK, page(""), "skipped not-kept None 0 None"),
    "keep ends a stored page": (KEEPING, STORED, OK, SAME, "skipped not-kept gone 1 not-kept"),
    "even at a 304": (KEEPING, STORED, NOT_MODIFIED, NOTHING, "skipped not-kept gone 0 not-kept"),
    "keep spares a sitemap": (KEEPING, NEW, OK, LISTING, "skipped sitemap None 1 None"),
    "noindex is the reason": (rules(), STORED, NOINDEX, SAME, "skipped noindex gone 1 noindex"),
    "so is a status": (rules(), *CASES["a page dies"][:3], "dead http-404 gone 0 http-404"),
    "and a move": (rules(), *CASES["a move is reported"][:3], "redirect permanent gone 0 permanent"),
    "rel=nofollow": (rules(), NEW, OK, LINKED, "stored fetched new 0 None"),
    "rel=nofollow, not obeyed": (DEAF, NEW, OK, LINKED, "stored fetched new 1 None"),
    "nofollow, not obeyed": (DEAF, NEW, NOFOLLOW, page(), "stored fetched new 1 None"),
    "noindex, not obeyed": (DEAF, NEW, NOINDEX, page(), "stored fetched new 1 None"),
}


@pytest.mark.parametrize("case", CONTROLLED.values(), ids=CONTROLLED)
def test_decision_under_controls(case):
    controls, *given, expected = case
    decision = decide(*given, controls)
    assert f"{summary(decision)} {decision.item and decision.item['reason']}" == expected


def test_a_guess_that_is_off_is_only_counted():
    decision = decide(NEW, OK, page(""), rules(guesses=False))
    assert (summary(decision), decision.stats) == ("stored fetched new 0", ["noticed/thin"])


def test_a_topic_passes_through_new_pages_and_keeps_stored_ones():
    focused = rules(topic="volcanoes", topic_hops=2)
    assert summary(decide(NEW, OK, page(), focused)) == "skipped off-topic None 1"
    assert summary(decide(STORED, OK, EDITED, focused)) == "stored fetched changed 1"


def test_only_unknown_links_of_an_unchanged_page_are_news():
    assert decide(STORED, OK, SAME, rules()).news == [url_key(TARGET)]
    assert decide(STORED, replace(OK, known_links=[url_key(TARGET)]), SAME, rules()).news == []


def test_only_a_page_that_differs_is_rewritten_and_it_has_not_changed():
    assert decide(STORED, OK, SAME, rules()).rewritten is None
    decision = decide(STORED, replace(OK, reported={"change": "new"}), COUNTED, rules())
    fields = decision.rewritten.fields
    assert (fields["text"], fields["change"], decision.changed) == (COUNTED.text, "new", False)


def test_a_form_is_reported_once():
    searchable, shared = page(f"<p>{TEXT}</p><form action=/search><input name=q type=search></form>"), rules()
    assert [len(decide(NEW, OK, searchable, shared).findings.forms) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("parsed", [page("<form><input type=password></form>"), page(""), EDITED, LISTING])
def test_a_parsed_page_is_frozen_and_crosses_to_another_process(parsed):
    assert pickle.loads(pickle.dumps(parsed)) == parsed
    with pytest.raises(FrozenInstanceError):
        parsed.text = ""
