"""Judges a site's URL patterns, and the site itself, by what their pages have yielded.

A trap feeds on itself: its pages have nothing new, and link to more of their kind. So only such pages are
held against a pattern, and anything new that one of its pages brings, or leads to, wipes the slate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.patterns import Pattern, filters_in, pattern_of, repeats_in
from scrapy_forager.policies.junk.novelty import Grade
from scrapy_forager.store.format import SITE_TALLY_KEYS, TALLY_KEYS

# The counts at which a URL is stopped, and the share of each at which it is demoted.
_DEMOTED_AT = 1 / 4
_BARREN, _MOST_BARREN = 10, 50  # one more for every two fruitful pages of the pattern
_GAPS = 3  # or so many times the longest that had content behind it
_COPY_WEIGHS = 2
_ONLY_FIGURES = 400
_DROPPED = 32
_GROWTHS = 3
_SITE_BARREN, _GROWTH_WEIGHS = 100, 10
_SITE_BARREN_A_PAGE = 0.05  # more, for each page of the site that had something new

_SAMPLE_ONE_IN = 16
_DOUBTFUL_REPEATS, _REPEATS = 3, 5
_PROMISE_LASTS = 2  # pages in a row without new text
# Fetches under way cannot be called back, so a pattern starts with a few, and earns one more with each page.
_FIRST_WINDOW, _WIDEST_WINDOW = 2, 16
_ESTABLISHED = 50
_PATTERNS_A_SITE = _FILTERS_A_SITE = 200


class Action(IntEnum):
    FETCH = 0
    TRY = 1  # a few at a time, since little speaks for it yet
    DEMOTE = 2
    STOP = 3


class Decision(NamedTuple):
    action: Action
    reason: Reason = Reason(Code.NONE)
    at_a_time: int = _FIRST_WINDOW


class PageYield(NamedTuple):
    """What one page brought."""

    text: Grade
    links: Grade
    doubtful: bool
    breeds: bool  # it leads on to more of its own pattern
    dropped: bool  # as a copy, or as dead, thin or cheating
    is_copy: bool
    repeats: bool  # it shows a part of a listing that has led to content by itself
    grows: bool  # it was dropped, lies below the page that led to it, and leads further down
    was_check: bool  # it was fetched whatever the guesses said


@dataclass
class _Tally:
    barren: int = 0  # pages in a row that were doubtful, or bred
    barren_trusted: int = 0  # those of them that were not doubtful
    only_figures: int = 0  # pages in a row that bred, and had no more than a new number
    dropped: int = 0  # pages that were dropped, before any was fruitful
    fruitful: int = 0  # pages
    without_text: int = _PROMISE_LASTS  # pages in a row
    last_grade: int = Grade.NONE  # of new text
    good_run: int = 0  # pages since the last one that was barren or dropped
    longest_gap: int = 0  # the longest run of barren pages that has ended by leading to content


@dataclass
class _SiteTally:
    barren: int = 0  # doubtful pages, halved by each sign of content behind them
    fruitful: int = 0


class Tallies:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self._filters: set[str] = set(saved.get("filters", ()))
        self._site = SITE_TALLY_KEYS.load(_SiteTally, saved.get("site", {}))
        self._tallies = {name: TALLY_KEYS.load(_Tally, t) for name, t in saved.get("patterns", {}).items()}

    def saved(self) -> dict[str, Any]:
        patterns = {name: TALLY_KEYS.save(tally) for name, tally in self._tallies.items()}
        return {
            "filters": sorted(self._filters),
            "site": SITE_TALLY_KEYS.save(self._site),
            "patterns": patterns,
        }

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
        lasts = tally and tally.without_text < _PROMISE_LASTS + tally.fruitful // _BARREN
        return Grade(tally.last_grade) if tally and lasts else Grade.NONE

    def note(self, pattern: Pattern, page: PageYield) -> bool:
        """Count a page. True if a stopped pattern proves good."""
        tally, site = self._tally(pattern.name), self._site
        was_stopped = tally.dropped >= _DROPPED or tally.barren_trusted >= _patience(tally)
        fruitful = bool(page.text or page.links)
        barren = not fruitful and (page.doubtful or page.breeds)
        tally.last_grade, tally.without_text = (
            (page.text, 0) if page.text else (tally.last_grade, tally.without_text + 1)
        )
        if not page.was_check:
            tally.good_run = 0 if barren or page.dropped else tally.good_run + 1
        if fruitful:
            tally.fruitful, site.fruitful, tally.dropped = tally.fruitful + 1, site.fruitful + 1, 0
            site.barren //= 1 + page.doubtful
            has_only_figures = page.text is Grade.FIGURES and not page.links
            self.credit(
                pattern,
                led=bool(page.links),
                only_figures=tally.only_figures + page.breeds if has_only_figures else 0,
            )
        elif barren:
            weight = _COPY_WEIGHS if page.is_copy or page.repeats else 1
            tally.barren += weight
            # Aliases of a pattern's good pages say nothing against its others that good pages link to.
            if not (page.doubtful or (page.is_copy and tally.fruitful)):
                tally.barren_trusted += weight
            site.barren += page.doubtful * (_GROWTH_WEIGHS if page.grows else 1)
        if page.grows:
            self._tally(pattern.section).barren += barren and page.doubtful
        tally.dropped += page.dropped and not tally.fruitful
        return was_stopped and fruitful

    def credit(self, pattern: Pattern, *, led: bool, only_figures: int = 0) -> None:
        """Note that a page has brought something, or has led to a page that did."""
        tally = self._tally(pattern.name)
        if tally.barren:
            self._site.barren //= 2
        if led and not pattern.is_filtered:  # filters come in no order, so a run of them is no gap
            tally.longest_gap = max(tally.longest_gap, tally.barren)
        tally.barren, tally.barren_trusted, tally.only_figures = 0, 0, only_figures

    def decide(self, url: str, key: int, *, doubtful: bool) -> Decision:
        repeats = repeats_in(url)
        if repeats.exact >= _REPEATS or (doubtful and repeats.loose >= _DOUBTFUL_REPEATS):
            return Decision(
                Action.STOP,
                Reason(Code.TRAP, "its address repeats itself, as one that grows with each link does"),
            )
        pattern = self.pattern(url)
        tally = self._tallies.get(pattern.name) or _Tally()
        if doubtful or pattern.is_filtered or tally.dropped or tally.barren_trusted or tally.only_figures:
            share, cause = max(self._suspicions(pattern, tally, key, doubtful=doubtful))
            if share >= _DEMOTED_AT:
                return Decision(Action.STOP if share >= 1 else Action.DEMOTE, Reason(Code.TRAP, cause))
        is_new = pattern.is_open_ended and tally.fruitful < _ESTABLISHED
        if (doubtful or is_new) and tally.good_run < _WIDEST_WINDOW:
            return Decision(Action.TRY, at_a_time=_FIRST_WINDOW + tally.good_run)
        return Decision(Action.FETCH)

    def _suspicions(
        self, pattern: Pattern, tally: _Tally, key: int, *, doubtful: bool
    ) -> Iterator[tuple[float, str]]:
        """Each cause to stop a URL, with the share of it that has been shown."""
        like = f"pages like {pattern.name}"
        # A sample of a wasteful pattern is still fetched, in case some of it is good.
        dropped = tally.dropped / _DROPPED if key % _SAMPLE_ONE_IN else min(tally.dropped / _DROPPED, 0.5)
        yield dropped, f"{tally.dropped} {like} were all copies, empty or dead"
        barren = tally.barren if doubtful or pattern.is_filtered else tally.barren_trusted
        yield barren / _patience(tally), f"a run of {like} brought nothing new"
        yield (
            tally.only_figures / _ONLY_FIGURES,
            f"{tally.only_figures} {like} in a row brought next to nothing",
        )
        if doubtful and not tally.fruitful:
            allowance = _SITE_BARREN + _SITE_BARREN_A_PAGE * self._site.fruitful
            yield self._site.barren / allowance, f"{pattern.site} has far more addresses than content"
            if section := self._tallies.get(pattern.section):
                yield (
                    max(section.barren / _GROWTHS, _DEMOTED_AT),
                    f"{pattern.section} has copies in ever deeper folders",
                )
        if pattern.is_filtered:  # the plain listing comes first, and often leaves them nothing to find
            yield _DEMOTED_AT, f"{like} show one listing in many ways"

    def _tally(self, name: str) -> _Tally:
        tally = self._tallies[name] = self._tallies.pop(name, _Tally())  # the latest go last
        if len(self._tallies) > _PATTERNS_A_SITE:
            del self._tallies[next(iter(self._tallies))]
        return tally


def _patience(tally: _Tally) -> int:
    return min(max(_BARREN + tally.fruitful // 2, _GAPS * tally.longest_gap), _MOST_BARREN)
