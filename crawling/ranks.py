"""What one round of ranking changes in the store."""

from collections.abc import Callable, Iterator
from functools import partial

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.policies.ordering.farms import affected_keys, bloated_domains
from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.policies.ordering.pagerank import changed_ranks


def revisions(graph: Graph, committer: Committer, *, waiting_only: bool) -> Iterator[Callable[[], None]]:
    """Do the arithmetic on the caller's thread, and yield short writes to run on the store's."""
    before, after = committer.bloat, bloated_domains(graph)
    if after != before:
        yield partial(committer.set_bloat, after)
        for keys in affected_keys(graph, before, after):
            yield partial(committer.rescore_keys, keys)
    for ranks in changed_ranks(graph, waiting_only=waiting_only):
        yield partial(committer.set_ranks, ranks)
