from contextlib import closing

from scrapy_forager import Collection
from scrapy_forager.model.records import Batch, State, UrlRecord
from scrapy_forager.pages.urls import url_key
from scrapy_forager.store import open_for_crawl


def test_looking_up_known_pages_does_not_read_all_the_seeds_again(tmp_path, monkeypatch):
    url = "https://a.test/"
    with closing(open_for_crawl(str(tmp_path), "forager")) as store:
        record = UrlRecord(url, "a.test", key=url_key(url), state=State.DEAD)
        store.commit(Batch([record], crawl_state={"spec": {}}), max)

    with Collection(tmp_path) as collection:
        assert collection.versions(url) == []
        monkeypatch.setattr(collection.store, "crawl_state", None)
        assert (collection.page(url), collection.versions(url)) == (None, [])
