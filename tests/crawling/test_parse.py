"""Where the comparison with a stored page meets the site's template."""

import pytest

from scrapy_forager.crawling.parse import parse
from scrapy_forager.model.template import Template
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.media import HTML
from scrapy_forager.pages.parsed import ParseJob, Version
from scrapy_forager.policies.template.marks import mark_of
from support.sites import page, prose

URL, BANNER = "https://a.test/story", "Our office has moved to the old mill."
PLAIN, WITH_BANNER = (page("Story", text=prose("story", 80) + end) for end in ("", f"</p><p>{BANNER}"))
TEMPLATE = Template([mark_of(line) for line in Page(WITH_BANNER, URL).lines if line.text == BANNER])


def visits(*pages_and_templates):
    """Each parse, against what the one before has left in the store."""
    stored, bulky = None, {}
    for html, template in pages_and_templates:
        parsed = parse(
            ParseJob(
                URL, html.encode(), HTML, to_store=True, previous=stored, stored=bulky, template=template
            )
        )
        if not parsed.is_as_stored:
            stored = Version(parsed.title, parsed.text, parsed.cut.marks)
            bulky = {"markdown": parsed.markdown}
        yield parsed


def test_furniture_that_came_after_a_page_was_stored_is_no_change_once_it_is_no_longer_cut():
    _, *later = visits(
        (PLAIN, Template()), (WITH_BANNER, TEMPLATE), (WITH_BANNER, TEMPLATE), (WITH_BANNER, Template())
    )
    assert [(one.changed, one.is_as_stored, BANNER in one.text) for one in later] == [
        (False, False, False),
        (False, True, False),
        (False, False, True),
    ]


def test_a_template_that_is_learned_between_two_visits_is_no_change():
    first, second = visits((WITH_BANNER, Template()), (WITH_BANNER, TEMPLATE))
    assert (BANNER in first.text, BANNER in second.text, second.changed) == (True, False, False)


FIRST = parse(ParseJob(URL, PLAIN.encode(), HTML, to_store=True, fields=["data"]))
WHOLE = {"markdown": FIRST.markdown, "data": FIRST.data, "html": None}
# What the store has, the fields wanted, the digest of its source if it was rendered, and whether it stays.
STORED = {
    "all is there": (WHOLE, ["data", "html"], None, True),
    "no Markdown": ({}, [], None, False),
    "other Markdown": ({"markdown": "other"}, [], None, False),
    "other data": (WHOLE | {"data": {}}, ["data"], None, False),
    "no markup": ({"markdown": FIRST.markdown}, ["html"], None, False),
    "what a browser gave": ({"markdown": "other"}, ["html"], FIRST.reading.digest, True),
}


@pytest.mark.parametrize(("stored", "fields", "source", "stays"), STORED.values(), ids=STORED)
def test_an_unchanged_page_is_stored_again_if_the_store_lacks_something(stored, fields, source, stays):
    previous = Version(FIRST.title, FIRST.text, source=source)
    job = ParseJob(URL, PLAIN.encode(), HTML, to_store=True, previous=previous, stored=stored, fields=fields)
    parsed = parse(job)
    assert (parsed.changed, parsed.is_as_stored) == (False, stays)
    assert stays or (parsed.markdown, parsed.page_type) == (FIRST.markdown, "content")
