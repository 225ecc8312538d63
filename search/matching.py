"""A query in tantivy's terms: which pages match, and their relevance.

The text counts by BM25. In the short fields a word counts once, by its rarity: BM25 would mark down a
reference page for having many headings, though one of them is just what was asked for.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from math import ceil, log
from typing import NamedTuple

from tantivy import FieldType, Occur, Searcher
from tantivy import Query as Match

from scrapy_forager.search.folder import FIRST_WORDS, SCHEMA
from scrapy_forager.search.query import Query, Word
from scrapy_forager.search.synonyms import Stems, Synonyms, grouped

# The weight of each field: for a word's stems, for its form, and for the whole query as a phrase.
_BY_STEM = {"title": 1.3, "headings": 0.5, "keywords": 0.6, "anchors": 0.8}
_BY_FORM = {"names": 0.7, FIRST_WORDS: 1.2}
_AS_PHRASE = {"title": 0.3, "headings": 0.1, "anchors": 0.2}
_AS_LABEL = 0.6
_TEXT_BY_STEM, _TEXT_BY_FORM, _TEXT_AS_PHRASE = 0.35, 0.85, 0.9


class Demand(NamedTuple):
    match: Match
    most: int  # pages that can meet it, or about so many


class Matcher:
    def __init__(self, query: Query, synonyms: Synonyms, searcher: Searcher) -> None:
        self._query = query
        self.names_site = len(query.sites) == 1
        self._searcher = searcher
        self._groups = list(grouped(query.words, synonyms))
        self._synonyms = [Word(stems) for _, others in self._groups for stems in others]
        self._fixed = [*map(self._in_text, query.phrases), *self._filters()]
        self._in_short_fields = any_of(self._short_field_matches())
        self._as_written = [
            Match.boost_query(_in("words", [word.form or ""]), _TEXT_BY_FORM) for word in query.words
        ]
        # A query of one phrase or word demands this anyway.
        self._phrase = _in("text", query.stems) if len(query.words) + len(query.phrases) > 1 else None

    @property
    def sought(self) -> list[Stems]:
        """What a snippet should mark."""
        words = (*self._query.phrases, *self._query.words, *self._synonyms)
        return list(dict.fromkeys(word.stems for word in words))

    def strict(self) -> Demand | None:
        """All the words. None for a query with nothing to look for."""
        demands = [*self._words(loosely=False), *self._fixed]
        return self._scored(_all(demands)) if demands else None

    def relaxed(self) -> Iterator[Demand]:
        """Ever fewer of the words. Phrases and filters always hold."""
        words = [demand for demand in self._words(loosely=True) if demand.most]
        for count in dict.fromkeys([len(words), len(words) - 1, ceil(len(words) / 2), min(len(words), 1)]):
            if count > 0:
                yield self._scored(_all([_some(words, count), *self._fixed]))
        if self._query.phrases and self._query.words:
            yield self._scored(_all(self._fixed))

    def verbatim(self) -> Match | None:
        """The pages that have the whole query as a phrase or, if it is one word, as it was written."""
        exact = self._phrase or next(iter(self._as_written), None)
        return exact and all_of([exact, *(demand.match for demand in self._fixed)])

    def named(self) -> Match:
        """The pages that have the whole query in a short field."""
        return any_of(_in(field, self._query.stems) for field in _BY_STEM if self._query.stems)

    def _scored(self, demand: Demand) -> Demand:
        # Tantivy reads a union to its end, but skips within an optional clause that stands alone.
        phrase = [Match.boost_query(self._phrase, _TEXT_AS_PHRASE)] if self._phrase else []
        match = demand.match
        for bonus in (*self._as_written, *phrase, self._in_short_fields):
            match = Match.boolean_query([(Occur.Must, match), (Occur.Should, bonus)])
        return Demand(match, demand.most)

    def _words(self, *, loosely: bool) -> Iterator[Demand]:
        for words, others in self._groups:
            own = _all([self._word(word, loosely=loosely) for word in words])
            yield _some([own, *(self._in_text(Word(stems)) for stems in others)], 1)

    def _word(self, word: Word, *, loosely: bool) -> Demand:
        if word.is_chinese and not loosely:
            # Its characters may also stand together by chance, as the end of a word and the start of another.
            form = word.form or ""
            return Demand(unscored(_in("words", [form])), self._searcher.doc_freq("words", form))
        if loosely and "_" in (word.form or ""):
            return _all([self._in_text(Word((stem,))) for stem in word.stems])
        return self._in_text(word)

    def _in_text(self, word: Word) -> Demand:
        return Demand(Match.boost_query(_in("text", word.stems), _TEXT_BY_STEM), self._most_with(word.stems))

    def _filters(self) -> Iterator[Demand]:
        query, searcher = self._query, self._searcher
        if query.sites:
            match = any_of(_in("within", [place]) for place in query.sites)
            yield Demand(unscored(match), sum(searcher.doc_freq("within", place) for place in query.sites))
        if query.after or query.before:
            first, end = (query.after or date.min).toordinal(), (query.before or date.max).toordinal()
            match = Match.range_query(SCHEMA, "day", FieldType.Integer, first, end, include_upper=False)
            yield Demand(unscored(match), searcher.num_docs)

    def _short_field_matches(self) -> Iterator[Match]:
        query, whole = self._query, 0.0
        for word in (*query.words, *query.phrases, *self._synonyms):
            rarity = self._rarity(word)
            whole += rarity * (word not in self._synonyms)
            yield from _worth(word.stems, _BY_STEM, rarity)
            yield from _worth([word.form], _BY_FORM, rarity) if word.form else ()
        if query.label:
            yield from _worth([query.label], {"labels": _AS_LABEL}, whole)
        if len(query.words) + len(query.phrases) > 1:
            yield from _worth(query.stems, _AS_PHRASE, whole)

    def _rarity(self, word: Word) -> float:
        """BM25's inverse document frequency. A phrase is taken to be as rare as its rarest word."""
        searcher = self._searcher
        has_parts = word.form and len(word.stems) > 1
        pages = (has_parts and searcher.doc_freq("words", word.form)) or self._most_with(word.stems)
        # Replaced pages are counted until their files are merged.
        return log(1 + (max(searcher.num_docs - pages, 0) + 0.5) / (pages + 0.5))

    def _most_with(self, stems: Stems) -> int:
        return min(self._searcher.doc_freq("text", stem) for stem in stems)


def _all(demands: Sequence[Demand]) -> Demand:
    if len(demands) == 1:
        return demands[0]
    return Demand(all_of(demand.match for demand in demands), min(demand.most for demand in demands))


def _some(demands: Sequence[Demand], count: int) -> Demand:
    if count == len(demands):
        return _all(demands)
    rarest = sorted(demand.most for demand in demands)[: len(demands) - count + 1]
    return Demand(any_of((demand.match for demand in demands), count), sum(rarest))


def _worth(terms: Sequence[str], weights: Mapping[str, float], rarity: float) -> Iterator[Match]:
    return (Match.const_score_query(_in(field, terms), weight * rarity) for field, weight in weights.items())


def _in(field: str, terms: Sequence[str]) -> Match:
    if len(terms) == 1:
        return Match.term_query(SCHEMA, field, terms[0], "freq")
    return Match.phrase_query(SCHEMA, field, list(terms))


def in_tiers(tiers: Iterable[int]) -> Match:
    return any_of(Match.term_query(SCHEMA, "tier", tier, "basic") for tier in tiers)


def narrowed(match: Match, *filters: Match) -> Match:
    return all_of([match, *map(unscored, filters)])


def without_sites(match: Match, sites: Iterable[str]) -> Match:
    return Match.boolean_query([(Occur.Must, match), *((Occur.MustNot, _in("site", [s])) for s in sites)])


def unscored(match: Match) -> Match:
    return Match.const_score_query(match, 0.0)


def all_of(matches: Iterable[Match]) -> Match:
    return Match.boolean_query([(Occur.Must, match) for match in matches])


def any_of(matches: Iterable[Match], at_least: int = 1) -> Match:
    return Match.boolean_query([(Occur.Should, match) for match in matches], at_least)
