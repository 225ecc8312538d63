import pytest

from scrapy_forager.pages.document import Page
from scrapy_forager.policies.rendering.additions import additions
from support.sites import prose

URL = "http://site.test/a"
CASES = {
    "nothing": ("", "", 0),
    "a paragraph": ("", f"<p>{prose('more', 40)}</p>", 1),
    "a price": ("<p>Price:</p>", "<p>Price: 19.90</p>", 1),
    "a sentence in Chinese": ("", "<p>这是由脚本加入的一句话。</p>", 1),
    "highlighting": ("<pre>let a = b + c</pre>", "<pre><b>let</b> a <i>=</i> b + c</pre>", 0),
    "a table of contents": ("<h2>First steps</h2>", "<p>First steps</p><h2>First steps</h2>", 0),
    "a sign without words": ("<h2>First steps</h2>", "<h2>First steps ¶</h2><p>&gt;&gt;&gt;</p>", 0),
}


def added(before, after):
    source, rendered = (
        Page(f"<main><h1>A</h1><p>{prose('a')}</p>{end}</main>", URL) for end in (before, after)
    )
    return additions(source, rendered)


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_added_passages(before, after, expected):
    assert len(added(before, after).passages) == expected


def test_a_button_has_one_mark_whatever_stands_beside_it():
    first, second = (
        added(f"<pre>{code}</pre>", f"<pre>Copy {code}</pre>").passages
        for code in ("make all of it", "run the other one")
    )
    assert first == second != []


def test_a_notice_in_the_place_of_the_text_adds_nothing():
    wall = Page("<main><h1>A</h1><p>You have read all your free articles. <a href=/pay>Subscribe</a>", URL)
    assert additions(Page(f"<main><h1>A</h1><p>{prose('a')}</main>", URL), wall) == ([], [])


def test_added_links_are_those_that_may_be_followed():
    after = '<a href="/old">a</a><a href="/new">b</a><a href="/ad" rel=nofollow>c</a>'
    assert added('<a href="/old">a</a>', after).links == ["http://site.test/new"]
