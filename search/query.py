"""Reads a query. What is no phrase and no filter is words, so any text is valid."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote

from scrapy_forager.pages.urls import resolve
from scrapy_forager.search.analysis import HAN, WRITTEN, forms, normal, segmented, stems

_LONGEST = 1_000  # characters
_MOST_WORDS = 32
_PART = re.compile(
    # A minus excludes only before a word or a phrase, so `--clean`, `-1`, `-v` and `e-mail` are words.
    rf'(?P<minus>(?<!\S)-(?=["“„「«{HAN}]|[^\W\d_]\S))?'
    r'(?:["“„「«](?P<phrase>[^"“”「」«»]*)["“”」»]'
    r'|(?<![^\s-])(?P<filter>site|after|before):(?P<value>\S+)|[^\s"“„「«]+)',
    re.IGNORECASE,
)
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_CHINESE = re.compile(f"[{HAN}]{{2,}}")


class Word(NamedTuple):
    """A word or a phrase. `max_size` is one word of two stems."""

    text: str
    form: str | None = None  # in lower case and without accents; a phrase has none

    @property
    def is_chinese(self) -> bool:
        return bool(self.form and _CHINESE.fullmatch(self.form))


# Alternatives, of which a page needs one. Each is a run of words. Most choices are just one word.
Choice = tuple[tuple[Word, ...], ...]


@dataclass
class Query:
    choices: list[Choice] = field(default_factory=list)
    excluded: list[Word] = field(default_factory=list)
    sites: list[str] = field(default_factory=list)
    excluded_sites: list[str] = field(default_factory=list)
    after: date | None = None  # the first day that counts
    before: date | None = None  # the first that does not


def parse(text: str) -> Query:
    query = Query()
    said: list[list[tuple[Word, ...]]] = []
    follows_words = joins = False
    for part in _PART.finditer(normal(text[:_LONGEST])):
        if part[0] == "OR" and follows_words:
            follows_words, joins = False, True
            continue
        words = () if _take_filter(part, query) else _words(part)
        if words and part["minus"]:
            query.excluded.append(words[0] if len(words) == 1 else phrase_of(words))
        elif words and joins:
            said[-1].append(words)
        elif words:
            said.append([words])
        follows_words, joins = bool(words) and not part["minus"], False
    for runs in said:
        query.choices += [tuple(runs[:_MOST_WORDS])] if runs[1:] else [((word,),) for word in runs[0]]
    del query.choices[_MOST_WORDS:]
    return query


def _take_filter(part: re.Match[str], query: Query) -> bool:
    name = (part["filter"] or "").lower()
    if name == "site":
        (query.excluded_sites if part["minus"] else query.sites).append(place(part["value"]))
        return True
    if day := name and _day(part["value"]):
        setattr(query, "after" if (name == "after") != bool(part["minus"]) else "before", day)
    return bool(day)


def _words(part: re.Match[str]) -> tuple[Word, ...]:
    if part["phrase"] is None:
        return words_in(part[0])
    return (Word(part["phrase"]),) if stems(part["phrase"]) else ()


def words_in(text: str) -> tuple[Word, ...]:
    written = WRITTEN.analyze(segmented(normal(text)))
    return tuple(Word(word, form) for word in written if stems(word) for form in forms(word))


def phrase_of(words: Iterable[Word]) -> Word:
    return Word(" ".join(word.text for word in words))


def place(value: str) -> str:
    """What follows `site:`, as the index has it."""
    written = value.strip("\"'").rpartition("://")[2].lstrip("*.")
    url = resolve(f"http://{written}") or ""
    path = unquote(url.removeprefix("http://").partition("?")[0]).lower().rstrip("/")
    return path.removeprefix("www.") or value


def _day(value: str) -> date | None:
    with suppress(ValueError):
        if parts := _DATE.fullmatch(value):
            return date(*map(int, parts.groups("1")))
    return None
