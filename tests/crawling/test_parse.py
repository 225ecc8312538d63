"""Where the comparison with a stored page meets the site's template."""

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
    stored = None
    for html, template in pages_and_templates:
        parsed = parse(ParseJob(URL, html.encode(), HTML, to_store=True, previous=stored, template=template))
        if not parsed.is_as_stored:
            stored = Version(parsed.title, parsed.text, parsed.cut.marks)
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
