import pytest

from scrapy_forager.policies.bans import Bans, name_of

PAGE = name_of("https://a.test/p?x=1&y=2")
BANS = Bans().with_added({PAGE: PAGE, name_of("http://b.test/copy"): PAGE}, ["c.test"])
CASES = {
    "the address": ("https://a.test/p?x=1&y=2", PAGE),
    "another spelling": ("http://WWW.a.test:80/%70/?y=2&x=1#top", PAGE),
    "with tracking": ("https://a.test/p?utm_source=n&x=1&y=2", PAGE),
    "another query": ("https://a.test/p?x=2&y=2", None),
    "another port": ("https://a.test:8443/p?x=1&y=2", None),
    "a copy": ("http://b.test/copy", PAGE),
    "a site": ("http://c.test:81/any", "c.test"),
    "a host under it": ("http://x.c.test/", "c.test"),
    "a host that only ends alike": ("http://abc.test/", None),
}


@pytest.mark.parametrize(("url", "cause"), CASES.values(), ids=CASES)
def test_what_is_kept_out(url, cause):
    assert BANS.cause(url) == cause


def test_a_copy_is_let_in_with_its_original():
    assert BANS.without([PAGE], []) == Bans(sites=["c.test"])
