import json

import msgpack
import pytest

from scrapy_forager.pages.document import Page

JSON_LD = {
    "a thing": ('{"@type": "Book"}', [{"@type": "Book"}]),
    "a list of them": ('[{"a": 1}, {"a": true}]', [{"a": 1}, {"a": True}]),
    "a line break in a string": ('{"a": "b\nc"}', [{"a": "b\nc"}]),
    "invalid": ('{"a": }', []),
    "a huge integer": ('{"a": 99999999999999999999}', [{"a": "99999999999999999999"}]),
    "no number": ('{"a": NaN, "b": 1e999}', [{"a": None, "b": None}]),
    "half a character": ('{"a\\ud800": "b\\u0000"}', [{"a": "b"}]),
    "too deep to read": ("[" * 100_000, []),
}


def data_of(html):
    data = Page(html, "http://site.test/").data
    assert msgpack.unpackb(msgpack.packb(data)) == json.loads(json.dumps(data, allow_nan=False)) == data
    return data


@pytest.mark.parametrize(("source", "expected"), JSON_LD.values(), ids=JSON_LD)
def test_json_ld(source, expected):
    assert data_of(f"<script type=application/ld+json>{source}</script>")["json-ld"] == expected


def test_deep_values_are_cut():
    data = data_of(f"<script type=application/ld+json>{'[' * 600}{']' * 600}</script>")
    assert json.dumps(data["json-ld"]).count("[") == 51


def test_microdata_and_open_graph():
    data = data_of(
        "<meta property=og:image content=a><meta property=og:image content=b><meta name=robots content=all>"
        "<div itemscope itemtype=Book><p itemprop=author itemscope><b itemprop=name>Ann</b></div>"
    )
    author = {"type": None, "id": None, "properties": {"name": ["Ann"]}}
    assert data["microdata"] == [{"type": "Book", "id": None, "properties": {"author": [author]}}]
    assert data["opengraph"] == {"og:image": "a"}


def test_microdata_that_would_outgrow_its_page_is_left_out():
    assert data_of("<div itemscope>" + "<div itemprop=a>" * 400 + "word " * 20_000)["microdata"] == []
