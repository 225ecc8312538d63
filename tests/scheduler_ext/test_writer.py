import asyncio
from contextlib import closing

import pytest

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.model.records import Batch
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store import open_for_crawl

CASES = {
    "a new store is not asked for what was never set": ({}, 9, None),
    "a store of an earlier run is": ({"run": {}}, 9, "kept"),
    "so is a new one, once the names are too many": ({}, 0, "kept"),
}


@pytest.mark.parametrize(("crawl_state", "most_names", "expected"), CASES.values(), ids=CASES)
def test_site_state(tmp_path, monkeypatch, crawl_state, most_names, expected):
    monkeypatch.setattr("scrapy_forager.scheduler_ext.writer._MOST_NAMES", most_names)
    monkeypatch.setattr("scrapy_forager.scheduler_ext.waiting.is_asyncio_available", lambda: True)
    monkeypatch.setattr(StoreWriter, "_set_timer", lambda self: None)

    async def read(writer):
        writer.set_site_state("kind own", 1)
        await writer.commit()
        return [await writer.site_state(name) for name in ("kind own", "kind other")]

    with closing(open_for_crawl(str(tmp_path), "spider")) as store:
        store.commit(Batch(site_state={"kind other": "kept"}))
        writer = StoreWriter(Committer(store, order_from("bfs")), dict(crawl_state), pytest.fail)
        assert asyncio.run(read(writer)) == [1, expected]
