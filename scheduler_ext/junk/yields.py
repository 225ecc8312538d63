"""Judges a site's URL patterns, and the site itself, by what their pages have yielded.

A trap feeds on itself: its URLs are found on pages that had nothing new. So those URLs alone are held
against a pattern, and anything new that one of them brings, or leads to, wipes the slate.
"""

from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from scrapy_forager.pages.patterns import Pattern, repeats_in
from scrapy_forager.scheduler_ext.junk.novelty import Grade

# The counts at which a URL is stopped. It is demoted at a quarter of each.
_IDLE = 24
_MEAGRE = 400
_WASTED = 32
_SITE_IDLE = 100
_SITE_IDLE_A_PAGE = 0.05  # more, for each page of the site that had something new

_SAMPLE_ONE_IN = 16
_DOUBTFUL_REPEATS, _REPEATS = 3, 5
_PATTERNS_A_SITE = 200
_SITE = ""


class Course(IntEnum):
    FETCH = 0
    TRY = 1  # a few at a time, since nothing speaks for it yet
    DEMOTE = 2
    STOP = 3


class Ruling(NamedTuple):
    course: Course
    reason: str = ""


@dataclass(slots=True)
class _Tally:
    idle: int = 0  # doubtful URLs in a row that brought nothing
    meagre: int = 0  # doubtful URLs in a row that brought little or nothing
    wasted: int = 0  # pages that were dropped, before any had something new
    pages: int = 0  # that had something new
    grade: int = Grade.NONE  # of the last of those


class Yields:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        self._tallies = {name: _Tally(*counts) for name, counts in (saved or {}).items()}

    def saved(self) -> dict[str, Any]:
        return {name: astuple(tally) for name, tally in self._tallies.items()}

    def promise(self, pattern: Pattern) -> Grade:
        """What a new page of this pattern is likely to bring."""
        tally = self._tallies.get(pattern.name)
        return Grade(tally.grade) if tally and tally.idle < _IDLE / 4 else Grade.NONE

    def note(self, pattern: Pattern, text: Grade, worth: Grade, *, doubtful: bool, wasted: bool) -> bool:
        """Count a page: its own text, and that or its links. True if a stopped pattern proves good."""
        tally, site = self._tally(pattern.name), self._tally(_SITE)
        was_stopped = tally.wasted >= _WASTED
        if text:
            tally.grade, tally.pages, site.pages = text, tally.pages + 1, site.pages + 1
        tally.wasted = 0 if tally.pages or worth else tally.wasted + wasted
        if doubtful:
            for counts in (tally, site):
                counts.idle, counts.meagre = counts.idle + 1, counts.meagre + 1
            self.credit(pattern, worth)
        return was_stopped and not tally.wasted

    def credit(self, pattern: Pattern, worth: Grade) -> None:
        """Note that a doubtful URL has brought something, or has led to a page that did."""
        if worth:
            tally = self._tally(pattern.name)
            tally.idle, tally.meagre = 0, 0 if worth is Grade.RICH else tally.meagre
            self._tally(_SITE).idle //= 2

    def rule(self, url: str, key: int, pattern: Pattern, *, doubtful: bool) -> Ruling:
        repeats = repeats_in(url)
        if repeats.exact >= _REPEATS or (doubtful and repeats.loose >= _DOUBTFUL_REPEATS):
            return Ruling(
                Course.STOP, "trap: its address repeats itself, as one that grows with each link does"
            )
        tally, site = self._tallies.get(pattern.name) or _Tally(), self._tallies.get(_SITE) or _Tally()
        if not (doubtful or tally.wasted):
            return Ruling(Course.FETCH)
        like = f"pages like {pattern.name}"
        # A sample of a wasteful pattern is still fetched, in case some of it is good.
        wasted = tally.wasted / _WASTED if key % _SAMPLE_ONE_IN else min(tally.wasted / _WASTED, 0.5)
        causes = [(wasted, f"{tally.wasted} {like} were all copies, empty or dead")]
        if doubtful:
            causes.append((tally.idle / _IDLE, f"{tally.idle} {like} in a row brought nothing new"))
            causes.append((tally.meagre / _MEAGRE, f"{tally.meagre} {like} in a row brought next to nothing"))
            if not tally.pages:
                allowance = _SITE_IDLE + _SITE_IDLE_A_PAGE * site.pages
                causes.append((site.idle / allowance, f"{pattern.site} has far more addresses than content"))
        share, cause = max(causes)
        if share >= 1 / 4:
            return Ruling(Course.STOP if share >= 1 else Course.DEMOTE, f"trap: {cause}")
        return Ruling(Course.FETCH if self.promise(pattern) and not tally.idle else Course.TRY)

    def _tally(self, name: str) -> _Tally:
        tally = self._tallies[name] = self._tallies.pop(name, _Tally())
        if len(self._tallies) > _PATTERNS_A_SITE:
            del self._tallies[next(iter(self._tallies))]
        return tally
