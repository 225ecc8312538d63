"""A stored page that moves for good has to be reported: at its new address, or else as gone.

Only the end of its redirects shows which, so its key is handed along them. If no new page names it,
it takes one more turn, without a fetch, in which the spider reports it.
"""

from collections.abc import Sequence

from scrapy_forager.scheduler_ext.lifecycle import ends_page
from scrapy_forager.scheduler_ext.outcomes import Visit
from scrapy_forager.scheduler_ext.recording.posting import Posting
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import MOVED_FROM, UNREPORTED
from scrapy_forager.store.records import Entry, State


def trace_moves(store: Store, posting: Posting, visited: Sequence[tuple[Entry, Visit]]) -> None:
    for entry, visit in visited:
        before, verdict, lead = visit.entry, visit.verdict, visit.successor
        if not (before and verdict):
            continue
        moved = []
        if entry.memo and MOVED_FROM in entry.memo and (key := entry.recall().get(MOVED_FROM)):
            entry.remember({MOVED_FROM: None})
            is_new = entry.state is State.STORED and before.state is not State.STORED
            if not (is_new and before.request):  # the request has the hops
                moved.append(key)
        if before.state is State.STORED and verdict.state is State.REDIRECT and ends_page(verdict):
            moved.append(entry.key)
        if moved and lead and (target := posting.entries[lead.key]).request == lead.request:
            target.remember({MOVED_FROM: moved.pop()})
        for key in moved:
            page = posting.entries.get(key) or posting.entries.setdefault(key, store.entries([key])[key])
            if page.state is State.REDIRECT and page.due:
                page.remember({UNREPORTED: page.due})
                posting.requeue(page)
