from html import escape

import pytest
from markupsafe import Markup

from scrapy_forager.collection.page import Page
from scrapy_forager.commands.report.addresses import as_typed, readable, without_logins
from scrapy_forager.commands.report.outcomes import STATES, WORDS
from scrapy_forager.commands.report.screens.changes import excerpt
from scrapy_forager.commands.report.stored_text import parts_in, pieces_of
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State
from scrapy_forager.pages.parsed import Version
from scrapy_forager.policies.changes.diffs import unified_diff
from scrapy_forager.policies.lifecycle import Fault
from support.sites import prose

ADDRESSES = {
    "a host in its own script": ("http://xn--e1afmkfd.xn--p1ai:81/", "http://пример.рф:81/"),
    "a bare host": ("xn--bcher-kva.example", "bücher.example"),
    "a path and a query": ("http://a/%E9%9B%AA?q=%c3%a9", "http://a/雪?q=é"),
    "mixed alphabets": ("http://xn--pple-43d.com/", None),
    "a label that is no punycode": ("http://xn--0.com/", None),
    "ASCII escapes": ("http://a/a%2Fb%20c%25", None),
    "a direction mark": ("http://a/%E2%80%AE%C3%A9", "http://a/%E2%80%AEé"),
    "a letter that is drawn as nothing": ("http://a/%E3%85%A4", None),
    "a sign like a slash": ("http://a/b%E2%88%95c", None),
    "bytes that are not UTF-8": ("http://a/%EA%EE%F0", None),
}
LOGINS = {
    "in an error": ("No answer from redis://:p@ss@db:1/0 now", "No answer from redis://db:1/0 now"),
    "as a parameter": ("redis://db/0?db=1&password=secret", "redis://db/0?db=1&password=..."),
    "a path is none": ("https://a.org/@ada", None),
    "nor is a later parameter": ("http://a/?from=http://b.org&mail=c@d.org", None),
}
MARKDOWN = {
    "structure": ("# T\n\n3. *a*", '<h3 dir="auto">T</h3><ol start="3" dir="auto"><li><em>a</em></li></ol>'),
    "links and images leave words": ("[a](http://x/) ![b](http://x/i)", '<p dir="auto">a b</p>'),
    "HTML is text": ("<img src=x>", '<p dir="auto">&lt;img src=x&gt;</p>'),
    "code keeps its lines": ('```"><b\na\n <b>\n```', "<pre>a\n &lt;b&gt;\n</pre>"),
}


def test_every_reason_and_state_has_words():
    assert {*Code, *Fault} - {Code.NONE} <= set(WORDS)
    assert set(State) == set(STATES)


@pytest.mark.parametrize(("url", "shown"), ADDRESSES.values(), ids=ADDRESSES)
def test_an_address(url, shown):
    assert readable(url) == (shown or url)


@pytest.mark.parametrize(("text", "shown"), LOGINS.values(), ids=LOGINS)
def test_a_login(text, shown):
    assert without_logins(text) == (shown or text)


def test_what_was_typed_comes_back_less_its_passwords():
    assert as_typed("http://a.org/wiki/Help:Me  7 high") == "http://a.org/wiki/Help:Me  7 high"
    assert "secret" not in as_typed("ada:secret@a.org http://ada:a/secret@a.org ada:secret")


@pytest.mark.parametrize(("markdown", "html"), MARKDOWN.values(), ids=MARKDOWN)
def test_markdown(markdown, html):
    pieces = pieces_of(Page(url="http://a/", markdown=markdown), 1)
    assert "".join(piece if isinstance(piece, Markup) else escape(piece) for piece in pieces) == html


def test_the_parts_of_a_long_page_hold_each_word_once():
    text = f"{prose('a', 9000)}\n{prose('b', 9000)}"
    page = Page(url="http://a/", text=text, markdown=text)
    pieces = [piece for part in range(parts_in(page)) for piece in pieces_of(page, part + 1)]
    assert parts_in(page) > 2
    assert " ".join(piece for piece in pieces if not isinstance(piece, Markup)).split() == text.split()


def test_one_number_in_a_huge_paragraph_stands_out():
    around = prose("a", 50_000)
    lines, is_cut = excerpt(unified_diff(*(Version("T", f"{around} {n} {around}") for n in ("1.50", "1.75"))))
    assert [[text for text, marked in line.parts if marked] for line in lines] == [["1.50"], ["1.75"]]
    assert not is_cut
