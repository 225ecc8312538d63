"""Real link graphs: their true PageRank, and each as a web on loopback.

They are read from ../shared/data beside the repository.
"""

import re
from functools import cached_property
from pathlib import Path
from random import Random
from string import ascii_lowercase

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from scrapy_forager.commands.web.server import Reply, WebServer
from scrapy_forager.pages.urls import domain_of, host_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The node at which a crawl of each graph starts.
SEEDS = {"hollins": 0, "cs-stanford": 3, "wikispeedia": 2485, "polblogs": 292}
DAMPING = 0.85
_PAGE = re.compile(r"/page/(\d+)")


class Graph:
    """Nodes are numbered from 0, and `hosts` and `links` have an entry for each.

    The data does not say in what order a page had its links. They are sorted, unless `shuffle` is a seed.
    """

    def __init__(self, name, shuffle=None):
        nodes, edges = (DATA / f"{name}.{part}.tsv" for part in ("nodes", "edges"))
        if not (nodes.is_file() and edges.is_file()):
            raise SystemExit(f"This benchmark needs {nodes.name} and {edges.name} in {DATA}.")
        self.name = name
        self.seed = SEEDS[name]
        rows = nodes.read_text(encoding="utf-8").splitlines()[1:]
        self.hosts = [_local_name(host_of(row.partition("\t")[2])) for row in rows]
        sources, targets = np.loadtxt(edges, dtype=np.int32, skiprows=1, unpack=True)
        self._matrix = csr_array((np.ones(len(sources)), (sources, targets)), shape=(len(rows), len(rows)))
        self.links = [row.tolist() for row in np.split(self._matrix.indices, self._matrix.indptr[1:-1])]
        if shuffle is not None:
            random = Random(shuffle)
            self.links = [random.sample(links, len(links)) for links in self.links]

    @cached_property
    def reachable(self):
        return breadth_first_order(self._matrix, self.seed, return_predecessors=False)

    @cached_property
    def ranks(self):
        """PageRank on the whole graph. It shares no code with the product, which it is to judge."""
        degrees = np.maximum(self._matrix.sum(axis=1), 1)
        ranks, change = np.full(len(degrees), 1 / len(degrees)), 1
        while change > 1e-12:
            passed = DAMPING * (self._matrix.T @ (ranks / degrees))
            # Random jumps, and the rank of pages without links, go to all pages alike.
            passed += (1 - passed.sum()) / len(passed)
            ranks, change = passed, np.abs(passed - ranks).sum()
        return ranks

    def share_held(self, nodes):
        """The part of the reachable pages' PageRank that these nodes have."""
        return self.ranks[list(set(nodes))].sum() / self.ranks[self.reachable].sum()

    def url(self, node, port=None):
        # The real paths would let a crawler merge two nodes, or pass over one for its extension.
        return f"http://{self.hosts[node]}{f':{port}' if port else ''}/page/{node}"

    def serve(self):
        server = WebServer(lambda hit: self._page(hit, server.port))
        return server

    def fetched(self, server):
        """The nodes that the server was asked for, in order."""
        return [node for node in map(self._node, server.hits) if node is not None]

    def _node(self, hit):
        node = int(match[1]) if (match := _PAGE.fullmatch(hit.path)) else len(self.hosts)
        return node if node < len(self.hosts) and self.hosts[node] == hit.host else None

    def _page(self, hit, port):
        if (node := self._node(hit)) is None:
            return None
        random = Random(node)
        text = " ".join("".join(random.choices(ascii_lowercase, k=5)) for _ in range(80))
        links = "".join(f'<li><a href="{self.url(target, port)}">link</a>' for target in self.links[node])
        return Reply(f"<title>Page {node}</title><main><p>{text}</p></main><nav><ul>{links}</ul></nav>")


def _local_name(host):
    """`cs.stanford.edu` becomes `cs.stanford-edu.test`, so that hosts of one owner stay together."""
    host = re.sub(r"[^a-z0-9.-]", "", host).strip(".")
    domain = domain_of(host)
    return f"{host.removesuffix(domain)}{domain.replace('.', '-')}.test"
