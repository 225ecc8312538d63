"""Dates as programs and people write them. The names of months and the order of figures come from CLDR."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

_EARLIEST_YEAR = 1500  # programs write the year 1 for "unknown"
_EPOCH = "1970-01-01"  # and this
_LONGEST_VALUE = 300
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_DAY = r"(?P<day>\d\d?)(?!\d)[^\W\d]{0,2}"  # with an ending such as "st" or "er"
_MONTH = r"(?P<month>[^\s\d.,/()|:-]{3,12})"
_GAP = r"[\s.,/-]{1,3}(?:[^\W\d]{2}\s)?"  # with a particle such as "de" or "of"
_ENGLISH = "january february march april may june july august september october november december"
_HAS_YEAR = re.compile(r"[12]\d{3}")
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<![\d.]){_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?!\d)",
        rf"(?<![\d.:]){_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
        rf"(?<!\w){_MONTH}\.? {_DAY}[ ,]{{1,3}}{_YEAR}",
        rf"(?<![\d.])(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?{_YEAR}",
    )
]


class Written(NamedTuple):
    start: int
    end: int
    day: str  # in ISO 8601


def read_date(value: str, language: str | None) -> str | None:
    """The date that a tag or an attribute holds, in ISO 8601, with the time if a program wrote one."""
    value = " ".join(value[:_LONGEST_VALUE].split())
    for read in (date.fromisoformat, datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            when = read(value)
            if str(when.year) in value:  # the reader of mail headers makes a year of any two figures
                return _plausible(when)
    return next((written.day for written in dates_in(value, language)), None)


def dates_in(text: str, language: str | None) -> list[Written]:
    """The whole dates in a text whose spaces are folded, in order."""
    return sorted(_written(text, language or "")) if _HAS_YEAR.search(text) else []


def _written(text: str, language: str) -> Iterator[Written]:
    for form in _FORMS:
        for match in form.finditer(text):
            with suppress(ValueError, KeyError):
                day, name = int(match["day"]), match["month"].casefold()
                month = int(name) if name.isdigit() else _months(language)[name]
                mark = match.groupdict().get("mark")
                if mark and (month > 12 or (day <= 12 and mark != "." and _month_is_first(language))):
                    day, month = month, day
                if found := _plausible(date(int(match["year"]), month, day)):
                    yield Written(*match.span(), found)


def _plausible(when: date) -> str | None:
    stated = when.isoformat()
    return stated if when.year >= _EARLIEST_YEAR and not stated.startswith(_EPOCH) else None


@lru_cache(maxsize=64)
def _months(language: str) -> dict[str, int]:
    """Themes often write English months on a page in another language."""
    months = {
        spelling: number for number, name in enumerate(_ENGLISH.split(), 1) for spelling in (name, name[:3])
    }
    months["sept"] = 9
    if language.lower().partition("-")[0] not in ("", "en"):
        for widths in _locale(language).months.values():
            for width in ("abbreviated", "wide"):
                months |= {name.casefold().rstrip("."): number for number, name in widths[width].items()}
    return months


def _month_is_first(language: str) -> bool:
    return str(_locale(language).date_formats["short"].pattern).startswith("M")


@lru_cache(maxsize=64)
def _locale(language: str) -> "Locale":
    from babel import Locale, UnknownLocaleError  # slow to import, and English months do without it

    for tag in (language, language.partition("-")[0]):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(tag, sep="-")
    return Locale("en")
