"""Whether a page says anything that its site has not said before."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import filterfalse, repeat
from urllib.parse import unquote_plus

_LINES_REMEMBERED = 50_000
LINES_READ = 300
_LONGEST_LINE = 400
_RICH_LETTERS = 50
_TABLE_OF_NUMBERS = 8
_WORD, _DIGIT = re.compile(r"[^\W\d_]+"), re.compile(r"\d")
_NUMBER = re.compile(r"(?=\d)0*(\d+(?:[.,]\d+)?)")  # without leading zeros
# Times, how long a page took to make, and dates with a year, in figures or around the name of a month.
_MONTH = r"\b(?:jan|feb|mar|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\w*\.?\s(?:\d\d?,?\s)?\d{1,4}"
_MOMENT = re.compile(
    r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m\b)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
    r"|\d{4}\s?[年년-]\s?\d\d?(?:\s?[月월]\s?\d*)?"
    rf"|(?:\d\d?\.?\s)?{_MONTH}|\b(?:mon|tue|wed|thu|fri|sat|sun)(?:\w{{0,3}}day)?\b"
    r"|\b\d[.,]\d{3,}\s?(?:s|secs?|se[ck]\w+)\b|\b[\d.]{1,9}\s?ms\b"
)
# In any language, a year and the day that goes with it. The word between them is left, and may be news.
_YEAR = re.compile(r"(?:\b\d\d?\.?\s)?([^\W\d]{2,12}\.?,?\s(?:de\s)?)(?:\d\d?,\s)?(?:19|2[01])\d\d\b")
_FOUR_DIGITS = re.compile(r"\d{4}")  # far quicker to rule out
_TIME_OF_DAY = re.compile(r"(?<![\d:])\d\d?:\d\d(?![\d:])")
_DAYS_OF_A_MONTH = re.compile(r"(?:\d\d?\s*)+")


class Grade(IntEnum):
    NONE = 0
    FIGURES = 1  # a new number or picture: perhaps a product's, perhaps a visitor counter
    WORDS = 2  # a few new words, or a table's worth of numbers
    RICH = 3


class Novelty:
    """It remembers hashes of the latest lines, for all sites together."""

    def __init__(self) -> None:
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def grade(self, site: str, url: str, lines: Sequence[str]) -> Grade:
        """Grade a page by its lines, and remember them. Dates and echoes of its address are no news."""
        if len(self._newer) >= _LINES_REMEMBERED:
            self._newer, self._older = set(), self._newer
        address = unquote_plus(url).lower()
        echoes = {*_WORD.findall(address), *_NUMBER.findall(address)}.__contains__
        numbers = letters = 0
        times: list[str] = []
        unread = iter(lines[:LINES_READ])
        for line in unread:
            if not self.is_new(site, line):
                continue
            text, figures = line[:_LONGEST_LINE].lower(), []
            if _DIGIT.search(text):
                times += _TIME_OF_DAY.findall(text)
                text = without_moments(text)
                figures = list(filterfalse(echoes, _NUMBER.findall(text)))
            words = "".join(filterfalse(echoes, _WORD.findall(text)))
            if (words or figures) and self.is_new(site, ("figures", words, *figures)):
                numbers += max(len(figures), 1)
                if self.is_new(site, ("words", words)):
                    letters += len(words.encode())  # a Chinese character says as much as three letters
            if letters >= _RICH_LETTERS:
                self._newer.update(map(hash, zip(repeat(site), unread)))
                return Grade.RICH
        if len(set(times)) > 1:  # a timetable, where a clock would show one time
            numbers += self.is_new(site, ("times", *times))
        return Grade.WORDS if letters or numbers >= _TABLE_OF_NUMBERS else Grade(bool(numbers))

    def is_new(self, where: str, what: object) -> bool:
        mark = hash((where, what))
        if mark in self._newer:
            return False
        self._newer.add(mark)
        return mark not in self._older


def figures_in(url: str, lines: Sequence[str]) -> dict[str, list[str]]:
    """The numbers in each line, by its words. Dates and echoes of the address are left out."""
    echoes = set(_NUMBER.findall(url)).__contains__
    texts = (without_moments(line[:_LONGEST_LINE].lower()) for line in lines if _DIGIT.search(line))
    found = {"".join(_WORD.findall(text)): list(filterfalse(echoes, _NUMBER.findall(text))) for text in texts}
    return {words: figures for words, figures in found.items() if figures}


def without_moments(text: str) -> str:
    if _DAYS_OF_A_MONTH.fullmatch(text) and _counts_up(text):
        return ""
    text = _MOMENT.sub("", text)
    return _YEAR.sub(r"\1", text) if _FOUR_DIGITS.search(text) else text


def _counts_up(text: str) -> bool:
    numbers = [int(number[:3]) for number in text.split()]
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))
