import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.patterns import pattern_of, repeats_in


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("/a?utm_source=x&id=1&gclid=2", "/a?id=1"),
        ("/a?fbclid=1&msclkid=2&UTM_Medium=3", "/a"),
        ("/a;JSESSIONID=AB12.node1?x=1", "/a?x=1"),
        ("/a;jsessionid=1/b;v=2", "/a/b;v=2"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/wiki/Mercury_(planet)/?sid=7&ref=main&session_id=4", None),
    ],
)
def test_only_what_tracks_is_dropped(written, plain):
    assert without_tracking(f"http://a.test{written}") == f"http://a.test{plain or written}"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("http://www.a.test/news/2026/some-story-7", "a.test/news/#/*"),
        ("http://x7.a.test/", "*.a.test/"),
        ("http://a.test/list/page-3.html", "a.test/list/page-#.html"),
        ("http://a.test/calendar?y=2031&utm_source=x", "a.test/calendar?y=#"),
        ("http://a.test/shop?size=m&colour=red&page=2", "a.test/shop?page=#&*"),
    ],
)
def test_patterns(url, name):
    assert pattern_of(url).name == name


@pytest.mark.parametrize(
    ("path", "repeats"),
    [
        ("/2011/11/11/11/", (1, 1)),
        ("/ab/cd/ab/cd/ab", (3, 3)),
        ("/?t=1&t=2&t=3", (1, 3)),
        ("/a////b", (4, 4)),
    ],
)
def test_repeats(path, repeats):
    assert repeats_in(f"http://a.test{path}") == repeats


@given(st.text("/?&=;()%a1.é", max_size=30))
def test_any_address_has_a_pattern(path):
    url = f"http://a.test/{path}"
    assert pattern_of(url).site == "a.test"
    assert repeats_in(url).exact <= repeats_in(url).loose
