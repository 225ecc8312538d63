"""Parts of relevance that have no weight until one is learned."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import chain
from math import log

import numpy as np
from tantivy import Searcher

from scrapy_forager.search.analysis import by_character, normal, stemmer, stems
from scrapy_forager.search.candidates import Candidates
from scrapy_forager.search.documents import StoredPage
from scrapy_forager.search.learning.model import Grades
from scrapy_forager.search.matching import PART_WEIGHTS
from scrapy_forager.search.ranking import Candidate

ALL_PARTS = (*PART_WEIGHTS, "feedback", "judged")

_FEEDBACK_FROM = 10  # of the most relevant pages
_FEEDBACK_TO = 30
_OPENING = 1_000  # characters of a page that are compared
_TERMS_KEPT = 50_000


class LearnedParts:
    """For one state of the index, and one set of judgements."""

    def __init__(self, searcher: Searcher, grades: Grades) -> None:
        @lru_cache(_TERMS_KEPT)
        def rarity(term: str) -> float:
            return log(1 + searcher.num_docs / (searcher.doc_freq("text", term) + 1))

        self._rarity = rarity
        self._queries = defaultdict[str, list[tuple[frozenset[str], float]]](list)
        for query, pages in grades.items():
            terms, best = frozenset(stems(query)), max(pages.values(), default=0)
            for url in filter(pages.get, pages):
                self._queries[url].append((terms, pages[url] / best))

    def pool(
        self, found: Candidates, query: str, parts: Collection[str], *, held_out: bool
    ) -> list[Candidate]:
        """With the named parts. A query that is `held_out` does not see its own judgements."""
        pool, added = found.pool(parts=parts), dict[str, Mapping[int, float]]()
        if "feedback" in parts:
            leading = [
                one.key for one in sorted(pool, key=lambda one: (-one.relevance, one.key))[:_FEEDBACK_TO]
            ]
            added["feedback"] = dict(zip(leading, self._feedback(map(found.page, leading)), strict=True))
        if "judged" in parts:
            terms = frozenset(stems(query))
            added["judged"] = {one.key: self._judged(one.url, terms, held_out=held_out) for one in pool}
        best = max((one.relevance for one in pool), default=0)
        return [
            one._replace(parts={**one.parts, **{name: best * added[name].get(one.key, 0) for name in added}})
            for one in pool
        ]

    def _feedback(self, pages: Iterable[StoredPage]) -> list[float]:
        """Pseudo-relevance feedback: how like the first pages each one is, by the cosine of their tf-idf."""
        counts = [Counter(_terms(page)) for page in pages]
        shared = [term for term, many in Counter(chain.from_iterable(counts)).items() if many > 1]
        if not shared:
            return [0] * len(counts)
        columns = {term: at for at, term in enumerate(shared)}
        vectors = np.zeros((len(counts), len(shared)))
        for vector, count in zip(vectors, counts, strict=True):
            terms = [term for term in count if term in columns]
            vector[[columns[term] for term in terms]] = [count[term] for term in terms]
        vectors = np.log1p(vectors) * [self._rarity(term) for term in shared]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
        cosines = vectors @ vectors[:_FEEDBACK_FROM].T
        np.fill_diagonal(cosines, 0)  # a page is no evidence for itself
        likeness = cosines @ (1 / np.arange(1, cosines.shape[1] + 1))
        return list(map(float, likeness / (likeness.max() or 1)))

    def _judged(self, url: str, terms: frozenset[str], *, held_out: bool) -> float:
        """The squared cosine with the nearest query for which the page was judged relevant."""
        return max(
            (
                grade * self._mass(terms & other) ** 2 / (self._mass(terms) * self._mass(other) or 1)
                for other, grade in self._queries.get(url, ())
                if not (held_out and other == terms)
            ),
            default=0,
        )

    def _mass(self, terms: Iterable[str]) -> float:
        return sum(self._rarity(term) ** 2 for term in terms)


def _terms(page: StoredPage) -> list[str]:
    return stemmer(page.language).analyze(by_character(normal(f"{page.title}\n{page.text[:_OPENING]}")))
