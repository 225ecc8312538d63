"""Partial PageRank over the fetched and the queued pages.

Ranks are not normalised: every page starts with BASE_RANK and gets DAMPING of what links to it.
That is proportional to the usual PageRank, and a rank keeps its meaning as the graph grows, so
what a new link adds between two rounds can simply be added.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scrapy_forager.store.base import Edges, Nodes

DAMPING = 0.85
BASE_RANK = 1 - DAMPING

_NODES_A_READ = 50_000
_PAGES_A_READ = 2_000
_RANKS_A_WRITE = 2_000
_TOLERANCE = 1e-3
# Writing a rank back costs far more than computing it, and a small change moves no URL far.
_WORTH_WRITING = 0.02

_Stretch = TypeVar("_Stretch", Nodes, Edges)
_Reader = Callable[[int | None, int], _Stretch]


def round_is_due(visited: int, at_last_round: int) -> bool:
    """Rounds at each tenth of growth together cost about ten times as much as the last one."""
    return visited >= 1.1 * at_last_round + 8


def changed_ranks(read_nodes: _Reader[Nodes], read_edges: _Reader[Edges]) -> Iterator[dict[int, float]]:
    """Rank the graph, and yield by key, in portions, the ranks that differ from the stored ones."""
    stretches = list(_read_all(read_nodes, _NODES_A_READ))
    keys, targets, old = (np.concatenate(column) for column in zip(*stretches, strict=True))
    del stretches
    if not len(keys):
        return
    kept = _kept_pages(keys, targets)
    sources, destinations = [], []
    for edges in _read_all(read_edges, _PAGES_A_READ):
        source = np.repeat(_positions(keys, edges.sources), edges.counts)
        destination = _positions(keys, edges.targets)
        known = (source >= 0) & (destination >= 0)
        sources.append(kept[source[known]])
        destinations.append(kept[destination[known]])
    ranks = pagerank(len(keys), np.concatenate(sources), np.concatenate(destinations))
    changed = np.flatnonzero(np.abs(ranks - old) > _WORTH_WRITING * old)
    for start in range(0, len(changed), _RANKS_A_WRITE):
        portion = changed[start : start + _RANKS_A_WRITE]
        yield dict(zip(keys[portion].tolist(), ranks[portion].tolist(), strict=True))


def pagerank(size: int, sources: NDArray[np.int32], destinations: NDArray[np.int32]) -> NDArray[np.float32]:
    outward = sources != destinations
    sources, destinations = sources[outward], destinations[outward]
    share = (DAMPING / np.maximum(np.bincount(sources, minlength=size), 1)).astype(np.float32)
    flow = csr_array((share[sources], (destinations, sources)), shape=(size, size))
    ranks = np.full(size, BASE_RANK, np.float32)
    arriving = ranks.copy()
    while arriving.sum() > _TOLERANCE * BASE_RANK * size:
        arriving = flow @ arriving
        ranks += arriving
    return ranks


def _read_all(read: _Reader[_Stretch], size: int) -> Iterator[_Stretch]:
    stretch = read(None, size)
    yield stretch
    while len(stretch[0]) == size:
        stretch = read(int(stretch[0][-1]), size)
        yield stretch


def _positions(keys: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.int32]:
    """Where each wanted key stands among the sorted keys; -1 if it does not."""
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1).astype(np.int32)


def _kept_pages(keys: NDArray[np.int64], targets: NDArray[np.int64]) -> NDArray[np.int32]:
    """For each node, the node at the end of its chain of redirects and duplicates."""
    kept = np.arange(len(keys), dtype=np.int32)
    moved = np.flatnonzero(keys != targets)
    at = _positions(keys, targets[moved])
    kept[moved] = np.where(at >= 0, at, moved)
    for _ in range(6):  # each pass doubles the length of chain that is covered, and a loop ends too
        kept[moved] = kept[kept[moved]]
    return kept
