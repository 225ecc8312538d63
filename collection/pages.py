"""The stored pages."""

from collections.abc import Iterable, Iterator

from scrapy_forager.collection.page import Page
from scrapy_forager.model.records import Document
from scrapy_forager.store.base import Store, batched

_AT_ONCE = 100


def current_pages(store: Store, documents: Iterable[Document]) -> Iterator[Page]:
    for portion in batched(documents, _AT_ONCE):
        yield from (Page.of(document.fields) for document in portion)
