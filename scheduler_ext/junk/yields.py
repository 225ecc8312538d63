"""Judges a site's URL patterns, and the site itself, by what their pages have yielded.

A trap feeds on itself: its pages have nothing new, and link to more of their kind. So only such pages are
held against a pattern, and anything new that one of its pages brings, or leads to, wipes the slate.
"""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from scrapy_forager.pages.patterns import Pattern, filters_in, pattern_of, repeats_in
from scrapy_forager.scheduler_ext.junk.novelty import Grade

# The counts at which a URL is stopped. It is demoted at a quarter of each.
_BARREN, _MOST_BARREN = 10, 50  # one more for every two fruitful pages of the pattern
_GAPS = 3  # or so many times the longest that had content behind it
_COPY_WEIGHS = 2
_MEAGRE = 400
_WASTED = 32
_GROWTHS = 3
_SITE_IDLE, _GROWTH_WEIGHS = 100, 10
_SITE_IDLE_A_PAGE = 0.05  # more, for each page of the site that had something new

_SAMPLE_ONE_IN = 16
_DOUBTFUL_REPEATS, _REPEATS = 3, 5
_PROMISE_LASTS = 2  # pages in a row without new text
# Fetches under way cannot be called back, so a pattern starts with a few, and earns one more with each page.
_FIRST_WINDOW, _WIDEST_WINDOW = 2, 16
_ESTABLISHED = 50
_PATTERNS_A_SITE = _FILTERS_A_SITE = 200
_SITE, _FILTERS = "", "?"


class Course(IntEnum):
    FETCH = 0
    TRY = 1  # a few at a time, since little speaks for it yet
    DEMOTE = 2
    STOP = 3


class Ruling(NamedTuple):
    course: Course
    reason: str = ""
    at_a_time: int = _FIRST_WINDOW


class Yield(NamedTuple):
    """What one page brought."""

    text: Grade
    links: Grade
    doubtful: bool
    breeds: bool  # it leads on to more of its own pattern
    wasted: bool  # it was dropped as a copy, or as dead, thin or cheating
    is_copy: bool
    repeats: bool  # it shows a part of a listing that has led to content by itself
    grows: bool  # it was wasted, lies below the page that led to it, and leads further down
    was_check: bool  # it was fetched whatever the guesses said


@dataclass(slots=True)
class _Tally:
    idle: int = 0  # barren pages in a row that were doubtful, or bred
    loops: int = 0  # those of them that were not doubtful
    meagre: int = 0  # pages in a row that bred, and had no more than a new number
    wasted: int = 0  # pages that were dropped, before any was fruitful
    pages: int = 0  # that were fruitful
    textless: int = _PROMISE_LASTS  # pages in a row
    grade: int = Grade.NONE  # of the last new text
    calm: int = 0  # pages since the last one that was idle or wasted
    gap: int = 0  # the longest run of barren pages that has ended by leading to content


class Yields:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = dict(saved or {})
        self._filters: set[str] = set(saved.pop(_FILTERS, ()))
        self._tallies = {name: _Tally(*counts) for name, counts in saved.items()}

    def saved(self) -> dict[str, Any]:
        return {name: astuple(tally) for name, tally in self._tallies.items()} | {_FILTERS: [*self._filters]}

    def add_filters(self, filters: Iterable[str]) -> None:
        if len(self._filters) < _FILTERS_A_SITE:
            self._filters.update(sorted(filters)[:_FILTERS_A_SITE])

    def pattern(self, url: str) -> Pattern:
        """Filters combine in more ways than could be judged one by one, so they make one pattern."""
        pattern = pattern_of(url)
        if self._filters and (known := self._filters.intersection(filters_in(url))):
            name = f"{min(known).partition(' ')[0]} with filters"
            return pattern._replace(name=name, is_paged=False, is_filtered=True)
        return pattern

    def promise(self, pattern: Pattern) -> Grade:
        """What a new page of this pattern is likely to bring."""
        tally = self._tallies.get(pattern.name)
        lasts = tally and tally.textless < _PROMISE_LASTS + tally.pages // _BARREN
        return Grade(tally.grade) if tally and lasts else Grade.NONE

    def note(self, pattern: Pattern, page: Yield) -> bool:
        """Count a page. True if a stopped pattern proves good."""
        tally, site = self._tally(pattern.name), self._tally(_SITE)
        was_stopped = tally.wasted >= _WASTED or tally.loops >= _patience(tally)
        fruitful = bool(page.text or page.links)
        idle = not fruitful and (page.doubtful or page.breeds)
        tally.grade, tally.textless = (page.text, 0) if page.text else (tally.grade, tally.textless + 1)
        if not page.was_check:
            tally.calm = 0 if idle or page.wasted else tally.calm + 1
        if fruitful:
            tally.pages, site.pages, tally.wasted = tally.pages + 1, site.pages + 1, 0
            site.idle //= 1 + page.doubtful
            is_meagre = page.text is Grade.FIGURES and not page.links
            self.credit(pattern, led=bool(page.links), meagre=tally.meagre + page.breeds if is_meagre else 0)
        elif idle:
            weight = _COPY_WEIGHS if page.is_copy or page.repeats else 1
            tally.idle += weight
            # Aliases of a pattern's good pages say nothing against its others that good pages link to.
            if not (page.doubtful or (page.is_copy and tally.pages)):
                tally.loops += weight
            site.idle += page.doubtful * (_GROWTH_WEIGHS if page.grows else 1)
        if page.grows:
            self._tally(pattern.section).idle += idle and page.doubtful
        tally.wasted += page.wasted and not tally.pages
        return was_stopped and fruitful

    def credit(self, pattern: Pattern, *, led: bool, meagre: int = 0) -> None:
        """Note that a page has brought something, or has led to a page that did."""
        tally = self._tally(pattern.name)
        if tally.idle:
            self._tally(_SITE).idle //= 2
        if led and not pattern.is_filtered:  # filters come in no order, so a run of them is no gap
            tally.gap = max(tally.gap, tally.idle)
        tally.idle, tally.loops, tally.meagre = 0, 0, meagre

    def rule(self, url: str, key: int, *, doubtful: bool) -> Ruling:
        repeats = repeats_in(url)
        if repeats.exact >= _REPEATS or (doubtful and repeats.loose >= _DOUBTFUL_REPEATS):
            return Ruling(
                Course.STOP, "trap: its address repeats itself, as one that grows with each link does"
            )
        pattern = self.pattern(url)
        tally, site = self._tallies.get(pattern.name) or _Tally(), self._tallies.get(_SITE) or _Tally()
        like = f"pages like {pattern.name}"
        barren = tally.idle if doubtful or pattern.is_filtered else tally.loops
        # A sample of a wasteful pattern is still fetched, in case some of it is good.
        wasted = tally.wasted / _WASTED if key % _SAMPLE_ONE_IN else min(tally.wasted / _WASTED, 0.5)
        causes = [
            (wasted, f"{tally.wasted} {like} were all copies, empty or dead"),
            (barren / _patience(tally), f"a run of {like} brought nothing new"),
            (tally.meagre / _MEAGRE, f"{tally.meagre} {like} in a row brought next to nothing"),
        ]
        if doubtful and not tally.pages:
            allowance = _SITE_IDLE + _SITE_IDLE_A_PAGE * site.pages
            causes.append((site.idle / allowance, f"{pattern.site} has far more addresses than content"))
            if section := self._tallies.get(pattern.section):
                grown = max(section.idle / _GROWTHS, 1 / 4)
                causes.append((grown, f"{pattern.section} has copies in ever deeper folders"))
        if pattern.is_filtered:  # the plain listing comes first, and often leaves them nothing to find
            causes.append((1 / 4, f"{like} show one listing in many ways"))
        share, cause = max(causes)
        if share >= 1 / 4:
            return Ruling(Course.STOP if share >= 1 else Course.DEMOTE, f"trap: {cause}")
        is_new = pattern.is_open_ended and tally.pages < _ESTABLISHED
        if (doubtful or is_new) and tally.calm < _WIDEST_WINDOW:
            return Ruling(Course.TRY, at_a_time=_FIRST_WINDOW + tally.calm)
        return Ruling(Course.FETCH)

    def _tally(self, name: str) -> _Tally:
        tally = self._tallies[name] = self._tallies.pop(name, _Tally())
        if len(self._tallies) > _PATTERNS_A_SITE:
            del self._tallies[next(iter(self._tallies))]
        return tally


def _patience(tally: _Tally) -> int:
    return min(max(_BARREN + tally.pages // 2, _GAPS * tally.gap), _MOST_BARREN)
