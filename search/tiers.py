"""Sorts the pages into tiers, of which the first has places of its own among the candidates."""

from bisect import bisect_right
from collections.abc import Mapping

from scrapy_forager.search.catalogue import PageRow

_TIER_ENDS = (0.1, 0.4)  # of the first two, as shares of all pages

_SLACK = 1.25  # a page that changes tiers is indexed anew, so one near a border stays where it is


def tiers(pages: Mapping[int, PageRow]) -> dict[int, int]:
    """Each page's tier, by rank times quality. A row's own tier is the one that it had, or 0."""
    order = sorted(pages, key=lambda key: (-pages[key].rank * pages[key].quality, pages[key].tier or 9, key))
    placed = {}
    for place, key in enumerate(order):
        share, had = place / len(order), pages[key].tier
        placed[key] = had if _tier(share / _SLACK) <= had <= _tier(share * _SLACK) else _tier(share)
    return placed


def _tier(share: float) -> int:
    return 1 + bisect_right(_TIER_ENDS, share)
