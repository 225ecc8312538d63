from dataclasses import replace

import pytest

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.parsed import ParsedPage, Version
from scrapy_forager.pages.redirects import Kind, Redirect
from scrapy_forager.policies.rendering.shells import shortfall
from support.sites import prose

TEXT = prose("article")
SOURCE = ParsedPage("http://app.test/a", uncut_text="Acme", is_shell=True)
OWN, OTHER = "http://api.app.test/a", "http://ads.test/a.js"


def showing(text, **rest):
    return replace(SOURCE, text=text, uncut_text=text, is_shell=False, **rest)


CASES = {
    "the frame alone": (showing("Acme"), OTHER, 9, True),
    "most of the text lost": (showing(TEXT[:400]), OTHER, 9, True),
    "comments lost": (showing(TEXT[:-100]), OWN, 0, True),
    "comments lost for the third time": (showing(TEXT[:-100]), OWN, 2, False),
    "a cut, beside a broken advertisement": (showing(TEXT[:-100]), OTHER, 0, False),
    "an addition": (showing(f"{TEXT} More."), OWN, 0, False),
    "sent to an error page": (
        showing("", redirect=Redirect("http://app.test/oops", Kind.JS, 0)),
        OWN,
        9,
        True,
    ),
    "moved, beside a broken advertisement": (
        showing("", redirect=Redirect("http://app.test/b", Kind.JS, 0)),
        OTHER,
        0,
        False,
    ),
}


@pytest.mark.parametrize(("page", "failed", "failures", "is_doubted"), CASES.values(), ids=CASES)
def test_a_stored_page_one_of_whose_requests_fails(page, failed, failures, is_doubted):
    reason = shortfall(page, SOURCE, Version("", TEXT), {failed: Reason(Code.http(503))}, failures)
    assert bool(reason) == is_doubted
