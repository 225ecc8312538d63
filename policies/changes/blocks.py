"""A version of a page as the blocks that are compared: its title's and its lines', cut into their columns."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from scrapy_forager.pages.lines import Line

COUNTER_OR_TIME = "\0"  # stands for any line that is nothing else

_SEPARATOR = re.compile(r"[|｜·•\t]")
_EMPTY_COLUMN = "|"  # it has to be there, or a tick could move along its row unseen
_COUNT = r"\d[\d,.]{0,15}[km万]?"
_TIME_SINCE = r"(?:\d{1,3}|an?) (?:sec(?:ond)?|min(?:ute)?|hour|day|week|month|year)s? ago|just now|yesterday"
# Any other wording is left to a second fetch. Do not add to these: "20 visits" may well be a fact.
_COUNTER_OR_TIME = re.compile(
    rf"{_COUNT} views?|views:? {_COUNT}|viewed {_COUNT} times?"
    rf"|(?:(?:posted|published|updated|last updated):? )?(?:{_TIME_SINCE})"
    rf"|(?:阅读|浏览)(?:量|次数)?[:：]? ?{_COUNT}次?|\d{{1,3}} ?(?:秒|分钟|小时|天)前",
    re.IGNORECASE,
)
_SPACE_BESIDE_NO_WORD = re.compile(r" (?![^\W\u3040-\u9fff])|(?<![^\W\u3040-\u9fff]) ")


class Blocks(NamedTuple):
    texts: list[str]
    places: list[int]
    counters_and_times: list[str]  # the lines that COUNTER_OR_TIME stands for


def blocks_of(title: str, lines: Iterable[Line]) -> Blocks:
    blocks = Blocks([], [], [])
    for text, place in (Line(title, 0), *lines):
        columns = [column.strip() or _EMPTY_COLUMN for column in _SEPARATOR.split(text)]
        if all(map(_COUNTER_OR_TIME.fullmatch, columns)):
            blocks.counters_and_times.append(text)
            columns = [COUNTER_OR_TIME]
        blocks.texts.extend(columns)
        blocks.places.extend([place] * len(columns))
    return blocks


def run_on(texts: Iterable[str]) -> str:
    """Where lines break, and how they are spaced, is a matter of markup."""
    return _SPACE_BESIDE_NO_WORD.sub("", " ".join(" ".join(texts).split()))
