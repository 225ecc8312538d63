"""The link graph in compact arrays: about 25 bytes a URL and 4 bytes a link.

A redirect or a duplicate is merged into the page that is kept, with its links in and out.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from scrapy_forager.pages.urls import domain_of
from scrapy_forager.store.base import Edges, Nodes

Positions = NDArray[np.int32]

_NODES_A_READ = 10_000
_PAGES_A_READ = 500
_LINKS_A_BLOCK = 2_000_000

_Stretch = TypeVar("_Stretch", Nodes, Edges)
_Reader = Callable[[int | None, int], _Stretch]


class Graph:
    def __init__(self, read_nodes: _Reader[Nodes], read_edges: _Reader[Edges]) -> None:
        self.domain_numbers: dict[str, int] = {}
        moved = self._read_nodes(read_nodes)
        self.size = len(self.keys)
        # Each block has a column for each of some fetched pages, and that page's place among the nodes.
        self._blocks: list[tuple[csc_array[np.float32], Positions]] = []
        self._out_degrees = np.zeros(self.size, np.float32)
        if self.size:
            self._read_edges(read_edges, self._kept_pages(moved))

    def spread(self, amounts: NDArray[np.float32]) -> NDArray[np.float32]:
        """What each node receives when every page splits its amount among its links."""
        received = np.zeros(self.size, np.float32)
        for links, sources in self._blocks:
            shares = amounts[sources] / np.maximum(self._out_degrees[sources], 1)
            received += np.asarray(links @ shares)
        return received

    def links(self) -> Iterator[tuple[Positions, Positions]]:
        """Every link's source and destination, a block at a time."""
        for links, sources in self._blocks:
            yield np.repeat(sources, np.diff(links.indptr)), links.indices

    def _read_nodes(self, read: _Reader[Nodes]) -> NDArray[np.int64]:
        """Fill the arrays for the nodes, and return pairs of a node's key and that of its target."""
        # These grow in place. Joining parts would leave as much memory again in holes.
        keys, ranks, waiting, domains, moved = (bytearray() for _ in range(5))
        numbers: dict[str, int] = {}
        for nodes in _read_all(read, _NODES_A_READ):
            for host in set(nodes.hosts).difference(numbers):
                numbers[host] = self.domain_numbers.setdefault(domain_of(host), len(self.domain_numbers))
            keys += nodes.keys.tobytes()
            ranks += nodes.ranks.tobytes()
            waiting += nodes.waiting.tobytes()
            domains += np.fromiter(map(numbers.__getitem__, nodes.hosts), np.int32).tobytes()
            moved += nodes.moved.tobytes()
        self.keys: NDArray[np.int64] = np.frombuffer(keys, np.int64)
        self.stored_ranks: NDArray[np.float32] = np.frombuffer(ranks, np.float32)
        self.waiting: NDArray[np.bool_] = np.frombuffer(waiting, np.bool_)
        self.domains: Positions = np.frombuffer(domains, np.int32)
        return np.frombuffer(moved, np.int64).reshape(-1, 2)

    def _kept_pages(self, moved: NDArray[np.int64]) -> Positions:
        """For each node, the one at the end of its chain of redirects and duplicates; -1 maps to itself."""
        kept = np.arange(self.size + 1, dtype=np.int32)
        kept[-1] = -1
        left, reached = self._positions(moved[:, 0]), self._positions(moved[:, 1])
        kept[left] = np.where(reached >= 0, reached, left)
        for _ in range(6):  # each pass doubles the length of chain that is covered, and a loop ends too
            kept[left] = kept[kept[left]]
        return kept

    def _read_edges(self, read: _Reader[Edges], kept: Positions) -> None:
        ones = np.ones(0, np.float32)  # the blocks share their values
        for sources, counts, destinations in self._in_blocks(read, kept):
            if len(destinations) > len(ones):
                ones = np.ones(int(1.1 * len(destinations)), np.float32)
            starts = np.concatenate([[0], counts.cumsum()]).astype(np.int32)
            links = csc_array((ones[: len(destinations)], destinations, starts), (self.size, len(sources)))
            self._blocks.append((links, sources))
            np.add.at(self._out_degrees, sources, counts)

    def _in_blocks(self, read: _Reader[Edges], kept: Positions) -> Iterator[list[Positions]]:
        pieces, size = [], 0
        for edges in _read_all(read, _PAGES_A_READ):
            sources, destinations = kept[self._positions(edges.sources)], kept[self._positions(edges.targets)]
            pages = np.repeat(np.arange(len(sources)), edges.counts)
            counted = (sources[pages] >= 0) & (destinations >= 0) & (destinations != sources[pages])
            counts = np.bincount(pages[counted], minlength=len(sources)).astype(np.int32)
            pieces.append((sources[counts > 0], counts[counts > 0], destinations[counted]))
            size += len(destinations)
            if size >= _LINKS_A_BLOCK or len(sources) < _PAGES_A_READ:
                yield [np.concatenate(column) for column in zip(*pieces, strict=True)]
                pieces, size = [], 0

    def _positions(self, wanted: NDArray[np.int64]) -> Positions:
        """Where each wanted key stands among the sorted keys; -1 if it does not."""
        order, at = wanted.argsort(), np.empty(len(wanted), np.intp)  # in order, they stay in the cache
        at[order] = np.minimum(self.keys.searchsorted(wanted[order]), self.size - 1)
        return np.where(self.keys[at] == wanted, at, -1).astype(np.int32)


def _read_all(read: _Reader[_Stretch], size: int) -> Iterator[_Stretch]:
    stretch = read(None, size)
    yield stretch
    while len(stretch[0]) == size:
        stretch = read(int(stretch[0][-1]), size)
        yield stretch
