"""Shares a number of visits a day among all pages."""

from collections import defaultdict
from collections.abc import Iterable
from math import exp

from scrapy_forager.model.visits import Intervals
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits.histogram import Histogram
from scrapy_forager.policies.revisits.planner import interval_for

_FASTEST = 1.0  # a watch looks for due pages about this often, whatever the bounds allow


def visits_a_day(claims: Histogram, reach: float, bounds: Intervals) -> float:
    return sum(pages * DAY / max(interval_for(claim, reach, bounds), _FASTEST) for pages, claim, _ in claims)


def reach_for(budget: float, sites: Iterable[tuple[Histogram, Intervals]]) -> float:
    """The reach at which these sites' claims come to the budget, or as near as their bounds allow."""
    merged: dict[Intervals, Histogram] = defaultdict(Histogram)
    for claims, bounds in sites:
        merged[bounds].include(claims)
    low, high = -40.0, 40.0  # of its logarithm
    while high - low > 0.001:
        middle = (low + high) / 2
        if sum(visits_a_day(claims, exp(middle), bounds) for bounds, claims in merged.items()) > budget:
            low = middle
        else:
            high = middle
    return exp(high)
