"""Which of a site's pages with scripts are rendered, by what rendering has yielded for their patterns.

A rendering pays if it gives text or a link that none before it on the site has given. So a "Copy" button or
a menu that scripts build pays once, and the comments under each article pay every time. A pattern that pays
earns credit, and each of its pages is rendered for as long as that lasts. Other patterns are sampled.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import Any

from cachetools import LRUCache

from scrapy_forager.store.format import RENDERINGS_ROW

_FIRST_CREDIT, _CREDIT, _MOST_CREDIT = 3, 10, 200
_SAMPLES, _SAMPLES_OF_UNFAMILIAR = 3, 12  # of a pattern, and one more each time that its pages double
_FIRST_PAGES, _FIRST_SAMPLES = 100, 20  # of a site
_LATER_SHARE, _SHARE_FOR_NEW_PATTERNS = 0.005, 0.02  # of its other pages
_MOST_PATTERNS, _MOST_MARKS = 1_000, 3_000


class Choice(Enum):
    RENDER = auto()
    SAMPLE = auto()
    WAIT = auto()  # for a rendering of the same pattern, which may decide it
    PASS = auto()


@dataclass(slots=True)
class Renderings:
    """Those of one pattern."""

    pages: int = 0
    samples: int = 0
    paid: int = 0
    credit: int = 0
    has_passed: bool = False  # whether some of its pages were taken as they came
    under_way: int = field(default=0, init=False)


class SiteRenderings:
    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        saved = saved or {}
        counts: list[int] = saved.get("counts", [0, 0, 0])
        self.pages, self._samples, self._later_samples = counts
        self._patterns: LRUCache[str, Renderings] = LRUCache(_MOST_PATTERNS)
        for name, row in saved.get("patterns", {}).items():
            self._patterns[name] = RENDERINGS_ROW.from_row(Renderings, row)
        self._given = dict.fromkeys(saved.get("given", ()))  # the marks of what renderings have added
        self._idle = dict.fromkeys(saved.get("idle", ()))  # the traits of pages to which they added nothing

    def saved(self) -> dict[str, Any]:
        return {
            "counts": [self.pages, self._samples, self._later_samples],
            "patterns": {name: RENDERINGS_ROW.to_row(one) for name, one in self._patterns.items()},
            "given": [*self._given],
            "idle": [*self._idle],
        }

    def pattern(self, name: str) -> Renderings:
        return self._patterns.setdefault(name, Renderings())

    def choose(self, pattern: Renderings, traits: Collection[int]) -> Choice:
        """Each RENDER or SAMPLE must be followed by `learn`."""
        if pattern.under_way and not pattern.credit:
            return Choice.WAIT
        self.pages += 1
        pattern.pages += 1
        if pattern.credit:
            pattern.credit -= 1
            pattern.under_way += 1
            return Choice.RENDER
        if not self._wants_sample(pattern, traits):
            pattern.has_passed = True
            return Choice.PASS
        pattern.samples += 1
        pattern.under_way += 1
        self._samples += 1
        self._later_samples += self.pages > _FIRST_PAGES
        return Choice.SAMPLE

    def _wants_sample(self, pattern: Renderings, traits: Collection[int]) -> bool:
        extra = (pattern.pages // 8).bit_length()
        if not self._idle.keys() >= set(traits):
            return pattern.samples < _SAMPLES_OF_UNFAMILIAR + extra
        if pattern.samples >= _SAMPLES + extra:
            return False
        if self.pages <= _FIRST_PAGES:
            return not pattern.samples or self._samples < _FIRST_SAMPLES
        share = _LATER_SHARE if pattern.samples else _SHARE_FOR_NEW_PATTERNS
        return self._later_samples + 1 <= share * (self.pages - _FIRST_PAGES)

    def learn(self, pattern: Renderings, traits: Collection[int], added: Collection[int]) -> bool:
        """True if the rendering has paid. One that has failed speaks for no traits."""
        pattern.under_way -= 1
        has_paid = not self._given.keys() >= set(added)
        self._given = _remembering(self._given, added)
        if has_paid:
            pattern.credit = min(pattern.credit + (_CREDIT if pattern.paid else _FIRST_CREDIT), _MOST_CREDIT)
            pattern.paid += 1
        else:
            self._idle = _remembering(self._idle, traits)
        return has_paid


def owes_passed_pages(pattern: Renderings) -> bool:
    """True once, when a pattern has proved to need a browser after some of its pages went without."""
    owes = pattern.has_passed and pattern.credit >= _CREDIT
    pattern.has_passed &= not owes
    return owes


def _remembering(known: dict[int, None], marks: Iterable[int]) -> dict[int, None]:
    """The latest come first, so what every page adds is never forgotten."""
    return dict.fromkeys(islice(dict.fromkeys(marks) | known, _MOST_MARKS))
