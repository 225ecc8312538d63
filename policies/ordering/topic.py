"""How far a text, or a link's words, are about a topic.

Words of spaced scripts match in any inflection. Scripts without spaces are matched by pairs of characters,
which needs no dictionary.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from math import exp, sqrt
from os.path import commonprefix
from urllib.parse import unquote_plus

from Stemmer import Stemmer

from scrapy_forager.pages.terms import RUN, WORD

RELEVANT = 0.5  # the relevance from which a page is on the topic

_ACCENT = re.compile("[\u0300-\u036f]")
_FILLERS = frozenset(
    WORD.findall(
        "a about an and are as at be by for from how in into is it its of on or s that the their this to what"
        " with au aux d de des du et l la le les pour sur un une das der ein eine für im mit und von zu con"
        " del el en las los para por y da di e il и в для на о по с"
    )
) | frozenset("的和与及或了在是の")
_CHARACTERS_READ = 30_000  # a page shows its subject well before this
_CHARACTERS_A_MENTION = 2_000  # the longer a text, the more mentions it takes to be about a word
_CACHED = 16_384


class Topic:
    """Raises ValueError if the description has no word that tells pages apart."""

    def __init__(self, description: str) -> None:
        text = _folded(description)
        self._words = [word for word in dict.fromkeys(WORD.findall(text)) if word not in _FILLERS]
        self._pairs: dict[str, float] = {}
        for run in RUN.findall(text):
            if run not in _FILLERS:
                pairs = [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
                # About two characters make a word.
                self._pairs.update(dict.fromkeys(pairs, max(len(run) / 2, 1) / len(pairs)))
        self._weights = dict.fromkeys(self._words, 1.0) | self._pairs
        if not self._weights:
            raise ValueError(f"has no words to look for in {description!r}")
        # Some of the words may be synonyms, so a page need not have them all.
        self._enough = sqrt(sum(self._weights.values()))
        self._term_for = lru_cache(_CACHED)(self._find_term)
        self._terms_in = lru_cache(_CACHED)(self._find_terms)

    def relevance(self, title: str, text: str, language: str | None = None) -> float:
        """From 0 to 1, for a page."""
        language, text = _primary(language), text[:_CHARACTERS_READ]
        half = 1.5 + len(text.encode(errors="replace")) / _CHARACTERS_A_MENTION
        evidence = {term: count / (count + half) for term, count in self._mentions(text, language).items()}
        return self._score(evidence | dict.fromkeys(self._terms_in(title, language), 1.0))

    def match(self, anchor: str, url: str, language: str | None = None, encoding: str = "utf-8") -> float:
        """From 0 to 1, for a link on a page in that language and encoding."""
        language = _primary(language)
        terms = self._terms_in(anchor, language) + self._terms_in(_readable(url, encoding), language)
        return self._score(dict.fromkeys(terms, 1.0)) if terms else 0.0

    def _score(self, evidence: Mapping[str, float]) -> float:
        found = sum(self._weights[term] * strength for term, strength in evidence.items())
        return 1 - exp(-1.4 * found / self._enough)

    def _find_terms(self, label: str, language: str) -> tuple[str, ...]:
        return tuple(self._mentions(label, language))

    def _mentions(self, text: str, language: str) -> dict[str, int]:
        text = _folded(text)
        mentions = {pair: count for pair in self._pairs if (count := text.count(pair))}
        for word, count in Counter(WORD.findall(text) if self._words else ()).items():
            if term := self._term_for(word, language):
                mentions[term] = mentions.get(term, 0) + count
        return mentions

    def _find_term(self, word: str, language: str) -> str | None:
        plain = _unaccented(word)
        candidates: Iterable[str] = (term for term in self._words if _unaccented(term[0]) == plain[:1])
        return next((term for term in candidates if _same_word(word, term, language)), None)


def _same_word(word: str, term: str, language: str) -> bool:
    own, plain_word, plain_term = _stemmer(language), _unaccented(word), _unaccented(term)
    # Addresses and technical terms are often English on a page that is not.
    for stem in filter(None, (own, _stemmer("en"))):
        if _unaccented(stem(word)) == _unaccented(stem(term)) or stem(plain_word) == stem(plain_term):
            return True
    return own is None and _differ_in_ending(plain_word, plain_term)


def _differ_in_ending(word: str, term: str) -> bool:
    """The guess for a language that is not stated, or has no stemmer."""
    shared = len(commonprefix([word, term]))  # noqa: RUF071 (these are words, not paths)
    endings = len(word) + len(term) - 2 * shared
    return shared >= (5 if term.isascii() else 4) and endings <= min(shared / 2, 4)


@lru_cache(maxsize=64)
def _stemmer(language: str) -> Callable[[str], str] | None:
    try:
        stem: Callable[[str], str] = Stemmer(language, 0).stemWord
    except KeyError:
        return None
    return stem


def _primary(language: str | None) -> str:
    return (language or "").partition("-")[0].lower()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))


def _readable(url: str, encoding: str) -> str:
    """Older sites escape their addresses in the encoding of their pages."""
    address = url.partition("://")[2]
    try:
        return unquote_plus(address, errors="strict")
    except UnicodeError:
        return unquote_plus(address, encoding)
