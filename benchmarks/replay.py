"""Visits to pages whose changes are known, on a simulated clock."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from scrapy_forager.options import STRATEGIES
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits import planner
from scrapy_forager.policies.revisits.budget import reach_for
from scrapy_forager.policies.revisits.clusters import Clusters
from scrapy_forager.policies.revisits.histogram import Histogram

_PLANS_A_REACH = 400
_TOLERANCE = 0.005
_TRIES = 12


class Page(NamedTuple):
    site: str
    pattern: str
    start: float
    end: float
    changes: list[float]


class Outcome(NamedTuple):
    stale: float  # the share of the time that a copy is out of date
    interval: float  # the time watched, divided by the returns


def replay(pages, policy):
    """`policy(number, page, now, changed)` gives the wait. `changed` is None at a first visit."""
    queue = [(page.start, number, None) for number, page in enumerate(pages)]
    heapq.heapify(queue)
    stale = returns = 0
    while queue:
        now, number, last = heapq.heappop(queue)
        page, changed = pages[number], None
        if last is not None:
            at = bisect_right(page.changes, last)
            changed = at < len(page.changes) and page.changes[at] <= now
            stale += min(now, page.end) - page.changes[at] if changed else 0
        if now < page.end:
            returns += last is not None
            heapq.heappush(queue, (now + policy(number, page, now, changed), number, now))
    watched = sum(page.end - page.start for page in pages)
    return Outcome(stale / watched, watched / returns)


def at_mean_interval(pages, rule, interval):
    """Turn the rule's one knob until it makes the right number of visits."""
    knob = interval
    for tries in range(_TRIES):
        outcome = replay(pages, rule(knob))
        # Pages that start together gain a visit together, so some numbers cannot be met closely.
        if abs(outcome.interval / interval - 1) < _TOLERANCE * (1 if tries < _TRIES / 2 else 4):
            return outcome
        knob *= interval / outcome.interval
    raise SystemExit(f"A rule could not be brought to a mean interval of {interval / DAY:g} days.")


class Forager:
    """The product's planner. All pages weigh the same; `budget` is visits a day for each.

    Without one, the reach is what the bounds give, times `stretch`.
    """

    def __init__(self, bounds, budget=None, uses=STRATEGIES, stretch=1):
        self.tracks = {}
        self._scale, self._budget, self._uses = planner.Scale.of(bounds), budget, uses
        self._clusters = defaultdict(Clusters)
        self._claims, self._histogram = {}, Histogram()
        self._reach, self._plans = self._scale.reach * stretch, 0

    def __call__(self, number, page, now, changed):
        known = now, page.pattern, self._clusters[page.site], self._scale, self._uses
        if changed is None:
            track = planner.first_track(*known)
        else:
            track = planner.next_track(self.tracks[number], *known, changed=changed)
        self.tracks[number] = track
        claim = planner.urgency(track, 1, scarce=bool(self._budget))
        if self._budget:
            self._share(number, claim, page.end, now)
        return planner.interval_for(claim, self._reach, self._scale.bounds)

    def _share(self, number, claim, end, now):
        if number in self._claims:
            self._histogram.remove(self._claims[number][0])
        self._claims[number] = claim, end
        self._histogram.add(claim)
        if self._plans % _PLANS_A_REACH == 0:
            for ended in [other for other, (_, until) in self._claims.items() if until < now]:
                self._histogram.remove(self._claims.pop(ended)[0])
            self._reach = reach_for(self._budget * len(self._claims), [(self._histogram, self._scale.bounds)])
        self._plans += 1
