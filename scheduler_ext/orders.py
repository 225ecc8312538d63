"""Crawl orders: which waiting URL of a host goes first, and which of the hosts that are ready."""

from math import log
from typing import Any

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import values
from scrapy_forager.store.records import Link


class Order:
    """A crawl order. Higher scores go first; of equal ones, the URL that was found first."""

    uses_rank = True  # whether PageRank has to be recomputed as the graph grows

    def score(self, link: Link) -> float:
        raise NotImplementedError

    def host_score(self, best: float, waiting: int) -> float:
        """Score a host from the best score among its waiting URLs, and their number."""
        return best


class BreadthFirst(Order):
    uses_rank = False

    def score(self, link: Link) -> float:
        return -link.depth


class BigSiteFirst(BreadthFirst):
    def host_score(self, best: float, waiting: int) -> float:
        return waiting


class PageRank(Order):
    def score(self, link: Link) -> float:
        return log(link.rank)


class Blend(Order):
    def score(self, link: Link) -> float:
        # A promise is 0 without a topic. With one, it has to outweigh a rank thousands of times higher.
        return log(link.rank) + 8 * link.promise

    def host_score(self, best: float, waiting: int) -> float:
        # A long queue gets a head start, so that a polite crawl does not end on one host.
        return best + 0.02 * log(waiting)


_ORDERS = {"blend": Blend, "pagerank": PageRank, "big-site": BigSiteFirst, "bfs": BreadthFirst}


def order_from(setting: Any) -> Order:
    try:
        return _ORDERS[values.one_of(str(setting), _ORDERS)]()
    except ValueError as error:
        raise ForagerError(f"FORAGER_ORDER {error}") from None
