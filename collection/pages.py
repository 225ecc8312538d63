"""The stored pages."""

from collections.abc import Iterable, Iterator

from scrapy_forager.collection.links import links_of
from scrapy_forager.collection.page import Page
from scrapy_forager.model.records import NO_LINKS, Document
from scrapy_forager.store.base import Store, batched

_AT_ONCE = 100


def current_pages(store: Store, documents: Iterable[Document]) -> Iterator[Page]:
    for portion in batched(documents, _AT_ONCE):
        found = links_of(store, [document.key for document in portion])
        for document in portion:
            yield Page.of(document.fields, links=found.get(document.key, NO_LINKS).listed())
