"""A URL pattern earns fetches by what it has yielded: new content, or new links that led to content.

Each page that yields nothing is charged to its pattern, and one that yields clears the account. A pattern
that has never yielded is also judged by its family and its site, since a trap may have many patterns.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.patterns import Pattern, filters_in, pattern_of, repeats_in, with_values, words_in
from scrapy_forager.policies.junk.novelty import Grade
from scrapy_forager.policies.junk.sampling import is_dense_sample, is_sparse_sample
from scrapy_forager.store.format import TALLY_KEYS

_ALLOWANCE = 30
# What a page without a yield costs. A calendar must be followed for a year in each direction.
STEP_COSTS, PAGE_COSTS, JUNK_COSTS = 1, 3, 6
_SITE_ALLOWANCES = 10
_DEMOTED_AT = 1 / 4
# A series with only another number on each page may be readings. A counter sets a record with every page.
_READINGS, _RECORD_WEIGHS, _READINGS_DEMOTED = 5_000, 5, 100
_DOUBTFUL_REPEATS, _REPEATS = 3, 5
_PROMISE_LASTS, _PROMISE_A_PAGE = 2, 0.1  # pages in a row without new text
# Fetches under way cannot be called back, so a pattern starts with a few, and earns one more with each page.
_FIRST_WINDOW, _WIDEST_WINDOW = 2, 16
_ESTABLISHED = 50
_REMEMBERED = 300  # of a site's patterns, filters and parameters, each
_MOST_VALUES = 12  # a parameter with more names a page, and not a view of one


class Action(IntEnum):
    FETCH = 0
    TRY = 1  # a few at a time, since little speaks for it yet
    DEMOTE = 2
    STOP = 3  # unless it is a sample


class Decision(NamedTuple):
    action: Action
    reason: Reason = Reason(Code.NONE)
    at_a_time: int = _FIRST_WINDOW
    poor: str = ""  # the pattern, the family or the site that has spent its allowance


class PageYield(NamedTuple):
    """What one page brought."""

    text: Grade
    links: Grade
    cost: int  # if it brought nothing
    doubtful: bool
    dropped: bool
    figure: float | None = None  # of a step in a series that has no more than another number


@dataclass
class _Tally:
    spent: int = 0  # since it last yielded
    fruitful: int = 0  # pages
    passed: int = 0  # URLs that have come up since it turned poor
    readings: int = 0  # pages in a row with only another number
    highest: float = 0  # of those numbers
    without_text: int = _PROMISE_LASTS  # pages in a row
    last_grade: int = Grade.NONE  # of new text
    good_run: int = 0  # pages since the last one that cost anything

    def share_spent(self, *, doubtful: bool) -> float:
        """What good pages link to is finite, so there each good page earns a whole allowance."""
        earned = min(self.fruitful, 2 * _ALLOWANCE) if doubtful else self.fruitful * _ALLOWANCE
        return self.spent / (_ALLOWANCE + earned)


class Tallies:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self._filters: set[str] = set(saved.get("filters", ()))
        self._values: dict[str, list[str]] = dict(saved.get("values", {}))
        self._passed: int = saved.get("passed", 0)  # URLs that good pages link to, and a guess would withhold
        self._tallies = {name: TALLY_KEYS.load(_Tally, t) for name, t in saved.get("patterns", {}).items()}

    def saved(self) -> dict[str, Any]:
        return {
            "filters": sorted(self._filters),
            "values": dict(self._values),
            "passed": self._passed,
            "patterns": {name: TALLY_KEYS.save(tally) for name, tally in self._tallies.items()},
        }

    def add_filters(self, filters: Iterable[str]) -> None:
        if len(self._filters) < _REMEMBERED:
            self._filters.update(sorted(filters)[:_REMEMBERED])

    def add_values(self, url: str) -> None:
        for name, value in words_in(url).items():
            values = self._values.get(name, [])
            has_room = len(values) <= _MOST_VALUES if values else len(self._values) < _REMEMBERED
            if has_room and value not in values:
                self._values[name] = [*values, value]

    def pattern(self, url: str) -> Pattern:
        """Filters combine in more ways than could be judged one by one, so they make one pattern."""
        pattern = pattern_of(url)
        if self._filters and (known := self._filters.intersection(filters_in(url))):
            name = f"{min(known).partition(' ')[0]} with filters"
            return pattern._replace(name=name, family=name, is_paged=False, is_filtered=True)
        if not pattern.has_query:
            return pattern
        views = [name for name in words_in(url) if 0 < len(self._values.get(name, ())) <= _MOST_VALUES]
        return pattern._replace(name=with_values(url, views))

    def promise(self, pattern: Pattern) -> Grade:
        """What a new page of this pattern is likely to bring."""
        tally = self._tallies.get(pattern.name)
        if not tally or pattern.is_view:
            return Grade.NONE
        # The pages that go last are not fetched while others link to more, and so could never disappoint.
        if tally.spent and max(self._shares_spent(pattern, tally, doubtful=False))[0] >= _DEMOTED_AT:
            return Grade.NONE
        lasts = tally.without_text < _PROMISE_LASTS + int(tally.fruitful * _PROMISE_A_PAGE)
        return Grade(tally.last_grade) if lasts else Grade.NONE

    def note(self, pattern: Pattern, page: PageYield) -> bool:
        """Count a page. True if that brings back URLs that were withheld."""
        tally = self._tally(pattern.name)
        tally.last_grade, tally.without_text = (
            (page.text, 0) if page.text else (tally.last_grade, tally.without_text + 1)
        )
        if page.text or page.links:
            tally.good_run += 1
            if page.figure is None:
                tally.readings = 0
            else:
                tally.readings += _RECORD_WEIGHS if page.figure > tally.highest else 1
                tally.highest = max(tally.highest, page.figure)
            return tally.readings < _READINGS and self.credit(pattern, pages=1)
        tally.good_run = 0 if page.cost else tally.good_run + 1
        tally.spent += page.cost
        # The folders of a catalogue may have no words of their own, and goods only at the bottom.
        if pattern.family != pattern.name and (pattern.has_query or page.dropped or page.cost >= JUNK_COSTS):
            self._tally(pattern.family).spent += page.cost
        self._tally(pattern.site).spent += page.cost * page.doubtful
        return False

    def credit(self, pattern: Pattern, pages: int = 0) -> bool:
        """Note that a page has brought something, or has led to a page that did. Gives what `note` does."""
        had_withheld = False
        for tally in map(self._tally, dict.fromkeys((pattern.name, pattern.family, pattern.site))):
            had_withheld |= tally.passed > 0
            tally.spent, tally.passed, tally.fruitful = 0, 0, tally.fruitful + pages
        return had_withheld

    def decide(self, url: str, *, doubtful: bool) -> Decision:
        repeats = repeats_in(url)
        if repeats.exact >= _REPEATS or (doubtful and repeats.loose >= _DOUBTFUL_REPEATS):
            cause = "its address repeats itself, as one that grows with each link does"
            return Decision(Action.STOP, Reason(Code.TRAP, cause))
        pattern = self.pattern(url)
        tally = self._tallies.get(pattern.name) or _Tally()
        share, poor = max(self._shares_spent(pattern, tally, doubtful=doubtful))
        # The plain listing comes first, and often leaves its filters nothing to find.
        if share >= _DEMOTED_AT or pattern.is_filtered or tally.readings >= _READINGS_DEMOTED:
            reason = Reason(Code.TRAP, f"a run of pages like {poor} brought nothing new")
            at_a_time = 1 if doubtful and pattern.is_dated else _FIRST_WINDOW  # so that none overshoots
            # An event that is counted after the calendar's next page pays for that page. One more is
            # fetched, so that the order of two answers does not cut the allowance short.
            is_spent = share > 1 if pattern.is_dated else share >= 1
            return Decision(Action.STOP if is_spent else Action.DEMOTE, reason, at_a_time, poor)
        is_new = pattern.is_open_ended and tally.fruitful < _ESTABLISHED
        if (doubtful or is_new) and tally.good_run < _WIDEST_WINDOW:
            return Decision(Action.TRY, at_a_time=_FIRST_WINDOW + tally.good_run)
        return Decision(Action.FETCH)

    def takes_sample(self, url: str, poor: str, *, doubtful: bool) -> bool:
        """Whether to fetch a URL of a poor pattern all the same."""
        tally = self._tally(poor)
        tally.passed += 1
        pattern = self.pattern(url)
        is_finite = not (doubtful or pattern.is_filtered or pattern.is_dated or pattern.name.startswith("*"))
        return (is_finite and self.takes_dense_sample()) or is_sparse_sample(
            tally.passed, is_finite=is_finite
        )

    def takes_dense_sample(self) -> bool:
        self._passed += 1
        return is_dense_sample(self._passed)

    def _shares_spent(self, pattern: Pattern, own: _Tally, *, doubtful: bool) -> Iterator[tuple[float, str]]:
        is_open = doubtful or pattern.is_filtered or pattern.is_view or pattern.is_dated
        # A calendar's pauses come round with the year, however many of its months were full.
        share = (
            own.spent / _ALLOWANCE if doubtful and pattern.is_monthly else own.share_spent(doubtful=is_open)
        )
        yield max(share, own.readings / _READINGS), pattern.name
        if own.fruitful:
            return
        if family := self._tallies.get(pattern.family):
            # Until a pattern has been tried, little but a doubt lets its relatives speak for it.
            yield family.share_spent(doubtful=is_open) / (1 if is_open else 3), pattern.family
        if is_open and (site := self._tallies.get(pattern.site)):
            yield site.share_spent(doubtful=True) / _SITE_ALLOWANCES, pattern.site

    def _tally(self, name: str) -> _Tally:
        tally = self._tallies[name] = self._tallies.pop(name, _Tally())  # the latest go last
        if len(self._tallies) > _REMEMBERED:
            del self._tallies[next(iter(self._tallies))]
        return tally
