"""Tells a link farm from a large site: pages and subdomains cost nothing, but links from other domains do.

A domain may have an allowance of pages for itself and one more for each other domain that links to it.
Its bloat is the number of times that it has doubled beyond that.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.store.base import PORTION

_LEAST_ALLOWANCE = 32
_TIMES_THE_USUAL = 2
# Each step rescores all of a domain's waiting URLs, and by this one they come last anyway.
_MOST_BLOAT = 5


def bloated_domains(graph: Graph) -> dict[str, int]:
    count = len(graph.domain_numbers)
    visited = np.bincount(graph.domains[~graph.waiting], minlength=count) > 0
    if count < 2 or not visited.any():
        return {}
    load = np.bincount(graph.domains, minlength=count) / (1 + _supporters(graph, count))
    # A domain that has not been visited has not shown its size.
    usual = np.quantile(load[visited], 0.5, method="lower")
    excess = np.maximum(load / max(_LEAST_ALLOWANCE, _TIMES_THE_USUAL * usual), 1)
    bloat = np.minimum(np.ceil(np.log2(excess)), _MOST_BLOAT).astype(int).tolist()
    return {domain: bloat[number] for domain, number in graph.domain_numbers.items() if bloat[number]}


def _supporters(graph: Graph, count: int) -> NDArray[np.intp]:
    """For each domain, how many others link to it."""
    blocks = [np.zeros(0, np.int64)]
    for sources, destinations in graph.links():
        givers, takers = graph.domains[sources], graph.domains[destinations]
        outward = givers != takers
        blocks.append(_distinct(takers[outward].astype(np.int64) * count + givers[outward]))
    pairs = np.concatenate(blocks)
    blocks.clear()
    return np.diff(_distinct(pairs).searchsorted(np.arange(count + 1) * count))


def _distinct(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """It sorts them in place. `np.unique` would build a hash table, many times their size."""
    values.sort()
    is_new = np.ones(len(values), np.bool_)
    is_new[1:] = values[1:] != values[:-1]
    return values[is_new]


def affected_keys(graph: Graph, before: Mapping[str, int], after: Mapping[str, int]) -> Iterator[list[int]]:
    """The waiting URLs of the domains whose bloat has changed."""
    changed = np.array([before.get(name) != after.get(name) for name in graph.domain_numbers], np.bool_)
    keys = graph.keys[changed[graph.domains] & graph.waiting]
    for start in range(0, len(keys), PORTION):
        yield keys[start : start + PORTION].tolist()
