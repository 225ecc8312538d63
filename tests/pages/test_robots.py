import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.pages.robots import MAX_SIZE, RobotsRules, directives, product_token

TOKENS = {
    "ours": ("forager/0.1 (+https://example.com/bot)", "forager"),
    "Scrapy's": ("Scrapy/2.19 (+https://scrapy.org)", "scrapy"),
    "a bare name": ("My_Shop-2", "my_shop-2"),
    "compatible": ("Mozilla/5.0 (compatible; MyBot/2.1; +http://example.com)", "mybot"),
    "after a browser's name": ("Mozilla/5.0 (X11; Linux) Chrome/120 NewsSpider/1.0", "newsspider"),
    "a contact address is no name": ("Mozilla/5.0 (X11) Chrome/120 +https://example.com/bot", "mozilla"),
    "an old browser": ("Mozilla/4.0 (compatible; MSIE 8.0)", "mozilla"),
    "empty": ("", ""),
}


@pytest.mark.parametrize(("user_agent", "expected"), TOKENS.values(), ids=TOKENS)
def test_product_token(user_agent, expected):
    assert product_token(user_agent) == expected


RULES = {
    "an empty file": (b"", True),
    "everyone": (b"User-agent: *\nDisallow: /a", False),
    "a BOM": (b"\xef\xbb\xbfUser-agent: *\nDisallow: /", False),
    "UTF-16, as Notepad saves it": ("User-agent: *\r\nDisallow: /".encode("utf-16"), False),
    "a wildcard in the query": (b"User-agent: *\nDisallow: /*s=", False),
    "our name in any case": (b"USER-AGENT: Forager # us\rDisallow: /", False),
    "our name and a version": (b"User-agent: forager/0.1\nDisallow: /", False),
    "our name without a colon": (b"User agent forager\nDisallow: /", False),
    "the start of our name": (b"User-agent: for\nDisallow: /", True),
    "the start of our name, without a colon": (b"Useragent for\nDisallow: /", True),
    "a longer name": (b"User-agent: forager-news\nDisallow: /", True),
    "no name": (b"User-agent:\nDisallow: /", True),
    "the name we use inside": (b"User-agent: us\nDisallow: /", True),
    "our group replaces everyone's": (b"User-agent: *\nDisallow: /\nUser-agent: forager\nDisallow:", True),
    "our groups merge": (b"User-agent: forager\nAllow: /b\nUser-agent: forager\nDisallow: /a", False),
    "a shared group": (b"User-agent: forager\nUser-agent: other\nDisallow: /", False),
}


@pytest.mark.parametrize(("body", "allowed"), RULES.values(), ids=RULES)
def test_allows(body, allowed):
    assert RobotsRules(body, "forager").allows("http://site.test/a?s=1") == allowed


NEWS_ONLY, NO_CART = "Disallow: /\nAllow: /новости", "Disallow: /корзина"
OCTETS = {
    "allowed, in the file's encoding": (NEWS_ONLY, "cp1251", quote("/новости/1", encoding="cp1251"), True),
    "allowed, in UTF-8": (NEWS_ONLY, "cp1251", quote("/новости/1"), True),
    "allowed, before a letter that the encoding lacks": (NEWS_ONLY, "cp1251", quote("/новости新"), True),
    "another folder as long": (NEWS_ONLY, "cp1251", quote("/корзина", encoding="cp1251"), False),
    "another folder in UTF-8": (NEWS_ONLY, "cp1251", quote("/корзина"), False),
    "a folder in ASCII": (NEWS_ONLY, "cp1251", "/about", False),
    "forbidden, in the file's encoding": (NO_CART, "cp1251", quote("/корзина", encoding="cp1251"), False),
    "forbidden, in UTF-8": (NO_CART, "cp1251", quote("/корзина").lower(), False),
    "the rest is not forbidden": (NO_CART, "cp1251", "/", True),
    "nor is a name as long": (NO_CART, "cp1251", quote("/новости", encoding="cp1251"), True),
    "the longest rule holds": (f"{NEWS_ONLY}\nDisallow: /новости/я", "koi8-r", quote("/новости/я"), False),
    "a query": ("Disallow: /*?q=价格", "gbk", "/a?q=" + quote("价格", encoding="gbk"), False),
    "a second octet in ASCII": ("Disallow: /表示", "shift_jis", quote("/表示"), False),
    "Latin-1": ("Disallow: /café", "latin-1", quote("/café"), False),
    "escapes that are not UTF-8": ("Disallow: /%EA%EE%F0", "ascii", "/%ea%ee%f0", False),
    "other such escapes": ("Disallow: /%EA%EE%F0", "ascii", "/%ED%EE%E2", True),
    "a tilde is no octet": ("Disallow: /~EA", "ascii", "/%EA", True),
    "an escaped tilde": ("Disallow: /~ann", "ascii", "/%7eann", False),
    "no-break spaces around a rule": ("Disallow:\xa0/a\xa0", "utf-8", "/a", False),
}


@pytest.mark.parametrize(("lines", "encoding", "path", "allowed"), OCTETS.values(), ids=OCTETS)
def test_rules_are_compared_as_octets(lines, encoding, path, allowed):
    rules = RobotsRules(f"User-agent: *\n{lines}".encode(encoding), "forager")
    assert rules.allows(f"http://site.test{path}") == allowed


def test_oversized_file_is_cut_between_lines():
    start, end = b"User-agent: *\n#", b"\nDisallow: /kept\nDisallow: /"
    rules = RobotsRules(start.ljust(MAX_SIZE - len(end)) + end + b"cut\nDisallow: /late\n", "forager")
    assert MAX_SIZE >= 500 * 1024
    assert [path for path in ("kept", "cut", "late") if not rules.allows(f"http://site.test/{path}")] == [
        "kept"
    ]


DELAYS = {
    "none": ("", None),
    "Crawl-delay": ("Crawl-delay: 2.5", 2.5),
    "not capped": ("Crawl-delay: 86400", 86400),
    "Request-rate": ("Request-rate: 3/1m", 20),
    "the rate is slower": ("Crawl-delay: 2\nRequest-rate: 1/5", 5),
    "the delay is slower": ("Crawl-delay: 9\nRequest-rate: 1/5", 9),
    "nan": ("Crawl-delay: nan", None),
    "inf": ("Crawl-delay: inf", None),
    "negative": ("Crawl-delay: -1", None),
    "no requests": ("Crawl-delay: 2\nRequest-rate: 0/5", 2),
    "beyond a float": (f"Request-rate: 1/{'9' * 400}", None),
    "another crawler's": ("Allow: /\nUser-agent: for\nCrawl-delay: 9", None),
}


@pytest.mark.parametrize(("lines", "expected"), DELAYS.values(), ids=DELAYS)
def test_delay(lines, expected):
    assert RobotsRules(f"User-agent: *\n{lines}".encode(), "forager").delay == expected


@given(st.binary())
def test_any_bytes_leave_a_later_rule_in_force(junk):
    assert not RobotsRules(b"#" + junk + b"\nUser-agent: forager\nDisallow: /", "forager").allows(
        "http://site.test/"
    )


# Google's suite is older than RFC 9309.
DIFFERENCES = {
    "2.2.2: /robots.txt is always allowed": [
        "stress/327748/0.5",
        "stress/369883/0.5",
        "stress/369883/0.9",
        "stress/860237/0.9",
    ],
    "2.2.2: percent-encoding is made alike on both sides before paths are compared": [
        "correctness/non-ascii-paths/1.1",
        "correctness/non-ascii-paths/2.1",
        "correctness/non-ascii-paths/3.0",
    ],
    "2.2.1: a group is chosen by the whole token; Google cuts AB42bot to AB": [
        "stress/369883/0.6",
        "stress/369883/0.7",
        "stress/369883/0.8",
    ],
}


def test_googles_suite(shared_data):
    cases = json.loads((shared_data / "robots.json").read_text(encoding="utf-8"))
    different = set()
    for case in cases:
        body = base64.b64decode(case.get("robots_base64", "")) or case["robots"].encode()
        if RobotsRules(body, case["user_agent"]).allows(case["url"]) != case["allowed"]:
            different.add(case["id"])
    assert len(cases) == 400
    assert different == {name for names in DIFFERENCES.values() for name in names}


DIRECTIVES = {
    "nothing": ([], ""),
    "permissions": (["index, follow, all"], ""),
    "both, in any case": (["NOINDEX,NoFollow"], "noindex nofollow"),
    "separated by a space": (["noindex nofollow"], "noindex nofollow"),
    "none": (["none"], "noindex nofollow"),
    "several values": (["noindex", "nofollow"], "noindex nofollow"),
    "a longer word": (["noimageindex, noindexing"], ""),
    "ours": (["Forager: noindex"], "noindex"),
    "another crawler's": (["otherbot: noindex, nofollow"], ""),
    "a part of our name": (["for: noindex"], ""),
    "a name ends with its value": (["otherbot: noindex", "nofollow"], "nofollow"),
    "a name ends at the next": (["otherbot: noindex, forager: nofollow"], "nofollow"),
    "after a directive with a value": (["max-snippet: 20, noindex"], "noindex"),
    "after a value that no standard has": (["revisit-after: 7 days, noindex"], "noindex"),
    "after a word as a value": (["rating: general; nofollow"], "nofollow"),
    "another crawler's, after a value": (["otherbot: noarchive, revisit-after: 7 days, noindex"], ""),
    "another crawler's, with a value first": (["otherbot: max-snippet: 5, noindex"], ""),
    "none as a value": (["max-image-preview:none", "forager: max-image-preview: none"], ""),
    "after a date": (["unavailable_after: Fri, 25 Jun 2100 15:00:00 PST, nofollow"], "nofollow"),
    "after an ISO date": (["unavailable_after: 2100-06-25T15:00:00Z, nofollow"], "nofollow"),
}


@pytest.mark.parametrize(("values", "expected"), DIRECTIVES.values(), ids=DIRECTIVES)
def test_directives(values, expected):
    assert directives(values, "forager") == set(expected.split())
