import pytest

from scrapy_forager.pages.document import MAX_BASE_LENGTH, Page
from scrapy_forager.pages.javascript.triage import MAX_SOURCE
from scrapy_forager.pages.limits import MAX_LINKS, MAX_NESTING, MAX_TAGS
from scrapy_forager.pages.redirects import page_redirect

URL = "http://site.test/"
DEEP = MAX_NESTING + 1
CASES = {
    "nesting at the limit": (lambda: "<div>" * MAX_NESTING + "<p>a", None),
    "nesting past it": (lambda: "<DIV>" * DEEP, "too-deeply-nested"),
    "nesting that is closed again": (lambda: "<div>" * DEEP + "</div>" * DEEP, "too-deeply-nested"),
    "stray end tags close nothing": (lambda: "</div>" * DEEP + "<div>" * DEEP, "too-deeply-nested"),
    "end tags that may be left out": (lambda: "<table>" + "<tr><td>a<br><img src=a>" * DEEP, None),
    "tags that close themselves": (lambda: "<svg>" + "<path d='M0 0'/>" * DEEP, None),
    "links at the limit": (lambda: "<a href=a>a</a>" * MAX_LINKS, None),
    "links past it": (lambda: "<a href=a>a</a>" * (MAX_LINKS + 1), "too-many-links"),
    "tags past the limit": (lambda: "<p>" * (MAX_TAGS + 1), "too-many-tags"),
    "tags that the parser would copy": (lambda: "<b><i><u><s>" * 4 + "<p>a" * 60_000, "too-many-tags"),
}


@pytest.mark.parametrize(("make", "code"), CASES.values(), ids=CASES)
def test_excess(make, code):
    reason = Page(make(), URL).excess
    assert (reason and reason.partition(": ")[0]) == code


@pytest.mark.parametrize(("length", "is_read"), [(MAX_SOURCE, True), (MAX_SOURCE + 1, False)])
def test_a_long_script_is_not_read_and_its_page_is_kept(length, is_read):
    page = Page(f"<script>{'location.replace(`/b`)':{length}}</script>", URL)
    assert page.excess is None
    assert bool(page_redirect(URL, None, page)) == is_read


def test_no_reader_parses_a_page_past_a_limit():
    page = Page("<meta http-equiv=refresh content=0;/b><a href=/c>Words</a>" + "<div>" * DEEP, URL)
    assert (page_redirect(URL, None, page), page.links, page.text) == (None, {}, "")


def test_a_long_base_is_ignored():
    assert list(Page(f"<base href=/{'a' * MAX_BASE_LENGTH}/><a href=b>", URL).links) == [f"{URL}b"]


def test_every_link_in_many_noscripts_is_found():
    page = Page("<body>" + "".join(f"<noscript><a href={n}>a</a></noscript>" for n in range(300)), URL)
    assert list(page.links) == [f"{URL}{n}" for n in range(300)]
