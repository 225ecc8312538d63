import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.headers import canonical_in, location_in, retry_after

URL = "http://site.test/dir/a"
B = "http://site.test/b"

LOCATIONS = {
    "brackets stay": (b"?f[0]=a", URL, f"{URL}?f[0]=a"),
    "an empty segment stays": (b"rel2", "http://site.test/x//y/rel", "http://site.test/x//y/rel2"),
    "backslashes": (b"..\\b", URL, B),
    "raw UTF-8": ("/bé".encode(), URL, f"{B}%C3%A9"),
    "raw Latin-1": (b"/b\xe9", URL, f"{B}%E9"),
    "the fragment is inherited": (b"/b", f"{URL}#top", f"{B}#top"),
    "unless it has its own": (b"/b#end", f"{URL}#top", f"{B}#end"),
    "not a web address": (b"file:///b", URL, None),
}


@pytest.mark.parametrize(("value", "url", "expected"), LOCATIONS.values(), ids=LOCATIONS)
def test_location_in(value, url, expected):
    assert location_in(value, url) == expected


LINKS = {
    "no header": ([], None),
    "absolute": ([f'<{B}>; rel="canonical"'], B),
    "relative, bare and in capitals": (["<../b#top> ; REL = Canonical"], B),
    "one of several relations": (['</b>; rel="alternate canonical"'], B),
    "a later link": (["</a.css>; rel=preload; as=style, </b>; rel=canonical"], B),
    "a later header": (["</c>; rel=next", "</b>; rel=canonical"], B),
    "separators in the address": (["</b,c;d>; rel=canonical"], f"{B},c;d"),
    "separators in a title": ([r'</b>; title="x\", </c>; rel=next"; rel=canonical'], B),
    "a relation in a title": (['</b>; title="; rel=canonical"; rel=next'], None),
    "the first rel counts": (["</b>; rel=next; rel=canonical"], None),
    "a longer relation": (["</b>; rel=canonical-ish"], None),
    "about another resource": (['</b>; rel=canonical; anchor="/c"'], None),
    "not a web address": (["<file:///b>; rel=canonical"], None),
    "credentials": (["<http://me:pw@site.test/b>; rel=canonical"], B),
    "no brackets": (["/b; rel=canonical"], None),
}


@pytest.mark.parametrize(("headers", "expected"), LINKS.values(), ids=LINKS)
def test_canonical_in(headers, expected):
    assert canonical_in(headers, URL) == expected


NOW = 784111777  # Sun, 06 Nov 1994 08:49:37 GMT
LATER = "Sun, 06 Nov 1994 08:50:37 GMT"

WAITS = {
    "seconds": (" 120 ", None, 120),
    "zero": ("0", None, 0),
    "a fraction": ("1.5", None, 1.5),
    "a date": (LATER, None, 60),
    "an RFC 850 date": ("Sunday, 06-Nov-94 08:50:37 GMT", None, 60),
    "an asctime date is in UTC": ("Sun Nov  6 08:50:37 1994", None, 60),
    "a date in the past": ("Sat, 05 Nov 1994 08:50:37 GMT", None, 0),
    "by the server's clock": (LATER, "Sun, 06 Nov 1994 08:50:32 GMT", 5),
    "a malformed Date header": (LATER, "today", 60),
    "negative": ("-5", None, None),
    "nan": ("nan", None, None),
    "beyond a float": ("9" * 400, None, None),
    "an impossible date": ("Sun, 31 Nov 1994 08:50:37 GMT", None, None),
    "empty": ("", None, None),
}


@pytest.mark.parametrize(("value", "date", "expected"), WAITS.values(), ids=WAITS)
def test_retry_after(value, date, expected):
    assert retry_after(value, now=NOW, date=date) == expected


@given(st.lists(st.sampled_from(LATER.split()) | st.text(max_size=4)).map(" ".join))
def test_wait_is_never_negative(value):
    assert (retry_after(value, now=NOW) or 0) >= 0
