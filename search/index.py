"""An open index. Threads may share it, and each query sees the latest update."""

from collections import Counter
from pathlib import Path
from threading import Lock
from time import time
from typing import NamedTuple

from tantivy import DocAddress, Searcher
from tantivy import Query as Match

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.search.analysis import encodable
from scrapy_forager.search.catalogue import Catalogue
from scrapy_forager.search.entries import Shown
from scrapy_forager.search.folder import build_of, explained, is_current, open_catalogue, open_words
from scrapy_forager.search.matching import Matcher, in_tiers, narrowed, without_sites
from scrapy_forager.search.query import parse
from scrapy_forager.search.ranking import Candidate, rank
from scrapy_forager.search.results import Hit, Results
from scrapy_forager.search.snippets import snippet
from scrapy_forager.search.standing import TIERS
from scrapy_forager.search.synonyms import read_synonyms
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import HIT

_CANDIDATES = 100  # that the other signals may reorder. A tier with so many matches is the last one searched.
_CROWDED = 0.25  # of the candidates, from one site


class Index:
    def __init__(self, folder: Path, store: Store, options: Options) -> None:
        self._folder = folder
        self._store = store
        self._weights = options.search_weights._asdict()
        file = options.search_synonyms
        self._synonyms = read_synonyms(Path(file).expanduser()) if file else {}
        self._lock = Lock()
        with explained(folder):
            self._open()

    def _open(self) -> None:
        if not is_current(self._folder):
            problem = "is of another format, or unfinished" if self._folder.exists() else "does not exist"
            raise ForagerError(f"The index {self._folder} {problem}. Build it with `scrapy forager index`.")
        self._words, self._catalogue = open_words(self._folder), open_catalogue(self._folder)
        self._words.config_reader("manual")
        self._build, self._commit = build_of(self._folder), b""

    def _refresh(self) -> None:
        if build_of(self._folder) != self._build:
            self._catalogue.close()
            self._open()
        if (commit := (self._folder / "words" / "meta.json").read_bytes()) != self._commit:
            self._words.reload()
            self._commit = commit

    def close(self) -> None:
        self._catalogue.close()

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Results:
        query, end = parse(text), offset + limit
        with self._lock, explained(self._folder):
            self._refresh()
            searcher = self._words.searcher()
            matcher = Matcher(query, self._synonyms, searcher)
            if (strict := matcher.strict()) is None:
                return Results([])
            # In whole hundreds, so that neighbouring pages of results are cut from one order.
            size = (min(end, searcher.num_docs) // _CANDIDATES + 1) * _CANDIDATES
            pool = _Pool(searcher, self._catalogue, size)
            pool.gather(strict, matcher.exact())
            if relaxed := not pool.found:
                for match in matcher.relaxed():
                    if not pool.found:
                        pool.gather(match, None)
        ranked = rank([found.candidate for found in pool.found.values()], self._weights, time())
        hits, sought = [], matcher.sought
        for score, candidate, parts in ranked[offset:end]:
            with explained(self._folder):
                page = Shown.unpacked(searcher.doc(pool.found[candidate.key].address)["page"][0])
            passage, tier = snippet(page.text, sought), candidate.standing.tier
            explanation = {name: round(part, 4) for name, part in parts.items()}
            hits.append(Hit(page.url, page.title, passage, page.date, round(score, 4), tier, explanation))
        return Results(hits, relaxed and bool(ranked), len(ranked) > end, pool.deepest_tier)

    def count_hit(self, url: str) -> bool:
        """Tell the crawl that a result was chosen. False, with nothing counted, if the URL is none."""
        with self._lock:
            with explained(self._folder):
                self._refresh()
                known = self._catalogue.has(encodable(url))
            if known:
                self._store.send([{"kind": HIT, "url": url}])
        return known


class _Found(NamedTuple):
    candidate: Candidate
    address: DocAddress


class _Pool:
    """The pages that are worth ranking for one query."""

    def __init__(self, searcher: Searcher, catalogue: Catalogue, size: int) -> None:
        self._searcher = searcher
        self._catalogue = catalogue
        self._size = size
        self.found: dict[int, _Found] = {}
        self.deepest_tier = 0

    def gather(self, match: Match, exact: Match | None) -> None:
        for tier in TIERS:
            self.deepest_tier = tier
            self._take(narrowed(match, in_tiers([tier])))
            if len(self.found) >= self._size:
                break
        if exact and (lower := TIERS[tier:]):
            self._take(narrowed(match, in_tiers(lower), exact))
        if len(self.found) >= self._size and self._catalogue.has_several_sites():
            sites = Counter(found.candidate.standing.site for found in self.found.values())
            if crowded := [site for site, count in sites.items() if count > _CROWDED * len(self.found)]:
                self._take(without_sites(match, crowded))

    def _take(self, match: Match) -> None:
        hits = self._searcher.search(match, self._size, count=False).hits
        keys = [
            int(k or 0) for k in self._searcher.fast_field_values("key", [address for _, address in hits])
        ]
        standings = self._catalogue.standings(keys)
        for key, (relevance, address) in zip(keys, hits, strict=True):
            if key in standings:  # else an update is taking it out
                self.found[key] = _Found(Candidate(key, relevance, standings[key]), address)
