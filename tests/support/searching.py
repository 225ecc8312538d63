"""A store that is written by hand, with its index."""

from contextlib import closing

from scrapy_forager import search, store
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import Batch, Document, State, UrlRecord
from scrapy_forager.model.visits import Verdict
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.policies.lifecycle import apply_verdict


def address(name):
    return name if "://" in name else f"http://a.test/{name}"


def names(results):
    return [hit.url.removeprefix("http://a.test/") for hit in results.hits]


class Collection:
    def __init__(self, directory):
        self.store = store.open_for_crawl(str(directory), "forager")
        self.folder = search.folder_for(str(directory), "forager", Options())
        self._batch, self._version = Batch(crawl_state={"spec": {}}), 0

    def put(
        self, name, text, *, title="Page", rank=1.0, published=None, links=(), metadata=(), more=(), **outline
    ):
        url, self._version = address(name), self._version + 1
        record = UrlRecord(url, host_of(url), rank=rank, key=url_key(url), state=State.STORED)
        record.update_metadata({"changed": self._version, "quality": 0.5, **dict(metadata)})
        outline["anchors"] = {str(url_key(address(to))): [label] for to, label in dict(links).items()}
        fields = {"url": url, "title": title, "text": text, "published": published, "outline": outline}
        fetched = max(published or "", "2025-06-01")[:10]
        fields |= {"fetched_at": f"{fetched}T00:00:00+00:00", "change": "new", **dict(more)}
        self._batch.records.append(record)
        self._batch.documents.append(Document(record.key, record.key, (), fields))

    def drop(self, name, state=State.DEAD, target=None):
        url = address(name)
        target = target and url_key(address(target))
        self._batch.records.append(UrlRecord(url, host_of(url), key=url_key(url), state=state, target=target))
        self._batch.dropped_documents.append(url_key(url))

    def set_rank(self, name, rank):
        [record] = self.store.records([url_key(address(name))]).values()
        record.rank = rank
        self._batch.records.append(record)

    def visit(self, name, state, reason, **metadata):
        [record] = self.store.records([url_key(address(name))]).values()
        apply_verdict(record, Verdict(state, read_reason(reason)), 0)
        record.update_metadata(metadata)
        self._batch.records.append(record)

    def update(self, **options):
        self.store.commit(self._batch, lambda score, waiting: score)
        self._batch = Batch()
        return search.update_index(self.folder, self.store, **options)

    def open(self, **settings):
        options = Options.from_settings({f"FORAGER_SEARCH_{name.upper()}": v for name, v in settings.items()})
        return closing(search.open_index(self.folder, self.store, options))

    def search(self, text, limit=10, **settings):
        with self.open(**settings) as index:
            return index.search(text, limit)

    def close(self):
        self.store.close()
