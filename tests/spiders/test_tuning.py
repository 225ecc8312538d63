import logging

import pytest
from scrapy import Request
from scrapy.http import Response

from scrapy_forager.spiders.tuning import ThriftyLogFormatter


@pytest.mark.parametrize(("level", "is_made"), [(logging.INFO, False), (logging.DEBUG, True)])
def test_a_page_s_debug_records_are_made_only_for_a_handler_that_takes_them(monkeypatch, level, is_made):
    monkeypatch.setattr(logging.root, "handlers", [logging.NullHandler(level)])
    formatter, response = ThriftyLogFormatter(), Response("http://a.test/")

    records = formatter.crawled(Request(response.url), response, None), formatter.scraped({}, response, None)

    assert [record is not None for record in records] == [is_made, is_made]
