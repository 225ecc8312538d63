"""A record on a result page, known by a mark that its markup, its place and the query's echo do not alter."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from scrapy_forager.pages.layout import fold
from scrapy_forager.pages.parsing import Element
from scrapy_forager.pages.urls import key_of

MARKS = 2**52  # marks add up to a signature, modulo this
MOST_ELEMENTS, MOST_LINES = 10_000, 2_000
LONGEST_ROW = 1_000
FEW = 3
ROWS = ("tr", "li", "article")
LAYOUT = "h1, form, main"
TOKEN = re.compile(r"\w+")
NUMBER = re.compile(r"\d+")

_LONGEST_SUMMARY = 120
_TIMING = re.compile(r"\d[\d.,]{0,12} ?(?:ms|s|secs?|seconds?|毫?秒)\b")
_SUMMARY = re.compile(
    r"\b(?:\d+|no|zero) (?:\w+ )?(?:results?|match\w*|records?|rows?|hits?|found)\b"
    r"|\bnothing (?:was )?(?:found|match)"
    r"|^(?:showing|found|page|results?) \d|\b(?:took|generated in) \d"
    r"|\bkeine? (?:treffer|ergebnis)|\baucun résultat|\bsin resultados|не найдено"
    r"|[没沒]有找到|未找到|找不到|[无無](?:结果|結果)|\d+ ?[条條个個件](?:结果|結果|记录|記錄)"
    r"|見つかりません",
    re.IGNORECASE,
)


class Record(NamedTuple):
    mark: int
    url: str | None  # of its own page
    text: str
    place: int = 0  # a mark of where its link stands in the page


def mark_of(text: str) -> int:
    return key_of(text.encode(errors="replace")) % MARKS


def text_of(element: Element) -> str:
    return fold(" ".join(element.strings))[:LONGEST_ROW]


def bare_words(text: str, echoes: Iterable[str]) -> str:
    return " ".join(TOKEN.findall(without_echoes(echoes, _TIMING.sub("", text.casefold()))))


def without_echoes(echoes: Iterable[str], text: str) -> str:
    for echo in echoes:
        if echo in text:
            text = re.sub(rf"(?<![a-z0-9]){re.escape(echo)}(?![a-z0-9])", " ", text)
    return text


def is_remark(text: str, echoes: Collection[str]) -> bool:
    """As "No results", "37 rows" or "Category: Nursing"."""
    label, colon, value = text.partition(":")
    is_echo = bool(colon) and len(label) < 20 and value.strip(" '\"“”").casefold() in echoes
    return is_echo or (len(text) < _LONGEST_SUMMARY and bool(_SUMMARY.search(text)))
