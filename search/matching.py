"""A query in tantivy's terms: which pages match, and their relevance.

The text counts by BM25. In the short fields a word counts once, by its rarity: BM25 would mark down a
reference page for having many headings, though one of them is just what was asked for.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from math import ceil, log

from tantivy import FieldType, Occur, Searcher
from tantivy import Query as Match

from scrapy_forager.search.folder import SCHEMA
from scrapy_forager.search.query import Query, Word
from scrapy_forager.search.synonyms import Stems, Synonyms, grouped

# The weight of each field: for a word's stems, for its form, and for the whole query as a phrase.
_BY_STEM = {"title": 1.3, "headings": 0.5, "keywords": 0.6, "anchors": 0.8, "text": 0.35}
_BY_FORM = {"names": 0.7, "leads": 1.2, "words": 0.85}
_AS_PHRASE = {"title": 0.3, "headings": 0.1, "anchors": 0.2, "text": 0.9}
_AS_LABEL = 0.6
_LONG_FIELDS = ("text", "words")


class Matcher:
    def __init__(self, query: Query, synonyms: Synonyms, searcher: Searcher) -> None:
        self._query = query
        self._searcher = searcher
        self._groups = list(grouped(query.words, synonyms))
        self._required = [*map(self._by_stem, query.phrases), *_filters(query)]
        self._whole = list(self._whole_matches())

    @property
    def sought(self) -> list[Stems]:
        """What a snippet should mark."""
        said = [word.stems for word in (*self._query.phrases, *self._query.words)]
        return list(dict.fromkeys(said + [stems for _, others in self._groups for stems in others]))

    def strict(self) -> Match | None:
        """All the words. None for a query with nothing to look for."""
        words = self._words(loosely=False)
        return self._scored([*words, *self._required]) if words or self._required else None

    def relaxed(self) -> Iterator[Match]:
        """Ever fewer of the words. Phrases and filters always hold."""
        words = self._words(loosely=True)
        has_parts = any(len(word.stems) > 1 for word in self._query.words)
        for count in dict.fromkeys([len(words), len(words) - 1, ceil(len(words) / 2), min(len(words), 1)]):
            if count > 0 and (has_parts or count < len(words)):
                yield self._scored([any_of(words, count), *self._required])
        if self._query.phrases and words:
            yield self._scored(self._required)

    def exact(self) -> Match:
        """The pages that have the query as a phrase; for one word, in a short field."""
        stems = self._query.stems
        if len(stems) == 1:
            return any_of(_in(field, stems) for field in _BY_STEM if field not in _LONG_FIELDS)
        return any_of(self._whole)

    def _scored(self, required: Sequence[Match]) -> Match:
        clauses = [(Occur.Must, match) for match in required] + [(Occur.Should, m) for m in self._whole]
        return Match.boolean_query(clauses)

    def _words(self, *, loosely: bool) -> list[Match]:
        matches = []
        for words, others in self._groups:
            own = all_of(self._word(word, loosely=loosely) for word in words)
            synonyms = [self._by_stem(Word(stems)) for stems in others]
            matches.append(Match.disjunction_max_query([own, *synonyms]) if others else own)
        return matches

    def _word(self, word: Word, *, loosely: bool) -> Match:
        rarity = self._rarity(word)
        forms = [_weighed(field, [word.form or ""], weight, rarity) for field, weight in _BY_FORM.items()]
        stems = {field: _weighed(field, word.stems, weight, rarity) for field, weight in _BY_STEM.items()}
        if word.is_chinese and not loosely:
            # Its characters may also stand together by chance, as the end of a word and the start of another.
            short = [(Occur.Should, match) for field, match in stems.items() if field not in _LONG_FIELDS]
            return Match.boolean_query([(Occur.Must, any_of(forms)), *short])
        if loosely and "_" in (word.form or ""):
            return any_of([*forms, all_of(self._by_stem(Word((stem,))) for stem in word.stems)])
        return any_of([*forms, *stems.values()])

    def _by_stem(self, word: Word) -> Match:
        rarity = self._rarity(word)
        return any_of(_weighed(field, word.stems, weight, rarity) for field, weight in _BY_STEM.items())

    def _whole_matches(self) -> Iterator[Match]:
        query = self._query
        rarity = sum(map(self._rarity, (*query.words, *query.phrases)))
        if query.label:
            yield _weighed("labels", [query.label], _AS_LABEL, rarity)
        if len(query.stems) > 1:
            yield from (_weighed(field, query.stems, weight, rarity) for field, weight in _AS_PHRASE.items())

    def _rarity(self, word: Word) -> float:
        """BM25's inverse document frequency. A phrase is taken to be as rare as its rarest word."""
        searcher = self._searcher
        if word.form and len(word.stems) > 1:
            pages = searcher.doc_freq("words", word.form)
        else:
            pages = min(searcher.doc_freq("text", stem) for stem in word.stems)
        # Replaced pages are counted until their files are merged.
        return log(1 + (max(searcher.num_docs - pages, 0) + 0.5) / (pages + 0.5))


def _weighed(field: str, terms: Sequence[str], weight: float, rarity: float) -> Match:
    if field in _LONG_FIELDS:
        return Match.boost_query(_in(field, terms), weight)
    return Match.const_score_query(_in(field, terms), weight * rarity)


def _in(field: str, terms: Sequence[str]) -> Match:
    if len(terms) == 1:
        return Match.term_query(SCHEMA, field, terms[0], "freq")
    return Match.phrase_query(SCHEMA, field, list(terms))


def _filters(query: Query) -> Iterator[Match]:
    if query.sites:
        yield unscored(any_of(_in("within", [place]) for place in query.sites))
    if query.after or query.before:
        first, end = (query.after or date.min).toordinal(), (query.before or date.max).toordinal()
        yield unscored(Match.range_query(SCHEMA, "day", FieldType.Integer, first, end, include_upper=False))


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
