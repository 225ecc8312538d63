import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.redirects import Kind, Redirect, may_redirect, page_redirect, parse_refresh
from scrapy_forager.pages.urls import absolute

URL = "http://site.test/dir/a?x=1"
B = "http://site.test/b"
ARTICLE = f"<p>{'The river rose for three days before the town noticed. ' * 20}</p>"
STUB = "<p>This page has moved. Please update your bookmarks.</p>"
TIMER = "<script>setTimeout(() => location = '/b', 2000)</script>"


def meta(content):
    return f'<meta http-equiv="Refresh" content="{html.escape(content)}">'


CASES = {
    "an ordinary page": (None, ARTICLE, None),
    "the header": ("0;url=/b", "", Redirect(B, Kind.REFRESH, 0)),
    "the header of a file that is not HTML": ("2; /b", None, Redirect(B, Kind.REFRESH, 2)),
    "a slow header on a file that is not HTML": ("30; /b", None, None),
    "meta": (None, meta("3; URL='/b'"), Redirect(B, Kind.META, 3)),
    "meta follows the base element": (None, '<base href="/">' + meta("0;b"), Redirect(B, Kind.META, 0)),
    "the header does not": ("0;../b", '<base href="http://other.test/">', Redirect(B, Kind.REFRESH, 0)),
    "a reload is not sent to the base": (None, '<base href="/b">' + meta("5"), None),
    "an ampersand is not decoded twice": ("0;/b?a&amp;c", None, Redirect(f"{B}?a&amp;c", Kind.REFRESH, 0)),
    "a reload": (None, meta("5"), None),
    "a reload by address": (None, meta("0;url=/dir/./a?x=1"), None),
    "another fragment": (None, meta("0;url=#end"), None),
    "another query": (None, meta("0;url=?x=2"), Redirect("http://site.test/dir/a?x=2", Kind.META, 0)),
    "ten seconds on an article": (None, meta("10;/b") + ARTICLE, Redirect(B, Kind.META, 10)),
    "eleven seconds on an article": (None, meta("11;/b") + ARTICLE, None),
    "a slow logout": (None, meta("90;/bye") + ARTICLE, None),
    "a slow logout in Chinese": (
        None,
        meta("90;/bye") + f"<p>{'河水涨了三天，镇上才有人发现。' * 7}</p>",
        None,
    ),
    "a slow stub": (None, meta("99;/b") + STUB, Redirect(B, Kind.META, 99)),
    "too slow even for a stub": (None, meta("100;/b") + STUB, None),
    "in noscript": (None, f"<noscript>{meta('0;/b')}</noscript>{ARTICLE}", None),
    "the sooner of header and meta": ("1;/b", meta("2;/c"), Redirect(B, Kind.REFRESH, 1)),
    "meta replaces a header with the same delay": ("1;/c", meta("1;/b"), Redirect(B, Kind.META, 1)),
    "a timer before a refresh": ("3;/c", TIMER, Redirect(B, Kind.JS, 2)),
    "a reload before a timer": ("1", TIMER, None),
    "a malformed value is passed over": ("soon", meta("x") + meta("1;/b"), Redirect(B, Kind.META, 1)),
    "credentials in a refresh": ("0;http://me:pw@site.test/b", None, Redirect(B, Kind.REFRESH, 0)),
    "credentials in a script": (
        None,
        "<script>location = '//me:pw@site.test/b'</script>",
        Redirect(B, Kind.JS, 0),
    ),
    "a file": ("0;file:///b", None, None),
    "a file, from a script": (None, "<script>location = 'file:///b'</script>", None),
    "a javascript address": (None, meta("0;javascript:go()"), None),
    "a malformed address": ("0;http://[", None, None),
}


@pytest.mark.parametrize(("header", "markup", "expected"), CASES.values(), ids=CASES)
def test_page_redirect(header, markup, expected):
    assert page_redirect(URL, header, None if markup is None else Page(markup, URL)) == expected


def test_refresh_values_of_the_web_platform_tests(shared_data):
    cases = json.loads((shared_data / "refresh.json").read_text())
    assert len(cases) == 69
    for case in cases:
        target = absolute(case["url"] or "", URL)
        expected = Redirect(target, Kind.META, case["delay"]) if case["refresh"] else None
        assert parse_refresh(case["input"], URL, URL, Kind.META) == expected, case
        found = page_redirect(URL, None, Page(meta(case["input"]), URL))
        assert found == (expected if case["url"] else None), case


@given(st.text(st.characters(exclude_categories=())), st.sampled_from([URL, "file:///a", "data:,a"]))
def test_any_refresh_value_gives_a_web_address_or_nothing(value, url):
    redirect = page_redirect(url, f"0;{value}", Page(TIMER, url))
    assert redirect is None or redirect.url == absolute(redirect.url)


BODIES = {
    "prose": (b"<p>Refresh your memory of the location of the open door.</p>", False),
    "a script that reads the address": (b"<script>count(location.href)</script>", False),
    "a link to this window": (b'<a href="/" target="_self">Open</a>', False),
    "meta in capitals": (b"<META HTTP-EQUIV = REFRESH CONTENT=0;/b>", True),
    "meta with a character reference": (b'<meta http-equiv="r&#101;fresh" content=0;/b>', True),
    "a handler with character references": (b'<body onload="location.href&#61;&#39;/b&#39;">', True),
    "a script": (TIMER.encode(), True),
    "an alias that ends its script": (b"<script>l = location</script><script>l.href = '/b'</script>", True),
    "UTF-16 with a BOM": (("中" * 99 + TIMER).encode("utf-16"), True),
    "UTF-16 without a BOM": (meta("0;/b").encode("utf-16-be"), True),
}


@pytest.mark.parametrize(("body", "expected"), BODIES.values(), ids=BODIES)
def test_may_redirect(body, expected):
    assert may_redirect(body) == expected
