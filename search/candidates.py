"""Gathers the pages that are worth ranking for one query, from as few tiers as will do."""

from collections import Counter
from heapq import nlargest
from operator import itemgetter

from tantivy import DocAddress, Searcher
from tantivy import Query as Match

from scrapy_forager.search.catalogue import Catalogue
from scrapy_forager.search.matching import Demand, Matcher, any_of, in_tiers, narrowed, without_sites
from scrapy_forager.search.ranking import Candidate
from scrapy_forager.search.tiers import TIER_ENDS, TIERS

_ENOUGH = 50  # matches, for the other signals to reorder
_CROWDED = 0.25  # of the candidates, from one site

Hits = list[tuple[float, DocAddress]]


class Candidates:
    def __init__(self, searcher: Searcher, catalogue: Catalogue, wanted: int) -> None:
        self._searcher = searcher
        self._catalogue = catalogue
        # In whole steps, so that neighbouring pages of results are cut from one order.
        self._size = (wanted // _ENOUGH + 1) * _ENOUGH
        self.pages: list[Candidate] = []
        self.addresses: dict[int, DocAddress] = {}
        self.deepest_tier = 0

    def gather(self, matcher: Matcher) -> bool:
        """Whether the query had to be relaxed."""
        if (strict := matcher.strict()) is None:
            return False
        if hits := self._descend(strict):
            self._admit(hits + self._exact(strict.match, matcher))
            self._add_other_sites(strict.match, matcher)
            return False
        for demand in matcher.relaxed():
            if hits := self._descend(demand):
                self._admit(hits)
                self._add_other_sites(demand.match, matcher)
                return True
        return False

    def _descend(self, demand: Demand) -> Hits:
        """Each search has a fixed cost, so tiers that are not expected to be enough are searched at once."""
        hits: Hits = []
        done, expected = 0, float(demand.most)
        while expected and len(hits) < self._size and done < TIERS[-1]:
            enough = (tier for tier in TIERS[done:] if expected * TIER_ENDS[tier - 1] >= self._size)
            last = next(enough, TIERS[-1])
            tiers = TIERS[done:last]
            hits += self._best(demand.match if tiers == TIERS else narrowed(demand.match, in_tiers(tiers)))
            done, expected = last, max(len(hits), 1) / TIER_ENDS[last - 1]
        self.deepest_tier = done or TIERS[-1]
        return hits

    def _exact(self, match: Match, matcher: Matcher) -> Hits:
        """The exact matches in the tiers that were not searched."""
        upper, lower = TIERS[: self.deepest_tier], TIERS[self.deepest_tier :]
        if not lower:
            return []
        exact, verbatim = matcher.named(), matcher.verbatim()
        # Where the upper tiers have a page of results that are as exact, more are not worth their cost.
        if verbatim and len(self._best(narrowed(verbatim, in_tiers(upper)))) < self._size // 5:
            exact = any_of([exact, verbatim])
        return self._best(narrowed(match, in_tiers(lower), exact))

    def _add_other_sites(self, match: Match, matcher: Matcher) -> None:
        if len(self.pages) >= self._size and not matcher.names_site and self._catalogue.has_several_sites():
            sites = Counter(candidate.signals.site for candidate in self.pages)
            if crowded := [site for site, count in sites.items() if count > _CROWDED * len(self.pages)]:
                left_out = sum(self._searcher.doc_freq("site", site) for site in crowded)
                most = max(self._searcher.num_docs - left_out, 1)
                deepest = self.deepest_tier
                self._admit(self._descend(Demand(without_sites(match, crowded), most)))
                self.deepest_tier = deepest

    def _best(self, match: Match) -> Hits:
        return self._searcher.search(match, self._size, count=False).hits

    def _admit(self, hits: Hits) -> None:
        hits = nlargest(self._size, hits, key=itemgetter(0))
        keys = [int(key or 0) for key in self._searcher.fast_field_values("key", [at for _, at in hits])]
        signals = self._catalogue.signals(keys)
        for key, (relevance, address) in zip(keys, hits, strict=True):
            if key in signals and key not in self.addresses:  # without one, an update is taking it out
                self.pages.append(Candidate(key, relevance, signals[key]))
                self.addresses[key] = address
