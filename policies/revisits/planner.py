"""When to return to a page. These are plain functions, which the benchmarks replay as they are.

Visited every T seconds, a page of some rate is stale for about rate * T / 2 of the time. The least
weighted stale time for a number of visits comes of intervals that are `reach / sqrt(weight * rate)`,
with one reach for all pages. A budget sets the reach; without one, the bounds do.
"""

from collections.abc import Collection
from math import log2, sqrt
from typing import NamedTuple

from scrapy_forager.model.visits import Intervals
from scrapy_forager.policies.revisits.clusters import Clusters
from scrapy_forager.policies.revisits.rates import History, changes_within

_INSTANT = 0.001  # keeps every time scale above zero
_SAMPLE_RETURNS, _SAMPLE_HASTE = 2, 2  # a sample's first two intervals are halved


class Scale(NamedTuple):
    """What a site's bounds imply, so that a crawl behaves alike over seconds and over months."""

    bounds: Intervals
    prior: float  # the rate of a page about which nothing is known
    reach: float

    @classmethod
    def of(cls, bounds: Intervals) -> "Scale":
        short = max(bounds.shortest or min(bounds.longest / 10, 600), _INSTANT)
        long = max(bounds.longest, short)
        reach_squared = short * (long / short) ** 0.25
        # The first interval is then the geometric mean of the bounds.
        return cls(bounds, reach_squared / (short * long), sqrt(reach_squared))


class Track(NamedTuple):
    """What is known of one page's changes, as of its latest visit."""

    at: float
    rate: float
    history: History = History()
    interval: float = 0.0  # since the visit before
    is_sample: bool = False


def first_track(now: float, pattern: str, clusters: Clusters, scale: Scale, uses: Collection[str]) -> Track:
    if "cluster" not in uses:
        return Track(now, scale.prior)
    return Track(now, clusters.rate(pattern, scale.prior), is_sample=clusters.join(pattern))


def next_track(
    track: Track,
    now: float,
    pattern: str,
    clusters: Clusters,
    scale: Scale,
    uses: Collection[str],
    *,
    changed: bool,
) -> Track:
    """Learn from a return, and teach the page's cluster."""
    interval = max(round(now - track.at, 3), _INSTANT)
    history = track.history.after(interval, changed=changed)
    rate = scale.prior
    if "cluster" in uses:
        changes = changes_within(track.rate * interval) if changed else 0
        clusters.observe(pattern, changes, interval, history.returns)
        rate = clusters.rate(pattern, rate)
    if "history" in uses:
        rate = history.rate(rate)
    return Track(now, rate, history, interval, track.is_sample and history.returns < _SAMPLE_RETURNS)


def impact(rank: float, hits: int, site_weight: float) -> float:
    """A page's weight; about 1 for an ordinary one. Ranks and hits span so much that both are damped."""
    return site_weight * sqrt(0.5 + rank) * (1 + log2(1 + hits))


def urgency(track: Track, weight: float, *, scarce: bool) -> float:
    """A page's claim on visits. Where they are scarce, a copy that would soon be stale again has less."""
    claim = sqrt(weight * track.rate) * (_SAMPLE_HASTE if track.is_sample else 1)
    return claim / (1 + min(track.rate * track.interval, 2) / 3) if scarce else claim


def interval_for(claim: float, reach: float, bounds: Intervals) -> float:
    return bounds.within(reach / claim)
