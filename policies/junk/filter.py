"""The guesses about junk, as the committer meets them: learning from a batch of visits, and screening."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, Trust, UrlRecord
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.model.visits import NOTICED
from scrapy_forager.options import Guess
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import site_of
from scrapy_forager.policies.junk.knowledge import Knowledge
from scrapy_forager.policies.junk.learner import Learner
from scrapy_forager.policies.junk.screen import Screen
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import RESULT


class JunkFilter:
    def __init__(self, store: Store, acting: Callable[[str], Collection[Guess]]) -> None:
        """`acting` gives the guesses that act on a host."""
        self._store = store
        self._knowledge = Knowledge(store)
        self._learner = Learner(self._knowledge)
        self.screen = Screen(store, self._knowledge, acting)

    def forget(self, *, pages_too: bool) -> None:
        """Read anew what is known of sites. Pages that are to be fetched again must not look like repeats."""
        self._knowledge.clear()
        if pages_too:
            self._learner = Learner(self._knowledge)

    def learn(self, transaction: Transaction, visited: Visited) -> Callable[[UrlRecord], bool] | None:
        """Where that withdraws a guess, give a test for the URLs that had been dropped on it."""
        pages = [
            (page, visit)
            for page, visit in visited
            if visit.record and not visit.record.lookup(RESULT) and _is_news(visit.record, page)
        ]
        records = transaction.records
        transaction.read(key for page, _ in pages for key in (page.via, page.target) if key is not None)
        self._knowledge.load(pattern_of(page.url).site for page, _ in pages)
        withdrawn: set[tuple[str, str]] = set()
        for page, visit in pages:
            for guess in self.screen.unheeded(page):
                transaction.result.stats[f"{NOTICED}{guess}"] += 1
            links = list(filter(None, map(records.get, visit.links or ())))
            if finding := self._learner.learn(
                page, visit.reading, links, records, partial(self._links_of, transaction)
            ):
                withdrawn.update(finding.withdrawn)
                transaction.batch.site_state.update(finding.site_state)
                if finding.fruitful or page.via is None:
                    _vouch_for(transaction, links)
                else:
                    _doubt(transaction, [link for link in links if link.via == page.key])
        transaction.batch.site_state.update(self._knowledge.changes())
        if not withdrawn:
            return None
        return lambda record: (
            record.history is None and (record.reason.code, site_of(record.url)) in withdrawn
        )

    def _links_of(self, transaction: Transaction, page: int) -> list[str]:
        keys = transaction.batch.links.get(page) or self._store.links([page]).get(page, [])
        unread = self._store.records({key for key in keys if key not in transaction.records})
        return [link.url for key in keys if (link := transaction.records.get(key) or unread.get(key))]


def _is_news(before: UrlRecord, page: UrlRecord) -> bool:
    """A first visit, or one that finds a page where there was none to keep."""
    return not before.history or (page.state is State.STORED and before.state is not State.STORED)


def _vouch_for(transaction: Transaction, links: Sequence[UrlRecord]) -> None:
    """A URL is doubtful for as long as only barren pages link to it."""
    doubtful = Trust.DOUBTFUL
    for link in links:
        if link.trust == doubtful and link.history is None:
            link.trust = Trust.USUAL
            link.restore_priority()
            transaction.changed[link.key] = link
            if link.waiting or link.reason.code in (Code.TRAP, Code.ALIAS):
                transaction.requeue(link)


def _doubt(transaction: Transaction, links: Sequence[UrlRecord]) -> None:
    for link in links:
        if link.trust == Trust.USUAL and link.state is State.QUEUED:
            link.trust = Trust.DOUBTFUL
            transaction.changed[link.key] = link
