"""A query in tantivy's terms: which pages match, and the parts of their relevance.

The text counts by BM25. In the short fields a word counts once, by its rarity: BM25 would mark down a
reference page for having many headings, though one of them is just what was asked for.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cache, partial
from itertools import combinations, pairwise
from math import log

from tantivy import FieldType, Occur, Searcher
from tantivy import Query as Match

from scrapy_forager.search.analysis import ENGLISH, label, stems
from scrapy_forager.search.folder import FIRST_WORDS, SCHEMA
from scrapy_forager.search.query import Choice, Query, Word, phrase_of, words_in
from scrapy_forager.search.stop_words import QUESTION_WORDS, is_stop_word
from scrapy_forager.search.synonyms import Synonyms, with_synonyms

# Relevance is the sum of its parts by these weights.
PART_WEIGHTS = {
    "text": 0.6,
    "as_typed": 0.3,
    "title": 0.4,
    "headings": 0.2,
    "keywords": 0.3,
    "anchors": 0.4,
    "names": 0.5,
    "first_words": 0.7,
    "whole_name": 0.9,
    "all_words": 0.2,
    "phrase": 0.5,
    "nearness": 0.1,
    "listing": 0.5,  # this part is negative: a share of the weighted sum of the others
}
_BY_POSITION = ("phrase", "nearness")  # too slow to compute for every page that matches
_SPARE = 0.01  # the weight of what only fills the page
_LONGEST_NAME = 8  # words


class Finder:
    """Finds words in an index, on each page by the stems of that page's language."""

    def __init__(self, searcher: Searcher) -> None:
        self.searcher = searcher
        self.languages = [name for name, _ in searcher.terms_with_prefix("language", "")] or [ENGLISH]
        self._pages_with = cache(searcher.doc_freq)

    def stemmed(self, field: str, word: Word) -> Match:
        return self._by_language(partial(stems, word.text), partial(self._evened, field, word))

    def named(self, text: str) -> Match | None:
        """The pages with just that as a title, a heading or an anchor."""
        if not any(self._pages_with("labels", label(text, language)) for language in self.languages):
            return None
        return self._by_language(lambda language: (label(text, language),), partial(_in, "labels"))

    def in_text(self, word: Word) -> Match:
        match = self.stemmed("text", word)
        if not word.form or (self.languages == [ENGLISH] and not word.is_chinese):
            return match
        # Chinese characters may stand together by chance, as the end of a word and the start of another.
        # Other stemmers than the English one heed accents, which a query may lack.
        return (all_of if word.is_chinese else any_of)([match, unscored(_in("words", [word.form]))])

    def has_form(self, word: Word) -> int:
        return self._pages_with("words", word.form) if word.form else 0

    def rarity(self, word: Word) -> float:
        """A phrase is taken to be as rare as its rarest word."""
        pages = len(stems(word.text)) > 1 and self.has_form(word)
        return self._idf(pages or max(self._most_with(stems(word.text, name)) for name in self.languages))

    def _by_language(
        self, terms_in: Callable[[str], tuple[str, ...]], match_for: Callable[[Sequence[str]], Match]
    ) -> Match:
        languages = defaultdict(list)
        for language in self.languages:
            languages[terms_in(language)].append(language)
        if len(languages) == 1:
            return match_for(*languages)
        return any_of(
            filtered(match_for(terms), one_of("language", names)) for terms, names in languages.items()
        )

    def _evened(self, field: str, word: Word, terms: Sequence[str]) -> Match:
        """A stem is no rarer for being that of a language with few pages."""
        if len(terms) != 1 or len(self.languages) == 1:
            return _in(field, terms)
        return Match.boost_query(_in(field, terms), self.rarity(word) / self._idf(self._most_with(terms)))

    def _most_with(self, terms: Sequence[str]) -> int:
        return min((self._pages_with("text", term) for term in terms), default=0)

    def _idf(self, pages: int) -> float:
        # Replaced pages are counted until their files are merged.
        return log(1 + (max(self.searcher.num_docs - pages, 0) + 0.5) / (pages + 0.5))


class Matcher:
    def __init__(self, query: Query, synonyms: Synonyms, finder: Finder, hidden: Sequence[Match]) -> None:
        self.names_site = len(query.sites) == 1
        self._finder = finder
        choices = list(with_synonyms(query.choices, synonyms))
        self._choices = [choice for choice in choices if not self._is_stop_word(choice)] or choices
        self._stop_words = [choice for choice in choices if choice not in self._choices]
        self._said = self._without_opening([choice[0] for choice in choices])
        phrased = [
            own
            for choice in query.choices
            if _has_phrase(choice)
            for own in with_synonyms([choice], synonyms)
        ]
        self._required = [*_filters(query), *map(self._has, phrased)]
        self._excluded = [*hidden, *map(finder.in_text, query.excluded)]
        self._excluded += [one_of("within", query.excluded_sites)] * bool(query.excluded_sites)
        self.sought = [word for choice in self._choices for words in choice for word in words]
        self.parts = self._parts()

    def any_word(self) -> Match:
        """The pages that match, scored by the parts that need no positions."""
        if not self._choices:
            return self._filtered(unscored(Match.all_query()) if self._required else Match.empty_query())
        text, *others = self._weighted(name for name in self.parts if name not in _BY_POSITION)
        return self._filtered(with_bonuses(text, [any_of(others)]))

    def loosen(self) -> None:
        """Let more pages match, behind the others."""
        self.parts["text"].append(Match.boost_query(any_of(self._spare()), _SPARE))

    def all_words(self) -> Match:
        return self._filtered(all_of(map(self._has, self._choices)))

    def by_position(self) -> list[Match]:
        """The rest of relevance."""
        return self._weighted(_BY_POSITION)

    def is_in(self, text: str) -> bool:
        """Whether a short text has any of the words."""
        return any(
            {*stems(word.text, language)} <= {*stems(text, language)}
            for language in self._finder.languages
            for word in self.sought
        )

    def _weighted(self, names: Iterable[str]) -> list[Match]:
        return [Match.boost_query(any_of(self.parts[name]), PART_WEIGHTS[name]) for name in names]

    def _filtered(self, match: Match) -> Match:
        return without(filtered(match, *self._required), self._excluded)

    def _parts(self) -> dict[str, list[Match]]:
        finder = self._finder
        scorers: dict[str, Callable[[Word], Match]] = {
            "text": finder.in_text,
            "as_typed": partial(_as_typed, "words"),
            **{
                field: partial(self._once, finder.stemmed, field)
                for field in ("title", "headings", "keywords", "anchors")
            },
            "names": partial(self._once, _as_typed, "names"),
            "first_words": partial(self._once, _as_typed, FIRST_WORDS),
        }
        parts = {name: [_best(c, scorer) for c in self._choices] for name, scorer in scorers.items()}
        rarities = [sum(map(finder.rarity, words)) * self._counts(words) for words in self._said]
        counted = [at for at, rarity in enumerate(rarities) if rarity]
        every = Match.const_score_query(all_of(map(self._has, self._choices)), sum(rarities))
        return parts | {
            "whole_name": [Match.disjunction_max_query(list(self._names(rarities)))],
            "all_words": [every] * (len(self._choices) > 1),
            "phrase": [self._run(0, len(self._said))] if len(self._said) > 1 else [],
            "nearness": [self._run(first, last + 1) for first, last in pairwise(counted)],
        }

    def _names(self, rarities: Sequence[float]) -> Iterator[Match]:
        """Each run of the words that is a whole title, heading or anchor somewhere."""
        for start, end in combinations(range(len(rarities) + 1), 2):
            rarity = sum(rarities[start:end])
            is_likely = rarity and (end - start <= _LONGEST_NAME or end - start == len(rarities))
            if is_likely and (match := self._finder.named(self._words(start, end).text)):
                yield Match.const_score_query(match, rarity * rarity / sum(rarities))

    def _run(self, start: int, end: int) -> Match:
        return self._finder.stemmed("text", self._words(start, end))

    def _words(self, start: int, end: int) -> Word:
        return phrase_of(word for words in self._said[start:end] for word in words)

    def _once(self, find: Callable[[str, Word], Match], field: str, word: Word) -> Match:
        return Match.const_score_query(find(field, word), self._finder.rarity(word))

    def _has(self, choice: Choice) -> Match:
        return any_of(all_of(map(self._finder.in_text, words)) for words in choice)

    def _spare(self) -> Iterator[Match]:
        """Stop words, and the pieces of an identifier or a Chinese word that no page has."""
        yield from map(self._has, self._stop_words)
        for word in self.sought:
            if word.form and not self._finder.has_form(word):
                yield from (self._finder.stemmed("text", w) for w in words_in(word.text.replace("_", " ")))

    def _counts(self, words: Sequence[Word]) -> bool:
        return any(words == choice[0] for choice in self._choices)

    def _is_stop_word(self, choice: Choice) -> bool:
        [word, *others] = (word for words in choice for word in words)
        return bool(word.form) and not others and is_stop_word(word.text, self._finder.languages)

    def _without_opening(self, said: list[tuple[Word, ...]]) -> list[tuple[Word, ...]]:
        """A question without its `how do I`."""
        if said and said[0][0].form in QUESTION_WORDS:
            return said[next(at for at, words in enumerate(said) if self._counts(words)) :]
        return said


def _filters(query: Query) -> Iterator[Match]:
    if query.sites:
        yield one_of("within", query.sites)
    if query.after or query.before:
        first, end = (query.after or date.min).toordinal(), (query.before or date.max).toordinal()
        yield Match.range_query(SCHEMA, "day", FieldType.Integer, first, end, include_upper=False)


def _has_phrase(choice: Choice) -> bool:
    return any(word.form is None for words in choice for word in words)


def _best(choice: Choice, score: Callable[[Word], Match]) -> Match:
    """Only the best of the alternatives counts. One of several words counts only with all of them."""
    scores = [all_of(map(score, words)) for words in choice]
    return scores[0] if len(scores) == 1 else Match.disjunction_max_query(scores)


def _as_typed(field: str, word: Word) -> Match:
    return _in(field, [word.form] if word.form else [])


def _in(field: str, terms: Sequence[str]) -> Match:
    if len(terms) > 1:
        return Match.phrase_query(SCHEMA, field, list(terms))
    return Match.term_query(SCHEMA, field, terms[0], "freq") if terms else Match.empty_query()


def one_of(field: str, values: Iterable[str | int]) -> Match:
    return Match.term_set_query(SCHEMA, field, list(values))


def few_of(field: str, values: Iterable[int]) -> Match:
    """For a hundred keys in a large index, a union takes a seventh of the time of `one_of`."""
    return any_of(Match.term_query(SCHEMA, field, value, "basic") for value in values)


def filtered(match: Match, *filters: Match) -> Match:
    return all_of([match, *map(unscored, filters)])


def with_bonuses(match: Match, bonuses: Iterable[Match]) -> Match:
    # Tantivy reads a union to its end, but skips within an optional clause that stands alone.
    for bonus in bonuses:
        match = Match.boolean_query([(Occur.Must, match), (Occur.Should, bonus)])
    return match


def without(match: Match, others: Iterable[Match]) -> Match:
    return Match.boolean_query([(Occur.Must, match), *((Occur.MustNot, other) for other in others)])


def unscored(match: Match) -> Match:
    return Match.const_score_query(match, 0.0)


def all_of(matches: Iterable[Match]) -> Match:
    return Match.boolean_query([(Occur.Must, match) for match in matches])


def any_of(matches: Iterable[Match]) -> Match:
    return Match.boolean_query([(Occur.Should, match) for match in matches])
