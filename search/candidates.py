"""The pages that match one query: a pool for the ranking to reorder, and the rest by relevance.

The pool depends on neither the weights nor the page of results, so all pages are cut from one order.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from math import log2

from tantivy import DocAddress, Searcher
from tantivy import Query as Match

from scrapy_forager.search.catalogue import Catalogue
from scrapy_forager.search.documents import StoredPage
from scrapy_forager.search.folder import LISTING_WEIGHT
from scrapy_forager.search.matching import (
    PART_WEIGHTS,
    Matcher,
    few_of,
    filtered,
    one_of,
    unscored,
    with_bonuses,
    without,
)
from scrapy_forager.search.ranking import Candidate
from scrapy_forager.search.results import Hit
from scrapy_forager.search.snippets import snippet

_MOST_RELEVANT = 100
_RESERVED = 20  # further places for the first tier, and as many for other sites
_CROWDED = 0.25  # of the pool, from one site
_FULL_PAGE = 10
_AS_LISTING = 0.9  # the most that a listing keeps of its relevance
_BELOW_LISTED = 0.75  # and the most that it has of the best page that it lists


class Candidates:
    def __init__(self, searcher: Searcher, catalogue: Catalogue, matcher: Matcher) -> None:
        self._searcher = searcher
        self._catalogue = catalogue
        self._matcher = matcher
        self._addresses: dict[int, DocAddress] = {}
        self._match = matcher.any_word()
        self._scores = self._best(self._match, _MOST_RELEVANT)
        if len(self._scores) < _FULL_PAGE:
            matcher.loosen()
            self._match = matcher.any_word()
            self._scores = self._best(self._match, _MOST_RELEVANT)
        self.total = len(self._scores)
        if self.total == _MOST_RELEVANT:
            self.total = self._count(self._match)
            self._scores |= self._best(filtered(self._match, one_of("tier", [1])), _RESERVED)
            self._scores |= self._of_other_sites()

    def is_relaxed(self) -> bool:
        return bool(self.total and self._matcher.sought) and not self._count(self._matcher.all_words())

    def pool(self, *, parts: Collection[str] = ()) -> list[Candidate]:
        by_position = self._scored(self._matcher.by_position())
        by_part = {name: self._scored(some) for name, some in self._matcher.parts.items() if name in parts}
        addresses = [self._addresses[key] for key in self._scores]
        weights = dict(zip(self._scores, self._searcher.fast_field_values("weight", addresses), strict=True))
        whole = {key: self._scores[key] / log2(2 + (weights[key] or 0)) + by_position[key] for key in weights}
        losses = self._losses({key for key, weight in weights.items() if weight == LISTING_WEIGHT}, whole)
        pool = []
        # A page has no row while an update is taking it out.
        for key, (url, signals) in self._catalogue.signals(self._scores).items():
            score, loss = whole[key], losses.get(key, 0)
            own = {name: scores[key] for name, scores in by_part.items()} | {"listing": -loss}
            pool.append(
                Candidate(key, score - PART_WEIGHTS["listing"] * loss, signals, url, own if parts else {})
            )
        return pool

    def rest(self, pool: Iterable[Candidate], start: int, end: int) -> dict[int, float]:
        """Some of the pages after the pool, each with its score against the best of them."""
        if start >= (end := min(end, self.total)):
            return {}
        match = without(self._match, [one_of("key", (candidate.key for candidate in pool))])
        scores = self._best(match, end)
        best = max(scores.values(), default=0) or 1
        return {key: scores[key] / best for key in list(scores)[start:]}

    def page(self, key: int) -> StoredPage:
        return StoredPage.unpacked(self._searcher.doc(self._addresses[key])["page"][0])

    def hit(self, key: int, score: float, parts: Mapping[str, float]) -> Hit:
        stored = self._searcher.doc(self._addresses[key])
        page = StoredPage.unpacked(stored["page"][0])
        passage = snippet(page.text, [word.text for word in self._matcher.sought], page.language)
        explanation = {name: round(part, 4) for name, part in parts.items()}
        return Hit(page.url, page.title, passage, page.date, round(score, 4), stored["tier"][0], explanation)

    def _losses(self, listings: set[int], scores: Mapping[int, float]) -> dict[int, float]:
        """A listing gives way to the matches that it links to by a word of the query.

        Otherwise it loses little, since it may be the best there is, or no listing at all.
        """
        listed: dict[int, float] = {}
        for source, target, anchor in self._catalogue.links(listings, scores.keys() - listings):
            if scores[target] > listed.get(source, 0) and self._matcher.is_in(anchor):
                listed[source] = scores[target]
        left = {key: min(scores[key] / 2, best * _BELOW_LISTED) for key, best in listed.items()}
        return {
            key: (scores[key] - left.get(key, scores[key] * _AS_LISTING)) / PART_WEIGHTS["listing"]
            for key in listings
        }

    def _of_other_sites(self) -> dict[int, float]:
        if self._matcher.names_site or not self._catalogue.has_several_sites():
            return {}
        sites = Counter(signals.site for _, signals in self._catalogue.signals(self._scores).values())
        crowded = [site for site, count in sites.items() if count > _CROWDED * len(self._scores)]
        return self._best(without(self._match, [one_of("site", crowded)]), _RESERVED) if crowded else {}

    def _scored(self, matches: Iterable[Match]) -> dict[int, float]:
        match = with_bonuses(unscored(few_of("key", self._scores)), matches)
        return self._keyed(self._searcher.search(match, len(self._scores) + 1, count=False).hits)

    def _best(self, match: Match, limit: int) -> dict[int, float]:
        """Ties keep the order of the index."""
        return self._keyed(self._searcher.search(match, limit, count=False, weight_by_field="weight").hits)

    def _keyed(self, hits: list[tuple[float, DocAddress]]) -> dict[int, float]:
        addresses = [address for _, address in hits]
        keys = [int(key or 0) for key in self._searcher.fast_field_values("key", addresses)]
        self._addresses.update(zip(keys, addresses, strict=True))
        return {key: score for key, (score, _) in zip(keys, hits, strict=True)}

    def _count(self, match: Match) -> int:
        # An aggregation computes no scores, as a search would.
        counted = self._searcher.aggregate(match, {"pages": {"value_count": {"field": "weight"}}})
        return int(counted["pages"]["value"])
