"""An open index. Threads may share it, and each query sees the latest update."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Lock
from time import time

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.search.analysis import encodable
from scrapy_forager.search.blocking import BlockedPages
from scrapy_forager.search.candidates import Candidates
from scrapy_forager.search.catalogue import Catalogue
from scrapy_forager.search.documents import version_of
from scrapy_forager.search.files import file_stamp
from scrapy_forager.search.folder import build_of, index_errors, is_behind, is_current, open_words, readable
from scrapy_forager.search.learning.model import Grades, model_file, read_model
from scrapy_forager.search.learning.parts import ALL_PARTS, LearnedParts
from scrapy_forager.search.matching import Finder, Matcher, one_of
from scrapy_forager.search.query import parse
from scrapy_forager.search.ranking import Candidate, rank
from scrapy_forager.search.results import Results
from scrapy_forager.search.synonyms import read_synonyms
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import HIT


class Index:
    def __init__(self, folder: Path, store: Store, options: Options, command: str) -> None:
        self._command = command
        self._folder = folder
        self._store = store
        self._named_weights = dict(options.search_weights)
        self._model_of: object = None  # the states of the model's file and of the index
        file = options.search_synonyms
        self._synonyms = read_synonyms(Path(file).expanduser()) if file else {}
        file = options.search_block
        self._blocked = BlockedPages(Path(file).expanduser()) if file else None
        self._lock = Lock()
        with index_errors(folder):
            self._open()

    def _open(self) -> None:
        if not is_current(self._folder):
            problem = "is of another format, or unfinished" if self._folder.exists() else "does not exist"
            raise ForagerError(f"The index {self._folder} {problem}. Build it with: {self._command}")
        build, commit = build_of(self._folder), self._last_commit()
        with ExitStack() as opened:
            self._seen_in = opened.enter_context(readable(self._folder))
            self._words = open_words(self._seen_in)
            self._words.config_reader("manual")
            self._catalogue = opened.enter_context(closing(Catalogue(self._folder)))
            self._opened = opened.pop_all()
        self._build, self._commit = build, commit

    def _last_commit(self) -> bytes:
        return (self._folder / "words" / "meta.json").read_bytes()

    def _refresh(self) -> None:
        if build_of(self._folder) != self._build or self._catalogue.is_outdated():
            self._reopen()
        elif (commit := self._last_commit()) != self._commit:
            if self._seen_in == self._folder:
                self._words.reload()
                self._commit = commit
            else:  # the new files have no links yet
                self._reopen()

    def _refresh_model(self) -> None:
        if (state := (file_stamp(model_file(self._folder)), self._build, self._commit)) != self._model_of:
            self._model = read_model(self._folder)
            self._parts = LearnedParts(self._words.searcher(), self._model.grades)
            self._model_of = state

    def _reopen(self) -> None:
        earlier = self._opened
        self._open()
        earlier.close()

    def close(self) -> None:
        self._opened.close()

    def training_pools(self, queries: Iterable[str], grades: Grades) -> dict[str, list[Candidate]]:
        """Each query's pool with all the parts of relevance, as if only the other queries had been judged."""
        with self._lock, index_errors(self._folder):
            self._refresh()
            parts = LearnedParts(self._words.searcher(), grades)
            return {
                text: parts.pool(self._find(text, adult=False), text, ALL_PARTS, held_out=True)
                for text in queries
            }

    def search(self, text: str, limit: int = 10, offset: int = 0, *, adult: bool = False) -> Results:
        with self._lock, index_errors(self._folder):
            found, end = self._find(text, adult=adult), offset + limit
            self._refresh_model()
            weighed = [name for name in ALL_PARTS if self._model.weights.get(name)]
            pool = self._parts.pool(found, text, weighed, held_out=False)
            ranked = rank(pool, self._model.weights | self._named_weights, time())
            rows = [(candidate.key, score, parts) for score, candidate, parts in ranked[offset:end]]
            lowest = ranked[-1].score if ranked else 1
            for key, share in found.rest(pool, max(offset - len(pool), 0), end - len(pool)).items():
                score = lowest - abs(lowest) * (1 - share)
                rows.append((key, score, {"relevance": score}))
            hits = [found.hit(*row) for row in rows]
            behind = is_behind(self._folder, self._store) or self._any_rewritten([key for key, _, _ in rows])
            return Results(hits, found.is_relaxed(), found.total > end, found.total, behind)

    def _any_rewritten(self, keys: list[int]) -> bool:
        """The change log does not tell of a page whose words have stayed, though it may now be adult."""
        indexed, records = self._catalogue.versions(keys), self._store.records(keys).values()
        return any(version_of(record) != indexed.get(record.key) for record in records)

    def _find(self, text: str, *, adult: bool) -> Candidates:
        self._refresh()
        finder = Finder(self._words.searcher())
        hidden = self._blocked.matches(finder, (self._build, self._commit)) if self._blocked else []
        if not adult and finder.searcher.doc_freq("adult", 1):
            hidden = [*hidden, one_of("adult", [1])]
        matcher = Matcher(parse(text), self._synonyms, finder, hidden)
        return Candidates(finder.searcher, self._catalogue, matcher)

    def count_hit(self, url: str) -> bool:
        """Tell the crawl that a result was chosen. False, with nothing counted, if the URL is none."""
        if known := self.has(url):
            with self._lock:
                self._store.send([{"kind": HIT, "url": url}])
        return known

    def has(self, url: str) -> bool:
        with self._lock, index_errors(self._folder):
            self._refresh()
            return self._catalogue.has(encodable(url))
