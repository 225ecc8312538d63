"""The passage of a page that best shows why it matched. Only likely places are analysed, for speed."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from sys import maxsize
from typing import NamedTuple

from scrapy_forager.search.analysis import ENGLISH, UNSPACED, stems
from scrapy_forager.search.results import Snippet
from scrapy_forager.search.synonyms import Stems

_LENGTH = 200
_CONTEXT = 50  # characters before the first match
_REACH = 70  # to each side of one match, for the others
_MOST_PLACES = 4  # of each word
_MOST_TRIES = 1_000
_TOKEN = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+")
_WITHIN_WORD = re.compile(rf"[^\W_{UNSPACED}]{{2}}")
_ACCENTED = re.compile("[\xc0-\u017f\u1ea0-\u1ef9\uff10-\uff5a]")
_SENTENCE_START = re.compile(r"\n|[.!?] |[。！？]")

Range = tuple[int, int]


class _Text(NamedTuple):
    written: str
    folded: str
    language: str


def snippet(text: str, words: Sequence[str], language: str = ENGLISH) -> Snippet:
    sought = list(dict.fromkeys(filter(None, (stems(word, language) for word in words))))
    start = _passage_start(text, _best_start(_Text(text, _folded(text), language), sought))
    end = _passage_end(text, start)
    before, after = "… " * (start > 0 and text[start - 1] != "\n"), " …" * (end < len(text))
    passage = before + " ".join(text[start:end].split()) + after
    marks: list[Range] = []
    shown = _Text(passage, _folded(passage), language)
    for first, last in sorted(place for wanted in sought for place in _find(shown, wanted)):
        if marks and first <= marks[-1][1]:
            marks[-1] = marks[-1][0], max(last, marks[-1][1])
        else:
            marks.append((first, last))
    return Snippet(passage, marks)


def _best_start(text: _Text, sought: Sequence[Stems]) -> int:
    """Where the most of the query stands together, around the words that the text is slowest to repeat."""
    places = {
        wanted: found for wanted in sought if (found := list(islice(_find(text, wanted), _MOST_PLACES)))
    }
    if not places:
        return 0
    rarest = sorted(places.values(), key=lambda found: (len(found), -found[-1][0]))[:2]
    best = (0, 0)
    for start, end in chain(*rarest):
        near = {w: at for w in places for at, _ in islice(_find(text, w, start - _REACH, end + _REACH), 1)}
        letters = sum(len(stem) for wanted in near for stem in wanted)
        best = max(best, (letters, -min(near.values(), default=start)))
        if len(near) == len(places):
            break
    return -best[1]


def _passage_start(text: str, match: int) -> int:
    earliest = max(match - _CONTEXT, 0)
    if starts := [start.end() for start in _SENTENCE_START.finditer(text, earliest, match)]:
        return starts[-1]
    return earliest and (text.find(" ", earliest, match) + 1 or earliest)


def _passage_end(text: str, start: int) -> int:
    end = start + _LENGTH
    if end >= len(text):
        return len(text)
    space = max(text.rfind(blank, end - _CONTEXT // 2, end + 1) for blank in " \n")
    return space if space > 0 else end


def _find(text: _Text, wanted: Stems, start: int = 0, end: int = maxsize) -> Iterator[Range]:
    """Where a text has these stems in a row."""
    first = wanted[0]
    # A stem's last letter may not be the word's, as in `queri`.
    prefix = first[:-1] if len(first) > 2 and first[-1] in "eil" else first
    if text.language != ENGLISH:  # other stemmers change more, and spell out ß
        prefix = first.partition("ss")[0][: min(len(first) - 1, 3)] or first[0]
    at = max(start, 0) - 1
    for _ in range(_MOST_TRIES):
        if (at := text.folded.find(prefix, at + 1, end)) < 0:
            return
        if at and _WITHIN_WORD.match(text.folded, at - 1):
            continue
        after = at
        for stem in wanted:
            token = _TOKEN.search(text.written, after)
            if not token or stems(token[0], text.language) != (stem,):
                break
            after = token.end()
        else:
            yield at, after


def _folded(text: str) -> str:
    """In lower case and without accents, each character in its place."""
    return (text if text.isascii() else _ACCENTED.sub(lambda found: _plain(found[0]), text)).lower()


@cache
def _plain(letter: str) -> str:
    return unicodedata.normalize("NFKD", letter)[0]
