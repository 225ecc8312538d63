import json
from collections import OrderedDict
from datetime import UTC, date, datetime
from decimal import Decimal
from weakref import ref

import pytest
from scrapy import FormRequest, Request, Spider
from scrapy.http import JsonRequest

from scrapy_forager.scheduler_ext.requests import codec
from scrapy_forager.scheduler_ext.requests.cache import RequestCache
from support.shop import Product, Review, SignedRequest

URL = "http://a.test/"


class Plain(Spider):
    name = "plain"

    def parse(self, response):
        pass

    def _decorate(method):
        return lambda self, response: list(method(self, response))

    decorated = _decorate(parse)


SPIDER = Plain()
LOOP = []
LOOP.append(LOOP)
VALUES = [
    b"\xff",
    "\ud800",
    (1, [2]),
    {1: {"item": None}},
    {3, "a"},
    range(3),
    Decimal("1.10"),
    date(2020, 1, 2),
]
STORABLE = {
    "a plain request": Request(URL),
    "values that JSON lacks": Request(URL, meta={"values": VALUES, "at": datetime(2020, 1, 2, tzinfo=UTC)}),
    "items": Request(URL, cb_kwargs={"items": [Product(sku=1), Review("a", [5])]}),
    "every attribute": Request(
        URL,
        SPIDER.parse,
        "PUT",
        {"A": ["1", "2"], "B": None},
        b"\0\xff",
        {"c": "d"},
        None,
        "gbk",
        -2,
        True,
        SPIDER.parse,
        ["f"],
    ),
    "a decorated callback": Request(URL, SPIDER.decorated),
    "a form": FormRequest(URL, formdata={"a": "é"}),
    "JSON": JsonRequest(URL, data={"b": 1, "a": 2}),
}
UNSTORABLE = {
    "a lambda": Request(URL, lambda response: None),
    "another spider's method": Request(URL, Plain().parse),
    "a live object": Request(URL, meta={"live": object()}),
    "a kind of dict": Request(URL, meta={"ordered": OrderedDict()}),
    "a list that holds itself": Request(URL, meta={"loop": LOOP}),
    "an attribute that is not listed": SignedRequest(URL, signature="x"),
}


@pytest.mark.parametrize("original", STORABLE.values(), ids=STORABLE)
def test_another_process_gets_an_equal_request(original):
    copy = RequestCache(SPIDER).get(RequestCache(SPIDER).put(original))

    assert type(copy) is type(original)
    assert copy.to_dict(spider=SPIDER) == original.to_dict(spider=SPIDER)


@pytest.mark.parametrize("original", UNSTORABLE.values(), ids=UNSTORABLE)
def test_what_cannot_be_stored_waits_in_memory(original, caplog):
    cache = RequestCache(SPIDER)
    texts = [cache.put(original), cache.put(original)]

    assert cache.get(texts[0]) is original
    assert len(caplog.records) == 1
    with pytest.raises(codec.UnstorableError):
        RequestCache(SPIDER).get(texts[0])
    for text in texts:
        assert cache.has_unstorable
        cache.release(text)
    assert not cache.has_unstorable


@pytest.mark.parametrize("name", ["builtins:dict", "os:getcwd", "not_loaded:Request"])
def test_only_request_classes_that_are_loaded_are_built(name):
    with pytest.raises(codec.UnstorableError):
        codec.decode(json.dumps([name, {"url": URL}]), SPIDER)


def test_a_long_queue_keeps_the_values_that_are_shared_and_no_others():
    cache, spiders_own, lone = RequestCache(SPIDER), [], Review("lone")
    pair = [cache.put(request) for request in [Request(URL, meta={"shared": []})] * 2]
    kept, alone = (cache.put(Request(URL, cb_kwargs={"value": value})) for value in (spiders_own, lone))
    lone = ref(lone)

    for n in range(5_000):
        cache.put(Request(URL, meta={"item": {"n": n}}))

    assert cache.get(pair[0]).meta["shared"] is cache.get(pair[1]).meta["shared"]
    assert cache.get(kept).cb_kwargs["value"] is spiders_own
    assert lone() is None
    assert cache.get(alone).cb_kwargs["value"] == Review("lone")


def test_a_large_shared_value_is_not_written_again_and_again():
    cache, table = RequestCache(SPIDER), list(range(100_000))

    texts = [cache.put(Request(URL, meta={"table": table})) for _ in range(3)]

    assert len(texts[-1]) < 100
    assert all(cache.get(text).meta["table"] is table for text in texts)
