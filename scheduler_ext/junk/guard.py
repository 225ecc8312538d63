"""The guesses about junk, as the ledger meets them: learning from a batch of visits, and screening."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from scrapy_forager.options import Guess
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import site_of
from scrapy_forager.scheduler_ext.junk.knowledge import Knowledge
from scrapy_forager.scheduler_ext.junk.learner import Learner
from scrapy_forager.scheduler_ext.junk.screen import Screen
from scrapy_forager.scheduler_ext.outcomes import NOTICED, Visit, code_of
from scrapy_forager.scheduler_ext.recording.posting import Posting
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Entry, State, Trust


class Guard:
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

    def learn(
        self, posting: Posting, visited: Sequence[tuple[Entry, Visit]]
    ) -> Callable[[Entry], bool] | None:
        """Where that withdraws a guess, give a test for the URLs that had been dropped on it."""
        pages = [
            (e, visit) for e, visit in visited if visit.entry and not (visit.entry.history or visit.is_result)
        ]
        entries = posting.entries
        related = {key for page, _ in pages for key in (page.via, page.target) if key is not None}
        entries.update(self._store.entries(related.difference(entries)))
        self._knowledge.load(pattern_of(page.url).site for page, _ in pages)
        withdrawn: set[tuple[str, str]] = set()
        for page, visit in pages:
            for guess in self.screen.unheeded(page):
                posting.receipt.stats[f"{NOTICED}{guess}"] += 1
            links = list(filter(None, map(entries.get, visit.links or ())))
            if finding := self._learner.learn(
                page, visit.reading, links, entries, partial(self._links_of, posting)
            ):
                withdrawn.update(finding.withdrawn)
                posting.batch.lore.update(finding.lore)
                if finding.fruitful or page.via is None:
                    _vouch_for(posting, links)
                else:
                    _doubt(posting, [link for link in links if link.via == page.key])
        posting.batch.lore.update(self._knowledge.changes())
        if not withdrawn:
            return None
        return lambda entry: (
            entry.history is None and (code_of(entry.reason), site_of(entry.url)) in withdrawn
        )

    def _links_of(self, posting: Posting, page: int) -> list[str]:
        keys = posting.batch.links.get(page) or self._store.links([page]).get(page, [])
        unread = self._store.entries({key for key in keys if key not in posting.entries})
        return [link.url for key in keys if (link := posting.entries.get(key) or unread.get(key))]


def _vouch_for(posting: Posting, links: Sequence[Entry]) -> None:
    """A URL is doubtful for as long as only barren pages link to it."""
    doubtful = Trust.DOUBTFUL
    for link in links:
        if link.trust == doubtful and link.history is None:
            link.trust = Trust.USUAL
            link.restore_priority()
            posting.changed[link.key] = link
            if link.waiting or code_of(link.reason) in (Guess.TRAP, Guess.ALIAS):
                posting.requeue(link)


def _doubt(posting: Posting, links: Sequence[Entry]) -> None:
    for link in links:
        if link.trust == Trust.USUAL and link.state is State.QUEUED:
            link.trust = Trust.DOUBTFUL
            posting.changed[link.key] = link
