"""Partial PageRank over the fetched and the queued pages.

Ranks are not normalised: every page starts with BASE_RANK and gets DAMPING of what links to it.
That is proportional to the usual PageRank, and a rank keeps its meaning as the graph grows, so
what a new link adds between two rounds can simply be added.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.store.base import PORTION

DAMPING = 0.85
BASE_RANK = 1 - DAMPING

_TOLERANCE = 1e-3
# Writing a rank back costs far more than computing it, and a small change moves no URL far.
_WORTH_WRITING = 0.03


def round_is_due(visited: int, at_last_round: int) -> bool:
    """Rounds follow the graph's growth, so that all of them together cost a fixed multiple of the last."""
    return visited >= at_last_round * (1.1 if at_last_round < 10_000 else 1.5) + 8


def pagerank(graph: Graph) -> NDArray[np.float32]:
    ranks = np.full(graph.size, BASE_RANK, np.float32)
    arriving = ranks.copy()
    while arriving.sum() > _TOLERANCE * BASE_RANK * graph.size:
        arriving = graph.spread(arriving)
        arriving *= DAMPING
        ranks += arriving
    return ranks


def changed_ranks(graph: Graph, *, waiting_only: bool) -> Iterator[dict[int, float]]:
    """Rank the graph, and yield by key, in portions, the ranks that differ from the stored ones."""
    ranks = pagerank(graph)
    differs = np.abs(ranks - graph.stored_ranks) > _WORTH_WRITING * graph.stored_ranks
    changed = np.flatnonzero(differs & graph.waiting if waiting_only else differs)
    for start in range(0, len(changed), PORTION):
        portion = changed[start : start + PORTION]
        yield dict(zip(graph.keys[portion].tolist(), ranks[portion].tolist(), strict=True))
