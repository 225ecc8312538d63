import json
from contextlib import suppress
from random import Random

import pytest
from ada_url import normalize_url
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.urls import (
    Resolver,
    absolute,
    domain_of,
    host_of,
    normalise,
    origin_of,
    resolve,
    url_key,
)

SITE = "http://site.test"


@pytest.fixture(scope="module")
def web_platform_cases(shared_data):
    entries = json.loads((shared_data / "urltestdata.json").read_text(encoding="utf-8"))
    return [entry for entry in entries if isinstance(entry, dict)]


def test_web_addresses_of_the_web_platform_tests(web_platform_cases):
    cases = [case for case in web_platform_cases if case.get("protocol") in ("http:", "https:")]
    assert len(cases) == 247
    assert [absolute(case["input"], case["base"]) for case in cases] == [case["href"] for case in cases]


def test_failures_and_other_schemes_of_the_web_platform_tests(web_platform_cases):
    cases = [case for case in web_platform_cases if case.get("protocol") not in ("http:", "https:")]
    assert sum("failure" in case for case in cases) == 267
    assert [case for case in cases if absolute(case["input"], case["base"])] == []


LINKS = {
    "a fragment": ("/a#b", "utf-8", f"{SITE}/a"),
    "a space before the fragment": ("/a #b", "utf-8", f"{SITE}/a%20"),
    "credentials": ("//me:p@ss@site.test/a", "utf-8", f"{SITE}/a"),
    "an at sign in the path": ("/@me", "utf-8", f"{SITE}/@me"),
    "another address in the query": ("/@?u=http://me@b.test/", "utf-8", f"{SITE}/@?u=http://me@b.test/"),
    "the query in the page's encoding": ("/é?é", "cp1252", f"{SITE}/%C3%A9?%E9"),
    "a line break in such a query": ("/?é\né", "cp1252", f"{SITE}/?%E9%E9"),
    "a character that the encoding lacks": ("/?q=中", "cp1252", f"{SITE}/?q=%26%2320013%3B"),
    "half a character": ("/\ud800", "utf-8", None),
    "mail": ("mailto:me@site.test", "utf-8", None),
    "malformed": ("http://[", "utf-8", None),
}


@pytest.mark.parametrize(("href", "encoding", "expected"), LINKS.values(), ids=LINKS)
def test_resolve(href, encoding, expected):
    assert resolve(href, f"{SITE}/dir/", encoding) == expected


KEYS = {
    "dot segments": ("/a", "/x/../a", True),
    "a needless escape": ("/a", "/%61", True),
    "the case of an escape": ("/é", "/%c3%a9", True),
    "the order of parameters": ("/a?x=1&y=2", "/a?y=2&x=1", True),
    "an empty query": ("/a", "/a?", True),
    "a fragment": ("/a", "/a#b", True),
    "the default port": ("/", ":80", True),
    "the case of a path": ("/a", "/A", False),
    "a final slash": ("/a", "/a/", False),
    "an escaped slash": ("/a/b", "/a%2Fb", False),
    "an escaped ampersand": ("/a?x=1&y", "/a?x=1%26y", False),
    "the order of a repeated parameter": ("/a?x=1&x=2", "/a?x=2&x=1", False),
    "an escape that decoding would complete": ("/%%361", "/a", False),
}


@pytest.mark.parametrize(("one", "other", "same"), KEYS.values(), ids=KEYS)
def test_key(one, other, same):
    assert (url_key(SITE + one) == url_key(SITE + other)) == same


@given(st.lists(st.sampled_from([*"/.?&=#%26aeE é\\@", "%2e", "%25", "%36", "%61"]) | st.text(max_size=1)))
def test_normalise_is_idempotent(pieces):
    once = normalise(f"{SITE}/{''.join(pieces)}")
    assert normalise(once) == once


NAMES = {
    "a public suffix": ("https://WWW.bbc.co.uk/a", "https://www.bbc.co.uk", "www.bbc.co.uk", "bbc.co.uk"),
    "a private suffix": ("https://me.github.io", "https://me.github.io", "me.github.io", "me.github.io"),
    "an unlisted suffix": ("http://u:p@a.b.test:81?c", "http://a.b.test:81", "a.b.test", "b.test"),
    "IPv4": ("http://192.0.2.1/", "http://192.0.2.1", "192.0.2.1", "192.0.2.1"),
    "IPv6": ("http://[::1]:81/", "http://[::1]:81", "::1", "::1"),
    "no host": ("data:,a", "", "", ""),
}


@pytest.mark.parametrize(("url", "origin", "host", "domain"), NAMES.values(), ids=NAMES)
def test_names(url, origin, host, domain):
    assert (origin_of(url), host_of(url), domain_of(host)) == (origin, host, domain)


@given(
    st.lists(st.sampled_from([*"/\\.:@[]?#%aA1é。ß \t", "http://", "xn--", "%2E", ":80", "0x"])).map("".join)
)
def test_the_key_of_any_address_is_that_of_its_normal_form(rest):
    if url := resolve(f"http://{rest}"):
        assert url_key(normalise(url)) == url_key(url)


PIECES = [
    "a",
    "b.",
    "Z",
    "1",
    "0x1",
    "xn--",
    "-",
    "_",
    ".",
    "..",
    "/",
    "//",
    "\\",
    "?",
    "#",
    "%2e",
    "%",
    ":",
    " ",
]
PIECES += [
    ":80",
    ":443",
    ":8000",
    ":08000",
    ":99999",
    "@",
    "'",
    "~",
    "+",
    ",",
    "=",
    "&",
    "é",
    "http://",
    "https:",
    "../",
    "%2E",
    "%",
    "(!;",
    ":65536",
    "[]",
    "tel:",
]
STARTS = ["http://", "https://a.test", "http://a.test/", "http://a.test:8000/b/c/d?e/f", "", "/", "../"]
STARTS += ["http://10.0.255.", "http://10.0.25.25", "http://10.0.0"]


def test_the_short_cut_for_plain_addresses_agrees_with_the_parser():
    random = Random(1)

    def made_up():
        return random.choice(STARTS) + "".join(random.choices(PIECES, k=random.randrange(5)))

    def parsed(href):
        with suppress(ValueError):
            return url if (url := normalize_url(href)).startswith(("http://", "https://")) else None

    for _ in range(30_000):
        href, base = made_up(), random.choice([made_up(), *STARTS[2:4]])
        assert absolute(href) == parsed(href), href
        assert Resolver(base, "utf-8").resolve(href) == resolve(href, base), (href, base)
