"""The pages that a blocklist keeps out of results. A long list is looked up once, not for each query."""

from pathlib import Path

from tantivy import Query as Match

from scrapy_forager.search.analysis import normal
from scrapy_forager.search.blocklist import read_blocklist
from scrapy_forager.search.files import file_stamp
from scrapy_forager.search.matching import Finder, any_of, one_of
from scrapy_forager.search.query import Word, place


class BlockedPages:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp, self._list = file_stamp(path), read_blocklist(path)
        self._version: object = None
        self._matches: list[Match] = []

    def matches(self, finder: Finder, version: object) -> list[Match]:
        """`version` changes when the index does."""
        if (stamp := file_stamp(self._path)) != self._stamp:
            self._list, self._stamp, self._version = read_blocklist(self._path), stamp, None
        if version != self._version:
            self._matches, self._version = self._look_up(finder), version
        return self._matches

    def _look_up(self, finder: Finder) -> list[Match]:
        searcher = finder.searcher
        sites = [site for site in map(place, self._list.sites) if searcher.doc_freq("within", site)]
        phrases = any_of(finder.stemmed("text", Word(normal(phrase))) for phrase in self._list.phrases)
        hits = searcher.search(phrases, searcher.num_docs + 1, count=False).hits
        keys = [int(key or 0) for key in searcher.fast_field_values("key", [at for _, at in hits])]
        return [one_of("within", sites)] * bool(sites) + [one_of("key", keys)] * bool(keys)
