"""Whether a text is a few keywords over and over, in any language."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

SAMPLE = 20_000  # characters

_SHORTEST_KEYWORD = 3
_LEAST_REPEATS = 4
# Without spaces, each pair of neighbouring characters is a term, and a keyword has about three.
_TERMS_A_WORD = 3
_MOST_PAIRS = 40  # more would cover much of any text in an alphabet, such as Thai
_GLANCE = 400  # characters
_REFRAIN_SHARE = 0.14  # of a glance's words; "the" seldom makes so many
_LEAST_ENTRIES = 10
_LONGEST_ENTRY = 8  # words, on average
_NEARLY_ALL = 0.8
_ENTRY_END = re.compile(r"[,;|、\uff0c\uff1b·•]")
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{2,}")
_SEPARATORS = ",;|!、\uff0c\uff1b\uff01·•"
_NO_WORD = re.compile(r"[\d\x21-\x26\x28-\x2c\x2e-\x40\x5b-\x60\x7b-\x7e]")


class Repetition(NamedTuple):
    words: int
    share: float  # of the words, that the commonest few take
    commonest: str

    def __str__(self) -> str:
        return f'a few terms such as "{self.commonest}" make {self.share:.0%} of {self.words:,} words'


def repetition(text: str, words: int, keywords: int, share: float) -> Repetition | None:
    """Whether the start of `text` has so many words, of which so few keywords make such a share."""
    if len(text) < (4 if text.isascii() else 2) * words:  # too short for so many
        return None
    text = text[:SAMPLE].casefold()
    runs = [] if text.isascii() else _UNSPACED.findall(text)
    if sum(map(len, runs)) * 2 > len(text):
        pairs = Counter(run[at : at + 2] for run in runs for at in range(len(run) - 1))
        commonest = pairs.most_common(min(keywords * _TERMS_A_WORD, _MOST_PAIRS))
        found = _of(commonest, pairs.total(), pairs.total() // 2)
    else:
        terms = _words(text)
        if len(terms) < words or len(set(terms)) > keywords + (1 - share) * len(terms):
            return None
        counts = Counter(terms).most_common(4 * keywords)
        repeated = [(word, count) for word, count in counts if count > 1 and _is_keyword(word)]
        found = _of(repeated[:keywords], len(terms), len(terms))
    return found if found.words >= words and found.share >= share else None


def has_refrain(line: str) -> bool:
    """A quick look at whether `refrain` is worth asking."""
    words = line[:_GLANCE].split()
    least = max(_REFRAIN_SHARE * len(words), _LEAST_REPEATS)
    return len(words) - len(set(words)) + 1 >= least and max(Counter(words).values()) >= least


def refrain(text: str) -> tuple[Repetition, int]:
    """How much of the start of `text` its commonest keyword or pair of them makes, and how often it comes."""
    words = [word.rstrip(".") for word in _words(text[:SAMPLE].casefold())]
    phrases = Counter([*((word,) for word in words), *pairwise(words)])
    counts = {phrase: count for phrase, count in phrases.most_common(10) if all(map(_is_keyword, phrase))}
    best = max(counts, key=lambda phrase: counts[phrase] * len(phrase), default=())
    times = counts.get(best, 0)
    return Repetition(len(words), min(times * len(best) / max(len(words), 1), 1), " ".join(best)[:40]), times


def is_enumeration(text: str) -> bool:
    """Whether it lists things that share a name, such as a maker's models, each with a word of its own."""
    entries = [entry.strip() for entry in _ENTRY_END.split(text[:SAMPLE])]
    words = Counter(word for entry in entries for word in entry.split())
    named = sum(any(words[word] < _LEAST_REPEATS for word in entry.split()) for entry in entries)
    is_brief = words.total() <= _LONGEST_ENTRY * len(entries)
    return len(entries) >= _LEAST_ENTRIES and is_brief and named >= _NEARLY_ALL * len(entries)


def _words(text: str) -> list[str]:
    for separator in _SEPARATORS:
        text = text.replace(separator, " ")
    return text.split()


def _is_keyword(word: str) -> bool:
    """Numbers, code and the marks in a grid repeat for honest reasons."""
    long_enough = len(word.encode(errors="replace")) >= _SHORTEST_KEYWORD and len(word) > 1
    return long_enough and word[0].isalpha() and not _NO_WORD.search(word)


def _of(commonest: list[tuple[str, int]], terms: int, words: int) -> Repetition:
    share = sum(count for _, count in commonest if count >= _LEAST_REPEATS) / max(terms, 1)
    return Repetition(words, share, commonest[0][0][:40] if commonest else "")
