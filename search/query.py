"""Reads a query. What is no phrase and no filter is words, so any text is valid."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote

from scrapy_forager.pages.urls import resolve
from scrapy_forager.search.analysis import HAN, forms, label, normal, segmented, stems

_LONGEST = 1_000  # characters
_MOST_WORDS = 32
_PART = re.compile(
    r'["“„「«](?P<phrase>[^"“”「」«»]*)["“”」»]|(?<!\S)(?P<filter>site|after|before):(?P<value>\S+)|[^\s"“„「«]+',
    re.IGNORECASE,
)
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_CHINESE = re.compile(f"[{HAN}]{{2,}}")


class Word(NamedTuple):
    """A word or a phrase. `max_size` is one word of two stems."""

    stems: tuple[str, ...]
    form: str | None = None  # as written, in lower case; a phrase has none

    @property
    def is_chinese(self) -> bool:
        return bool(self.form and _CHINESE.fullmatch(self.form))


@dataclass
class Query:
    words: list[Word] = field(default_factory=list)
    phrases: list[Word] = field(default_factory=list)
    stems: tuple[str, ...] = ()  # of all those, in order
    label: str = ""  # the same, as a whole title or heading is indexed
    sites: list[str] = field(default_factory=list)
    after: date | None = None  # the first day that counts
    before: date | None = None  # the first that does not


def parse(text: str) -> Query:
    query, said = Query(), []
    for part in _PART.finditer(normal(text[:_LONGEST])):
        name = (part["filter"] or "").lower()
        if name == "site":
            query.sites.append(_place(part["value"]))
        elif name and (day := _day(part["value"])):
            setattr(query, name, day)
        else:
            said.append(part[0])
            if part["phrase"] is None:
                query.words += words_in(part[0])
            elif phrase := stems(part["phrase"]):
                query.phrases.append(Word(phrase))
    del query.words[_MOST_WORDS:]
    query.stems, query.label = stems(" ".join(said)), label(" ".join(said))
    return query


def words_in(text: str) -> list[Word]:
    return [Word(parts, form) for form in forms(segmented(normal(text))) if (parts := stems(form))]


def _place(value: str) -> str:
    written = value.strip("\"'").rpartition("://")[2].lstrip("*.")
    url = resolve(f"http://{written}") or ""
    place = unquote(url.removeprefix("http://").partition("?")[0]).lower().rstrip("/")
    return place.removeprefix("www.") or value


def _day(value: str) -> date | None:
    with suppress(ValueError):
        if parts := _DATE.fullmatch(value):
            return date(*map(int, parts.groups("1")))
    return None
