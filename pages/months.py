"""A calendar's month is empty if it says and links to just what another month does, apart from its name."""

import re

from scrapy_forager.model.visits import Reading
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import key_of

_LONGEST = 600
_MONTH = re.compile(
    r"(?:[^\W\d]{3,12}\.?,?\s(?:de\s)?)?\b(?:19|2[01])\d\d(?!\d)(?:\s?[年년/-]\s?\d\d?[月월]?)?"
)
_GRID = re.compile(r"(?:(?:[12]?\d|3[01])(?:\s+|$))+")
_CLOCK = re.compile(r"\d:\d\d:\d\d")


def month_mark(url: str, reading: Reading) -> int | None:
    """What is left of a page without its month. None unless it could be an empty one."""
    pattern = pattern_of(url)
    if not pattern.is_paged or sum(map(len, reading.lines)) > _LONGEST:
        return None
    lines = [line for line in reading.lines if not _CLOCK.search(line)]
    # A few bare numbers are readings, and many are the days.
    if len(" ".join(filter(_GRID.fullmatch, lines)).split()) in range(28, 43):
        lines = [line for line in lines if not _GRID.fullmatch(line)]
    rest, months = _MONTH.subn("", "\n".join(lines))
    if not months or re.search(r"\d", rest):
        return None
    links = {link: pattern_of(link) for link in reading.links}
    if not any(other.name == pattern.name for other in links.values()):
        return None
    others = (link for link, other in links.items() if not (other.is_dated or other.name == pattern.name))
    return key_of(ascii([pattern.name, rest, sorted(others), reading.pictures]).encode())
