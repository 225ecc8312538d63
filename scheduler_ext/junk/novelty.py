"""Whether a page says anything that its site has not said before."""

import re
from collections.abc import Sequence
from enum import IntEnum
from urllib.parse import unquote_plus

from scrapy_forager.scheduler_ext.recent import Recent

_LINES_REMEMBERED = 50_000
_LINES_READ = 300
_LONGEST_LINE = 400
_RICH_LETTERS = 50
_TABLE_OF_NUMBERS = 8
_TOKEN = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+")
_DIGITS = re.compile(r"\d")
# Times, how long a page took to make, and dates with a year, in figures or around the name of a month.
_MOMENT = re.compile(
    r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}\s?[年년-]\s?\d\d?(?:\s?[月월]\s?\d*)?"
    r"|(?:\d\d?\.?\s)?\b(?:jan|feb|mar|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\w*\.?\s(?:\d\d?,?\s)?\d{1,4}"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|\b\d[.,]\d{3,}\s?(?:s|secs?|se[ck]\w+)\b|\b[\d.]{1,9}\s?ms\b"
)
# In any language, a year and the day that goes with it. The word between them is left, and may be news.
_YEAR = re.compile(r"(?:\b\d\d?\.?\s)?([^\W\d]{2,12}\.?,?\s(?:de\s)?)(?:\d\d?,\s)?(?:19|2[01])\d\d\b")
_TIME_OF_DAY = re.compile(r"(?<![\d:])\d\d?:\d\d(?![\d:])")
_DAYS_OF_A_MONTH = re.compile(r"(?:\d\d?\s*)+")


class Grade(IntEnum):
    NONE = 0
    FIGURES = 1  # a new number or picture: perhaps a product's, perhaps a visitor counter
    WORDS = 2  # a few new words, or a table's worth of numbers
    RICH = 3


class Novelty:
    def __init__(self) -> None:
        self._seen: Recent[int] = Recent(_LINES_REMEMBERED)

    def grade(self, site: str, url: str, lines: Sequence[str]) -> Grade:
        """Grade a page by its lines, and remember them. Dates and echoes of its address are no news."""
        echoes = frozenset(token.lstrip("0") for token in _TOKEN.findall(unquote_plus(url).lower()))
        numbers = letters = 0
        times: list[str] = []
        for line in lines[:_LINES_READ]:
            if not self.is_new(site, line) or letters >= _RICH_LETTERS:
                continue
            text = line[:_LONGEST_LINE].lower()
            if _DIGITS.search(text):
                times += _TIME_OF_DAY.findall(text)
                text = _without_moments(text)
            tokens = tuple(token for token in _TOKEN.findall(text) if token.lstrip("0") not in echoes)
            words = "".join(token for token in tokens if not token[0].isdigit())
            if tokens and self.is_new(site, tokens):
                numbers += max(sum(token[0].isdigit() for token in tokens), 1)
                if self.is_new(site, ("words", words)):
                    letters += len(words.encode())  # a Chinese character says as much as three letters
        if letters >= _RICH_LETTERS:
            return Grade.RICH
        if len(set(times)) > 1:  # a timetable, where a clock would show one time
            numbers += self.is_new(site, ("times", *times))
        return Grade.WORDS if letters or numbers >= _TABLE_OF_NUMBERS else Grade(bool(numbers))

    def is_new(self, where: str, what: object) -> bool:
        mark = hash((where, what))
        new = mark not in self._seen
        self._seen.add(mark)
        return new


def _without_moments(text: str) -> str:
    if _DAYS_OF_A_MONTH.fullmatch(text) and _counts_up(text):
        return ""
    return _YEAR.sub(r"\1", _MOMENT.sub("", text))


def _counts_up(text: str) -> bool:
    numbers = [int(number[:3]) for number in text.split()]
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))
