"""An open index. Threads may share it, and each query sees the latest update."""

from contextlib import ExitStack, closing
from pathlib import Path
from threading import Lock
from time import time

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.search.analysis import encodable
from scrapy_forager.search.blocklist import Blocklist, read_blocklist
from scrapy_forager.search.candidates import Candidates
from scrapy_forager.search.catalogue import Catalogue
from scrapy_forager.search.documents import Shown
from scrapy_forager.search.folder import build_of, explained, is_behind, is_current, open_words, readable
from scrapy_forager.search.matching import Matcher
from scrapy_forager.search.query import parse
from scrapy_forager.search.ranking import rank
from scrapy_forager.search.results import Hit, Results
from scrapy_forager.search.snippets import snippet
from scrapy_forager.search.synonyms import read_synonyms
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import HIT


class Index:
    def __init__(self, folder: Path, store: Store, options: Options) -> None:
        self._folder = folder
        self._store = store
        self._weights = options.search_weights._asdict()
        file = options.search_synonyms
        self._synonyms = read_synonyms(Path(file).expanduser()) if file else {}
        file = options.search_block
        self._blocklist = read_blocklist(Path(file).expanduser()) if file else Blocklist()
        self._lock = Lock()
        with explained(folder):
            self._open()

    def _open(self) -> None:
        if not is_current(self._folder):
            problem = "is of another format, or unfinished" if self._folder.exists() else "does not exist"
            raise ForagerError(f"The index {self._folder} {problem}. Build it with `scrapy forager index`.")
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

    def _reopen(self) -> None:
        earlier = self._opened
        self._open()
        earlier.close()

    def close(self) -> None:
        self._opened.close()

    def search(self, text: str, limit: int = 10, offset: int = 0, *, adult: bool = False) -> Results:
        query, end = parse(text), offset + limit
        with self._lock, explained(self._folder):
            self._refresh()
            behind = is_behind(self._folder, self._store)
            searcher = self._words.searcher()
            matcher = Matcher(query, self._synonyms, searcher)
            found = Candidates(searcher, self._catalogue, min(end, searcher.num_docs))
            relaxed = found.gather(matcher)
        ranked = rank(found.pages, self._weights, time())
        hits, sought = [], matcher.sought
        for score, candidate, parts in ranked[offset:end]:
            with explained(self._folder):
                page = Shown.unpacked(searcher.doc(found.addresses[candidate.key])["page"][0])
            passage, tier = snippet(page.text, sought), candidate.signals.tier
            explanation = {name: round(part, 4) for name, part in parts.items()}
            hits.append(Hit(page.url, page.title, passage, page.date, round(score, 4), tier, explanation))
        return Results(hits, relaxed, len(ranked) > end, len(ranked), behind, found.deepest_tier)

    def count_hit(self, url: str) -> bool:
        """Tell the crawl that a result was chosen. False, with nothing counted, if the URL is none."""
        with self._lock:
            with explained(self._folder):
                self._refresh()
                known = self._catalogue.has(encodable(url))
            if known:
                self._store.send([{"kind": HIT, "url": url}])
        return known
