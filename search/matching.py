"""A query in tantivy's terms: which pages match, and their relevance."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from math import ceil

from tantivy import FieldType, Occur
from tantivy import Query as Match

from scrapy_forager.search.folder import SCHEMA, STEMMED
from scrapy_forager.search.query import Query, Word
from scrapy_forager.search.synonyms import Stems, Synonyms, grouped

# The weight of each field's BM25: for a word's stems, for its form, and for the query as a whole.
STEM_WEIGHTS = {"title": 0.5, "headings": 0.3, "keywords": 0.3, "anchors": 0.3, "text": 1.0}
FORM_WEIGHTS = {"names": 0.5, "words": 0.5}
WHOLE_WEIGHTS = {"labels": 1.0, "title": 0.3, "headings": 0.3, "anchors": 0.3, "text": 0.5}
_SYNONYM_WEIGHT = 0.8


class Matcher:
    def __init__(self, query: Query, synonyms: Synonyms) -> None:
        self._query = query
        self._groups = list(grouped(query.words, synonyms))
        self._required = [*(_anywhere(phrase.stems) for phrase in query.phrases), *_filters(query)]
        self._whole = self._whole_matches()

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
        counts = {len(words) - 1, ceil(len(words) / 2), 1} - {len(words)} | {len(words) * has_parts}
        for count in sorted(counts, reverse=True):
            if 0 < count <= len(words):
                yield self._scored([any_of(words, count), *self._required])
        if self._query.phrases and words:
            yield self._scored(self._required)

    def exact(self) -> Match:
        """The pages that say just what the query does."""
        stems = self._query.label.split()
        if len(stems) == 1:
            return any_of([*self._whole, _in("title", stems)])
        return any_of(self._whole)

    def _scored(self, required: Sequence[Match]) -> Match:
        clauses = [(Occur.Must, match) for match in required] + [(Occur.Should, m) for m in self._whole]
        return Match.boolean_query(clauses)

    def _words(self, *, loosely: bool) -> list[Match]:
        matches = []
        for words, others in self._groups:
            own = all_of(_word(word, loosely=loosely) for word in words)
            synonyms = [Match.boost_query(_anywhere(stems), _SYNONYM_WEIGHT) for stems in others]
            matches.append(Match.disjunction_max_query([own, *synonyms]) if others else own)
        return matches

    def _whole_matches(self) -> list[Match]:
        label = self._query.label
        stems = label.split()
        return [
            Match.boost_query(_in(field, [label] if field == "labels" else stems), weight)
            for field, weight in WHOLE_WEIGHTS.items()
            if len(stems) > (field != "labels")
        ]


def _word(word: Word, *, loosely: bool) -> Match:
    as_written = any_of(Match.boost_query(_in(f, [word.form or ""]), w) for f, w in FORM_WEIGHTS.items())
    if word.is_chinese and not loosely:
        # Its characters may also stand together by chance, at the end of one word and the start of the next.
        short_fields = _anywhere(word.stems, [field for field in STEMMED if field != "text"])
        return Match.boolean_query([(Occur.Must, as_written), (Occur.Should, short_fields)])
    if loosely and not word.is_chinese and len(word.stems) > 1 and "_" in (word.form or ""):
        return any_of([as_written, all_of(_anywhere([stem]) for stem in word.stems)])
    return any_of([as_written, _anywhere(word.stems)])


def _anywhere(stems: Sequence[str], fields: Sequence[str] = STEMMED) -> Match:
    return any_of(Match.boost_query(_in(field, stems), STEM_WEIGHTS[field]) for field in fields)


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
