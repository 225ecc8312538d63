"""A stored page that moves for good has to be reported: at its new address, or else as gone.

Only the end of its redirects shows which, so its key is handed along them. If no new page names it,
it takes one more turn, without a fetch, in which the spider reports it.
"""

from scrapy_forager.model.records import State
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.policies.lifecycle import ends_page
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import MOVED_FROM, UNREPORTED


def trace_moves(store: Store, transaction: Transaction, visited: Visited) -> None:
    for record, visit in visited:
        before, verdict, outlink = visit.record, visit.verdict, visit.successor
        if not (before and verdict):
            continue
        moved = []
        if key := record.lookup(MOVED_FROM):
            record.update_metadata({MOVED_FROM: None})
            is_new = record.state is State.STORED and before.state is not State.STORED
            if not (is_new and before.request):  # the request has the hops
                moved.append(key)
        if before.state is State.STORED and verdict.state is State.REDIRECT and ends_page(verdict):
            moved.append(record.key)
        if moved and outlink and (target := transaction.records[outlink.key]).request == outlink.request:
            target.update_metadata({MOVED_FROM: moved.pop()})
        for key in moved:
            page = transaction.records[key] = transaction.records.get(key) or store.records([key])[key]
            if page.state is State.REDIRECT and page.due:
                page.update_metadata({UNREPORTED: page.due})
                transaction.requeue(page)
