"""A stored version against one fetch, or two."""

import pytest

from scrapy_forager.model.edits import Edit, Evidence
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.lines import Line
from scrapy_forager.pages.parsed import Version
from scrapy_forager.policies.changes.comparison import compare
from support.sites import prose


def article(inset, title="Harbour plan"):
    return Page(
        f"<title>{title}</title><nav><a href=/>Home</a></nav><main><article><h1>Harbour plan</h1>"
        f"<p>{prose('a', 80)}</p><div>{inset}</div><p>{prose('b', 80)}</p></article></main>",
        "https://news.test/plan",
    )


def version(page):
    return Version(page.title, page.text)


def difference(stored, *fetches, passed_over=()):
    *first, last = fetches
    return compare(version(stored), last.title, last.lines, passed_over, *map(version, first))


SAME = {
    "markup": ("It is <b>open</b> now.", "It is <em class=x>open</em>\n now."),
    "paragraphs joined": ("<p>It is open.</p><p>Come in.</p>", "<p>It is open. Come in.</p>"),
    "Chinese paragraphs joined": ("<p>今天开放。</p><p>欢迎。</p>", "<p>今天开放。欢迎。</p>"),
    "views": ("999 views", "1.2K views"),
    "labelled views": ("Views: 12", "Views: 1,300"),
    "a time since": ("59 minutes ago", "an hour ago"),
    "just now": ("Updated just now", "Updated 3 min ago"),
    "both in a line": ("5 minutes ago · 12 views", "2 hours ago · 40 views"),
    "Chinese": ("5分钟前 | 阅读：998", "2小时前 | 阅读：1.2万"),
}
CHANGED = {
    "shares that were sold": ("Director sold 5,000 shares", "Director sold 900,000 shares"),
    "visits that are allowed": ("20 visits a year", "5 visits a year"),
    "downloads that are allowed": ("100 downloads a month", "10 downloads a month"),
    "views that are allowed": ("1,000 views a month", "500 views a month"),
    "views in a row": ("Basic plan | 1,000 views", "Basic plan | 500 views"),
    "a timestamp": ("15 January 2027 17:00:00", "2 March 2027 12:00:00"),
    "a winning time": ("Winning time 02:03:59", "Winning time 02:03:58"),
    "a deadline": ("Deadline: today at 17:00", "Deadline: tomorrow at 17:00"),
    "an update": ("Security update 4.2.1", "Security update 4.3.0"),
    "a promotion": ("Promotion: 10% off", "Promotion: 50% off"),
    "a sponsor": ("Sponsor: Senator Ames", "Sponsor: Senator Brook"),
    "a tick": ("✓", "✗"),
    "a tick in another column": ("Export | ✓ | | –", "Export | | ✓ | –"),
    "a new reply": ("<p>Try a restart.", "<p>Try a restart.<p>That worked."),
    "a lost paragraph": ("<p>It is open.<p>Come in.", "<p>It is open."),
    "a word": ("The plan was approved.", "The plan was rejected."),
    "a space in a word": ("They live a part.", "They live apart."),
    "a decimal point": ("It rose by 1.5 metres.", "It rose by 15 metres."),
    "years ago in a sentence": ("It closed 5 years ago.", "It closed 6 years ago."),
    "cells that swap": ("<p>A<p>1<p>B<p>2", "<p>A<p>2<p>B<p>1"),
    "a block that moves as another goes": ("<p>One<p>Two<p>Three", "<p>Two<p>One"),
    "a word beside a counter": ("By the desk | 12 views", "By the editor | 13 views"),
    "a counter gives way to a notice": ("12 views", "Withdrawn"),
    "a counter in a language that the rule lacks": ("1.204 Aufrufe", "1.310 Aufrufe"),
    "a Chinese character": ("会议通过了方案。", "会议否决了方案。"),
    "a Chinese figure": ("该方案共收到300条评论。", "该方案共收到400条评论。"),
}


@pytest.mark.parametrize(("before", "after"), SAME.values(), ids=SAME)
def test_what_is_no_change_needs_no_second_fetch(before, after):
    assert not difference(article(before), article(after)).changed


@pytest.mark.parametrize(("before", "after"), CHANGED.values(), ids=CHANGED)
def test_an_edit_that_stays_is_a_change(before, after):
    assert difference(article(before), article(after)).changed
    assert difference(article(before), article(after), article(after)).changed


LONG = [prose(n, 60) for n in range(3)]
# As stored, at the first fetch and at the second; then whether that is a change.
THREE_VERSIONS = {
    "a request id": ("Request 8f3a", "Request 11c0", "Request 9e77", False),
    "a tip": ("Drink water.", "Walk to work.", "Sleep well.", False),
    "a counter in any language": ("Luettu 7 kertaa", "Luettu 19 kertaa", "Luettu 20 kertaa", False),
    "two in turn": ("Buy boots", "Fly south", "Buy boots", False),
    "a block that comes and goes": ("", "Fly south", "", False),
    "a block that goes and comes": ("Buy boots", "", "Fly south", False),
    "noise beside a counter": ("<p>a1<p>3 views", "<p>b2<p>9 views", "<p>c3<p>9 views", False),
    "an edit beside noise": ("<p>Open<p>a1", "<p>Shut<p>b2", "<p>Shut<p>c3", True),
    "an edit in a row with noise": ("$10 | a1", "$12 | b2", "$12 | c3", True),
    "a price in a block with noise": ("$10, request a1", "$12, request b2", "$12, request c3", True),
    "a word next to an id": ("Open a1", "Shut b2", "Shut c3", True),
    "a word before a tip": ("Open. Tip: walk", "Shut. Tip: read", "Shut. Tip: sleep well", True),
    "a price beside a clock": ("$10 at 09:15:07", "$12 at 11:40:01", "$12 at 11:40:02", True),
    "a clock with its date": (
        "Made Mon, 28 Dec 2026 9:15:07 AM",
        "Made Sat, 2 Jan 2027 3:40:01 PM",
        "Made Sat, 2 Jan 2027 3:40:02 PM",
        False,
    ),
    "tips that share words": ("Eat, and be well", "Go out, a lot", "Go to bed, a bit", False),
    "a block lost beside noise": ("<p>Open<p>a1", "<p>b2", "<p>c3", True),
    "a block added beside noise": ("<p>a1", "<p>Shut<p>b2", "<p>Shut<p>c3", True),
    "a block added between the fetches": ("<p>a1", "<p>b2", "<p>Shut<p>c3", True),
    "a short edit between the fetches": ("<p>Open<p>a1", "<p>Open<p>b2", "<p>Shut<p>c3", True),
    "a long edit between the fetches": (
        f"<p>{LONG[0]}<p>a1",
        f"<p>{LONG[0]}<p>b2",
        f"<p>{LONG[1]}<p>c3",
        True,
    ),
    "a long block that differs each time": (*LONG, True),
    "very many short ones": (*("".join(f"<p>{v} {n}" for n in range(31)) for v in "abc"), True),
}


@pytest.mark.parametrize(
    ("stored", "first", "second", "expected"), THREE_VERSIONS.values(), ids=THREE_VERSIONS
)
def test_a_second_fetch_decides(stored, first, second, expected):
    assert difference(article(stored), article(first)).changed
    assert difference(article(stored), article(first), article(second)).changed is expected


TITLES = {
    "a word": ("Ferry returns", "Ferry sinks", "Ferry sinks", True),
    "a first title": ("", "Ferry returns", "Ferry returns", True),
    "comments": ("Ferry | 12 comments", "Ferry | 13 comments", "Ferry | 13 comments", True),
    "a counter": ("(1) Ferry forum", "(2) Ferry forum", "(3) Ferry forum", False),
    "a word beside it": ("Ferry returns | 1", "Ferry sinks | 2", "Ferry sinks | 3", True),
}


@pytest.mark.parametrize(("stored", "first", "second", "expected"), TITLES.values(), ids=TITLES)
def test_a_title_is_judged_like_a_line(stored, first, second, expected):
    assert difference(*(article("", title) for title in (stored, first, second))).changed is expected


def test_a_long_edit_is_not_worth_a_second_fetch():
    assert difference(article(f"<p>{LONG[0]}<p>a1"), article(f"<p>{LONG[1]}<p>b2")) == (True, ())


def test_each_edit_has_its_evidence():
    pages = (
        article(f"<p>{n} views<p>Request {n}<p>{word}") for n, word in enumerate(("Open", "Shut", "Shut"))
    )
    assert [(edit.before, edit.after, edit.evidence) for edit in difference(*pages).edits] == [
        ("0 views", "2 views", "counter-or-time"),
        ("Request 0", "Request 2", "second-fetch"),
        ("Open", "Shut", None),
    ]


def test_what_was_passed_over_and_has_stayed_is_judged_anew():
    notice, passed = article("Shut today"), [Edit("Drink water", "Shut today", 1, Evidence.NOISY_PLACE)]
    assert difference(notice, notice, notice, passed_over=passed).changed
    assert not difference(notice, notice, article("Sleep well"), passed_over=passed).changed


def test_an_edit_within_a_noisy_place_is_found_at_the_next_visit():
    stored, passed = (
        article("$12, request b2"),
        [Edit("$10, request a1", "$12, request b2", 1, Evidence.NOISY_PLACE)],
    )
    fetches = article("$12, request c3"), article("$12, request d4")
    assert difference(stored, *fetches, passed_over=passed).changed
    assert not difference(stored, *fetches).changed


def test_a_table_that_was_stored_with_a_cell_on_a_line_has_not_changed():
    rows = [Line("Plan | Price", 1), Line("Basic plan | $10", 1)]
    assert not compare(Version("Plans", "Plan\nPrice\nBasic  plan\n$10"), "Plans", rows).changed
    assert compare(Version("Plans", "Plan\nPrice\nBasic plan\n$12"), "Plans", rows).changed
