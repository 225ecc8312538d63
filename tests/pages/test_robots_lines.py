import pytest

from scrapy_forager.pages.robots import RobotsRules
from scrapy_forager.pages.robots_lines import Disallows, line_in

ALL = b"User-agent: *\n"
CASES = {
    "the longest match": (
        ALL + b"Disallow: /a\nDisallow: /a/b # why\nDisallow: /a/bcd",
        "/a/b",
        "Disallow: /a/b",
    ),
    "within what is allowed": (ALL + b"Disallow: /\nAllow: /a\nDisallow: /a/b", "/a/b", "Disallow: /a/b"),
    "a wildcard": (ALL + b"Disallow: /other\nDisallow: /*.pdf$", "/a.pdf", "Disallow: /*.pdf$"),
    "our own group": (
        ALL + b"Disallow: /a\nUser-agent: Forager\nUser-agent: b\nDisallow: /",
        "/a",
        "Disallow: /",
    ),
    "not another's": (b"User-agent: for\nDisallow: /a\n\n" + ALL + b"Disallow: /", "/a", "Disallow: /"),
    "a misspelling": (ALL + b"dissallow /a", "/a", "dissallow /a"),
    "beyond ASCII": (ALL + "Disallow: /地铁".encode(), "/%E5%9C%B0%E9%93%81", "Disallow: /地铁"),
    "a legacy encoding": (ALL + b"Disallow: /caf\xe9", "/caf%C3%A9", "Disallow: /caf\ufffd"),
    "one of many": (ALL + b"".join(b"Disallow: /%d/\n" % n for n in range(500)), "/77/a", "Disallow: /77/"),
}


@pytest.mark.parametrize(("body", "path", "line"), CASES.values(), ids=CASES)
def test_the_line_that_forbids(body, path, line):
    rules, url = RobotsRules(body, "forager"), f"http://a.test{path}"
    assert not rules.allows(url)
    assert line_in(Disallows(rules).reason_for(url)) == line
