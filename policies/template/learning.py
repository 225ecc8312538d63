"""Which lines are furniture, by a sample of a site's distinct pages.

The sample is the pages with the lowest keys. So it is as good as random, whatever the order of the crawl,
and the larger the site, the fewer of its pages need be looked at.
"""

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from scrapy_forager.model.template import Cut, Sample, Template
from scrapy_forager.policies.template.marks import is_short, place_in, text_in
from scrapy_forager.policies.template.samples import is_distinct
from scrapy_forager.store.format import SAMPLE_ROW

SAMPLED = 32
FEWEST_PAGES = 8  # that must agree before a line is cut, or a rewording is believed
_NEARLY_ALL = 0.8
_MOST_REWORDINGS = 50


class SiteTemplate:
    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        saved = saved or {}
        self._samples = {
            key: _packed(SAMPLE_ROW.from_row(Sample, row)) for key, row in saved.get("samples", ())
        }
        # For each line and its successor, the pages that have shown that since one last had the old line.
        self._rewordings = {(old, new): pages for old, new, pages in saved.get("rewordings", ())}
        self.template = Template(_furniture([*self._samples.values()]), saved.get("former", []))

    def saved(self) -> dict[str, Any]:
        plain = {
            key: one._replace(marks=[*one.marks], clauses=[*one.clauses])
            for key, one in self._samples.items()
        }
        return {
            "samples": [[key, SAMPLE_ROW.to_row(sample)] for key, sample in plain.items()],
            "rewordings": [[*pair, pages] for pair, pages in self._rewordings.items()],
            "former": self.template.former,
        }

    def wants(self, key: int) -> bool:
        """Whether a page could be in the sample."""
        return len(self._samples) < SAMPLED or key <= max(self._samples)

    def learn(self, key: int, cut: Cut) -> bool:
        """True if the page has taught anything."""
        has_sampled = cut.sample is not None and self._take(key, _packed(cut.sample))
        if not (self._follow_rewordings(key, cut) or has_sampled):
            return False
        self.template = self.template._replace(furniture=_furniture([*self._samples.values()]))
        return True

    def _take(self, key: int, sample: Sample) -> bool:
        earlier = self._samples.get(key)
        if sample == earlier:
            return False
        if not is_distinct(sample, [other for other in self._samples.values() if other is not earlier]):
            return self._samples.pop(key, None) is not None
        self._samples[key] = sample
        if len(self._samples) > SAMPLED:
            del self._samples[max(self._samples)]
        return True

    def _follow_rewordings(self, key: int, cut: Cut) -> bool:
        """The sample would show an edit of the furniture only once most of it has been visited again."""
        earlier = self._rewordings
        self._rewordings = {pair: pages for pair, pages in earlier.items() if pair[0] not in cut.unchanged}
        for pair in cut.reworded:
            pages = self._rewordings[pair] = sorted({*self._rewordings.pop(pair, ()), key})
            if len(pages) >= FEWEST_PAGES:
                del self._rewordings[pair]
                self._reword(*pair)
        self._rewordings = dict([*self._rewordings.items()][-_MOST_REWORDINGS:])
        return self._rewordings != earlier

    def _reword(self, old: int, new: int) -> None:
        for key, sample in self._samples.items():
            marks = sorted({new if mark == old else mark for mark in sample.marks})
            self._samples[key] = _packed(sample._replace(marks=marks))
        former = [*(mark for mark in self.template.former if mark not in (old, new)), old]
        self.template = self.template._replace(former=former[-_MOST_REWORDINGS:])


def _furniture(samples: Sequence[Sample]) -> frozenset[int]:
    if len(samples) < FEWEST_PAGES:
        return frozenset()
    counts = Counter(chain.from_iterable(sample.marks for sample in samples))
    least = max(len(samples) // 2 + 1, FEWEST_PAGES)
    common = {mark for mark, count in counts.items() if count >= least and text_in(mark)}
    # Where pages say things of their own, a short line is a value and a long one needs more evidence.
    shared = set(map(place_in, counts.keys() - common))
    return frozenset(
        mark
        for mark in common
        if place_in(mark) not in shared or (not is_short(mark) and counts[mark] >= _NEARLY_ALL * len(samples))
    )


def _packed(sample: Sample) -> Sample:
    """A thousand sites' samples are kept in memory."""
    return sample._replace(marks=array("q", sample.marks), clauses=array("q", sample.clauses))
