"""What one round of ranking changes in the store."""

from collections.abc import Callable, Iterator
from functools import partial

from scrapy_forager.scheduler_ext.ordering.farms import affected_keys, bloated_domains
from scrapy_forager.scheduler_ext.ordering.graph import Graph
from scrapy_forager.scheduler_ext.ordering.pagerank import changed_ranks
from scrapy_forager.scheduler_ext.recording.ledger import Ledger

_KEYS_A_WRITE = 2_000


def revisions(graph: Graph, ledger: Ledger, *, waiting_only: bool) -> Iterator[Callable[[], None]]:
    """Do the arithmetic on the caller's thread, and yield short writes to run on the store's."""
    before, after = ledger.bloat, bloated_domains(graph)
    if after != before:
        yield partial(ledger.set_bloat, after)
        for keys in affected_keys(graph, before, after, _KEYS_A_WRITE):
            yield partial(ledger.rescore_keys, keys)
    for ranks in changed_ranks(graph, waiting_only=waiting_only):
        yield partial(ledger.set_ranks, ranks)
