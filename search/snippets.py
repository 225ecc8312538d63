"""The passage of a page that best shows why it matched. Only likely places are analysed, for speed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from sys import maxsize

from scrapy_forager.search.analysis import UNSPACED, stems
from scrapy_forager.search.results import Snippet
from scrapy_forager.search.synonyms import Stems

_LENGTH = 200
_LEAD = 50  # characters before the first match
_REACH = 70  # to each side of one match, for the others
_MOST_PLACES = 8  # of each word
_MOST_TRIES = 200
_TOKEN = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SENTENCE_START = re.compile(r"\n|[.!?] |[。！？]")
_LONGEST_GAP = 20  # between the stems of a phrase

Range = tuple[int, int]


def snippet(text: str, sought: Sequence[Stems]) -> Snippet:
    start = _opening(text, _best_start(text, sought))
    end = _closing(text, start)
    before, after = "… " * (start > 0 and text[start - 1] != "\n"), " …" * (end < len(text))
    passage = before + " ".join(text[start:end].split()) + after
    marks: list[Range] = []
    for first, last in sorted(place for wanted in sought for place in _find(passage, wanted)):
        if marks and first <= marks[-1][1]:
            marks[-1] = marks[-1][0], max(last, marks[-1][1])
        else:
            marks.append((first, last))
    return Snippet(passage, marks)


def _best_start(text: str, sought: Sequence[Stems]) -> int:
    """Where the most of the query stands together, around the word that the text is slowest to repeat."""
    places = {
        wanted: found for wanted in sought if (found := list(islice(_find(text, wanted), _MOST_PLACES)))
    }
    if not places:
        return 0
    best = (0, 0)
    for start, end in min(places.values(), key=lambda found: (len(found), -found[-1][0])):
        near = [next(_find(text, wanted, start - _REACH, end + _REACH), None) for wanted in places]
        starts = [place[0] for place in near if place]
        best = max(best, (len(starts), -min(starts, default=start)))
        if len(starts) == len(places):
            break
    return -best[1]


def _opening(text: str, match: int) -> int:
    earliest = max(match - _LEAD, 0)
    if starts := [start.end() for start in _SENTENCE_START.finditer(text, earliest, match)]:
        return starts[-1]
    return earliest and (text.find(" ", earliest, match) + 1 or earliest)


def _closing(text: str, start: int) -> int:
    end = start + _LENGTH
    if end >= len(text):
        return len(text)
    space = max(text.rfind(blank, end - _LEAD // 2, end + 1) for blank in " \n")
    return space if space > 0 else end


def _find(text: str, wanted: Stems, start: int = 0, end: int = maxsize) -> Iterator[Range]:
    for likely in islice(_pattern(wanted).finditer(text, start, end), _MOST_TRIES):
        at = likely.start()
        for stem in wanted:
            token = _TOKEN.search(text, at)
            if not token or _stems(token[0]) != (stem,):
                break
            at = token.end()
        else:
            yield likely.start(), at


_stems = lru_cache(maxsize=8192)(stems)


@lru_cache(maxsize=1024)
def _pattern(wanted: Stems) -> re.Pattern[str]:
    """Finds words that begin as the stems do. A stem's last letter may not be the word's, as in `queri`."""
    letters = rf"[^\W_{UNSPACED}]" if not all(map(str.isascii, wanted)) else r"[^\W_]"
    parts = []
    for stem in wanted:
        first, *rest = map(_spellings, stem[:-1] if len(stem) > 2 and stem[-1] in "eil" else stem)
        # With the look back after the first letter, the engine can skip ahead to that letter.
        begun = "" if _UNSPACED.match(stem) else r"(?<![0-9A-Za-z\xc0-\u052f].)"
        parts.append(first + begun + "".join(rest) + (begun and f"{letters}*?"))
    return re.compile(rf"[\W_]{{0,{_LONGEST_GAP}}}".join(parts))


def _spellings(letter: str) -> str:
    return f"[{re.escape(letter + letter.upper()[0] + _accented().get(letter, ''))}]"


@cache
def _accented() -> dict[str, str]:
    """The Latin letters that the index takes for each plain one."""
    letters: dict[str, str] = defaultdict(str)
    for letter in map(chr, (*range(0xC0, 0x180), *range(0x1EA0, 0x1EFA), *range(0xFF10, 0xFF5B))):
        letters[unicodedata.normalize("NFKD", letter)[0].lower()] += letter
    return letters
