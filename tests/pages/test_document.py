from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.links import MAX_ANCHOR_LENGTH
from scrapy_forager.pages.quality import assess
from scrapy_forager.pages.urls import resolve

SITE = "http://site.test"
URL = f"{SITE}/dir/page?x=1"
PARTS = (
    "base_url", "title", "text", "language", "metadata", "links", "anchors", "canonical", "refreshes",
    "scripts", "load_handlers",
)  # fmt: skip


def rows(cases):
    return pytest.mark.parametrize(("html", "expected"), cases.values(), ids=cases)


LINKS = {
    "in document order": ("<a href=b></a><a href=/a></a>", {"/dir/b": True, "/a": True}),
    "fragments are one address": ("<a href=a#1></a><a href=a#2></a>", {"/dir/a": True}),
    "a bare fragment is the page": ("<a href=#top></a>", {"/dir/page?x=1": True}),
    "a bare query keeps the file name": ("<a href=?x=2></a>", {"/dir/page?x=2": True}),
    "nofollow": ("<a href=/a rel='ugc NoFollow'></a>", {"/a": False}),
    "a later plain link lifts nofollow": ("<a href=/a rel=nofollow></a><a href=../a></a>", {"/a": True}),
    "a later nofollow changes nothing": ("<a href=/a></a><a href=/a rel=nofollow></a>", {"/a": True}),
    "areas and iframes": ("<area href=/a><iframe src=/b></iframe>", {"/a": True, "/b": True}),
    "frames": ("<frameset><frame src=/a></frameset>", {"/a": True}),
    "next but not a style sheet": ("<link rel=next href=/a><link rel=stylesheet href=/b>", {"/a": True}),
    "navigation and noscript": ("<nav><a href=/a></a></nav><noscript><a href=/b>", {"/a": True, "/b": True}),
    "not templates": ("<template><a href=/{{a}}></a></template>", {}),
    "not other schemes": ("<a href=mailto:a@b></a><a href=javascript:go()></a><a name=a></a>", {}),
    "a malformed link costs no other": ("<a href='http://['></a><a href=/a></a>", {"/a": True}),
    "the first base counts": ("<base href=/b/><base href=/c/><a href=a></a>", {"/b/a": True}),
    "a malformed base is ignored": ("<base href='http://['><a href=a></a>", {"/dir/a": True}),
}


@rows(LINKS)
def test_links(html, expected):
    assert list(Page(html, URL).links.items()) == [(SITE + path, follow) for path, follow in expected.items()]


ENCODINGS = {
    "a query is sent in the encoding of the page": ("cp1251", "/%D1%8F?%FF"),
    "UTF-8": ("utf-8", "/%D1%8F?%D1%8F"),
    "an unknown encoding": ("no-such", "/%D1%8F?%D1%8F"),
}


@pytest.mark.parametrize(("encoding", "path"), ENCODINGS.values(), ids=ENCODINGS)
def test_link_encoding(encoding, path):
    assert list(Page("<a href=/я?я>", URL, encoding).links) == [SITE + path]


@given(st.lists(st.sampled_from(["http:", "https:", *"/\\.?#a :@%\t"])).map("".join))
def test_cached_links_are_those_of_each_page(href):
    for url in (f"{SITE}/dir/a?q=/x/", f"{SITE}/dir/b", f"{SITE}/dir/..", SITE):
        address = resolve(href, url)
        assert list(Page(f"<a href='{href}'>", url).links) == ([address] if address else [])


ANCHORS = {
    "spaces are folded": ("<a href=/a> one\n <b>two</b></a>", "one two"),
    "each wording once": ("<a href=/a>one</a><a href=/a#b>two</a><a href=/a>one</a>", "one two"),
    "an image speaks by its alt": ("<a href=/a><img alt=logo></a>", "logo"),
    "not its markup": ("<a href=/a><noscript><img alt=a></noscript><p>one<p>two</a>", "one two"),
    "so does an area": ("<area href=/a alt=north>", "north"),
    "no words": ("<a href=/a></a>", None),
    "bounded": (f"<a href=/a>{'x' * 1000}</a>", "x" * MAX_ANCHOR_LENGTH),
}


@rows(ANCHORS)
def test_anchors(html, expected):
    assert Page(html, URL).anchors.get(f"{SITE}/a") == expected


TITLES = {
    "folded": ("<title> A\n&amp;&nbsp; B </title>", "A & B"),
    "not an icon's": ("<svg><title>Icon</title></svg>", ""),
    "no lone surrogates": ("<title>A\ud800</title>", "A"),
}


@rows(TITLES)
def test_title(html, expected):
    assert Page(html, URL).title == expected


LANGUAGES = {
    "the root's comes first": ("<html lang=zh-CN><meta http-equiv=content-language content=en>", "zh-CN"),
    "the first of a list": ("<meta http-equiv=Content-Language content='de, en'>", "de"),
    "a locale": ("<meta property=og:locale content=pt_BR>", "pt-BR"),
    "not a placeholder": ("<html lang='{{ lang }}'>", None),
    "never guessed": ("<p>This is plainly English.", None),
}


@rows(LANGUAGES)
def test_language(html, expected):
    assert Page(html, URL).language == expected


CANONICALS = {
    "resolved": ("<link rel=Canonical href=../a#b>", f"{SITE}/a"),
    "two that agree": (f"<link rel=canonical href=/a><link rel=canonical href={SITE}/a>", f"{SITE}/a"),
    "two that disagree": ("<link rel=canonical href=/a><link rel=canonical href=/b>", None),
    "not in the body": ("<p><link rel=canonical href=/a>", None),
    "after a byte-order mark": ("\ufeff<head><link rel=canonical href=/a>", f"{SITE}/a"),
    "after a tracking pixel": ("<head><noscript><img></noscript><link rel=canonical href=/a>", f"{SITE}/a"),
    "empty": ("<link rel=canonical href=''>", None),
}


@rows(CANONICALS)
def test_canonical(html, expected):
    assert Page(html, URL).canonical == expected


REFRESH = "<meta http-equiv=Refresh content=0>"
REFRESHES = {
    "in order": (f"{REFRESH}<p><meta http-equiv=refresh content=5>", ["0", "5"]),
    "not in noscript": (f"<noscript>{REFRESH}</noscript>", []),
    "nor after text in the head's noscript": (f"<head><noscript><p>No scripts</p>{REFRESH}</noscript>", []),
    "not in a template": (f"<template>{REFRESH}</template>", []),
    "not in a comment": (f"<!-- {REFRESH} -->", []),
}


@rows(REFRESHES)
def test_refreshes(html, expected):
    assert Page(html, URL).refreshes == expected


SCRIPTS = {
    "in order": ("<script>a</script><p><script type=module>b</script>", ["a", "b"]),
    "old spellings": (
        "<script language=JavaScript1.2>a</script><script type=Text/JScript>b</script>",
        ["a", "b"],
    ),
    "not data": ("<script type=application/json>a</script><script type=text/template>b</script>", []),
    "not another language": ("<script language=VBScript>a</script>", []),
    "not with a source": ("<script src=a.js>a</script>", []),
    "not nomodule": ("<script nomodule>a</script>", []),
    "not inert": ("<noscript><script>a</script></noscript><template><script>b</script></template>", []),
}


@rows(SCRIPTS)
def test_scripts(html, expected):
    assert Page(html, URL).scripts == expected


HANDLERS = {
    "body": ("<body onload='a(&quot;b&quot;)'>", ['a("b")']),
    "frameset": ("<frameset onload=a()>", ["a()"]),
    "no other event or element": ("<body onclick=a()><p onload=b()>", []),
}


@rows(HANDLERS)
def test_load_handlers(html, expected):
    assert Page(html, URL).load_handlers == expected


def test_robots_directives_are_listed_by_robot():
    html = (
        "<meta name=ROBOTS content=noindex><meta name=other content=none><meta name=forager content=nofollow>"
    )
    assert Page(html, URL).robots == {"robots": ["noindex"], "other": ["none"], "forager": ["nofollow"]}


def test_order_of_access_does_not_matter():
    html = "<nav><a href=/a>Home</a></nav><script>a</script><h1>A <b>b</b><svg></svg></h1><p>2020-01-02</p>"
    readings = []
    for order in permutations(("text", "links", "anchors", "scripts", "metadata")):
        page = Page(html, URL)
        readings.append({part: getattr(page, part) for part in order})
    assert all(reading == readings[0] for reading in readings)
    assert all(readings[0].values())


TAGS = (
    "a", "article", "aside", "b", "base", "body", "br", "button", "div", "footer", "frameset", "h1", "h2",
    "head", "li", "link", "main", "math", "meta", "nav", "noscript", "p", "plaintext", "pre", "script",
    "section", "select", "svg", "table", "td", "template", "time", "title", "xmp",
)  # fmt: skip
ATTRIBUTES = ("href", "class", "id", "role", "hidden", "rel=canonical href", "name=date content", "datetime")
WORDS = st.text(st.characters(), max_size=8) | st.sampled_from(
    ["\0", "\ud800", "\n", "\xa0", "?я", "sidebar", "comments", "section", "$5", "A long line of text. " * 20]
)
MARKUP = st.lists(
    WORDS
    | st.builds("<{}>".format, st.sampled_from(TAGS))
    | st.builds("</{}>".format, st.sampled_from(TAGS))
    | st.builds("<{} {}='{}'>".format, st.sampled_from(TAGS), st.sampled_from(ATTRIBUTES), WORDS),
    min_size=10,
    max_size=60,
).map("".join)


@given(MARKUP, st.just(URL) | WORDS, st.sampled_from(["utf-8", "gbk", "no-such"]))
def test_any_markup_gives_storable_answers(html, url, encoding):
    page = Page(html, url, encoding)
    parts = {part: getattr(page, part) for part in PARTS}
    assert b"\0" not in "".join([parts["title"], parts["text"], *parts["anchors"].values()]).encode()
    assert parts["anchors"].keys() <= parts["links"].keys()
    assert all(line.strip() and b"\0" not in line.encode() for line in page.prose)
    assert 0 <= assess(page).score <= 1


PROSE = {
    "links are left out": ("<p>See <a href=/a>this page</a> first", ["See first"]),
    "a line of links is dropped": ("<p><a href=/a>one</a> <a href=/b>two</a><p>three", ["three"]),
    "the frame is left out": (
        "<nav>Menu</nav><h1>Ferry</h1><p>It runs twice a day.",
        ["Ferry", "It runs twice a day."],
    ),
    "a named anchor is no link": ("<a name=top>Ferry</a>", ["Ferry"]),
    "noscript is read as for the text": ("<body><noscript>See <a href=/a>this</a></noscript>", ["See"]),
    "a frameset has none": ("<frameset><frame src=/a></frameset>", []),
}


@pytest.mark.parametrize(("html", "expected"), PROSE.values(), ids=PROSE)
def test_prose(html, expected):
    assert Page(html, URL).prose == expected


@pytest.mark.parametrize("tag", ["<b<i>", '<font"red">', "<a=b>", "<b<c "])
def test_a_block_inside_a_misspelt_tag_is_read(tag):
    page = Page(f"<div>One {tag}<u><p>Two</p><p><a href=/a>Three</a> and four", URL)
    assert page.text == "One\nTwo\nThree and four"
    assert (len(page.select("p")), len(page.links)) == (2, 1)


def test_reading_the_text_leaves_the_tree_as_it_was():
    html = """<nav class=menu><a href=/a><div>Menu</div></a><select><option>a</select><svg></svg></nav>
        <table><tr><td>One<script>go()</script></table><pre>a<br>b<pre><div>c</div></pre></pre>"""
    page = Page(html, URL)
    before = page.select("html")[0].html
    assert page.text == "One\na\nb\nc"
    assert (page.select("html")[0].html, page.scripts) == (before, ["go()"])
