"""Plans the next visit to each page of a batch. It runs on the store's thread."""

from collections.abc import Sequence

from scrapy_forager.options import Options
from scrapy_forager.scheduler_ext.outcomes import Visit
from scrapy_forager.scheduler_ext.posting import Posting
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, State


class Schedule:
    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self._options = options

    def plan(self, posting: Posting, visited: Sequence[tuple[Entry, Visit]]) -> None:
        for entry, visit in visited:
            if visit.verdict and visit.verdict.state is State.STORED:
                entry.remember(
                    {"checked": visit.at} | ({} if visit.changed is False else {"changed": visit.at})
                )

    def reweigh(self, entry: Entry, now: float) -> None:
        """Bring forward the visit to a page that has come to matter more."""
        if entry.due is not None and entry.state is State.STORED:
            shortest, _ = self._options.revisit_bounds(entry.host)
            entry.due = min(entry.due, max(now + shortest, (now + entry.due) / 2))
