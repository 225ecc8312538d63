"""Checks URLs against what has been learned, just before their turn.

So a rule also reaches the URLs that were queued before it, and no queue has to be searched.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.scheduler_ext.junk.knowledge import Knowledge
from scrapy_forager.scheduler_ext.junk.merging import Merger
from scrapy_forager.scheduler_ext.junk.traps import Action, Decision
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import DEMOTION, Batch, Entry, State, Trust


class Screen:
    def __init__(
        self, store: Store, knowledge: Knowledge, acting: Callable[[str], Collection[Guess]]
    ) -> None:
        self._merger = Merger(store, knowledge)
        self._knowledge = knowledge
        self._acting = acting
        self._trials: dict[int, str] = {}  # the URLs that were let through a few at a time, and as what

    def sift(self, heads: Mapping[str, list[Entry]], busy: Collection[int], batch: Batch) -> None:
        """Leave in each head what may go out now. Entries that change are added to the batch."""
        heads = {host: head for host, head in heads.items() if self._acts_on(host)}
        fresh = {
            entry.key: entry
            for head in heads.values()
            for entry in head
            if entry.state is State.QUEUED and entry.trust != Trust.SURE and entry.key not in busy
        }
        self._knowledge.load(pattern_of(entry.url).site for entry in fresh.values())
        self._merger.merge([e for e in fresh.values() if Guess.ALIAS in self._acting(e.host)], batch)
        self._trials = {key: trial for key, trial in self._trials.items() if key in busy}
        on_trial = Counter(self._trials.values())
        for host, head in heads.items():
            head[:] = [entry for entry in head if entry.waiting]
            if Guess.TRAP in self._acting(host):
                head[:] = self._without_traps(head, fresh, on_trial, batch)
        batch.lore.update(self._knowledge.changes())

    def _acts_on(self, host: str) -> bool:
        return Guess.ALIAS in (guesses := self._acting(host)) or Guess.TRAP in guesses

    def unheeded(self, entry: Entry) -> list[Guess]:
        """The guesses that do not act on a URL's host, and would have spared its fetch."""
        acting, guesses = self._acting(entry.host), []
        if entry.trust != Trust.SURE:
            if Guess.ALIAS not in acting and (
                self._merger.idle(entry) or without_tracking(entry.url) != entry.url
            ):
                guesses.append(Guess.ALIAS)
            if Guess.TRAP not in acting and self._decide(entry).action is Action.STOP:
                guesses.append(Guess.TRAP)
        return guesses

    def _decide(self, entry: Entry) -> Decision:
        tallies = self._knowledge.sites[pattern_of(entry.url).site].tallies
        return tallies.decide(entry.url, entry.key, doubtful=entry.trust == Trust.DOUBTFUL)

    def _without_traps(
        self, head: list[Entry], fresh: Collection[int], on_trial: Counter[str], batch: Batch
    ) -> list[Entry]:
        """A URL is stopped only once all else of its host is done, since any of that may yet clear it."""
        passed, stopped = [], []
        demoting = False
        for entry in head:
            action, reason, at_a_time = self._decide(entry) if entry.key in fresh else Decision(Action.FETCH)
            if action >= Action.DEMOTE and not entry.is_demoted:
                entry.priority -= DEMOTION
                entry.reason, demoting = f"demoted: a suspected {reason}", True
                batch.entries.append(entry)
            elif action is Action.STOP:
                stopped.append((entry, reason))
            elif action is Action.FETCH:
                passed.append(entry)
            else:
                # A site may have any number of hosts, and a trap any number of patterns.
                pattern = pattern_of(entry.url)
                trial = pattern.name if action is Action.TRY else pattern.site
                has_better = action is Action.DEMOTE and not all(other.is_demoted for other in passed)
                if has_better or on_trial[trial] >= at_a_time:
                    return passed  # what is behind it waits too, so that the order holds
                on_trial[trial] += 1
                self._trials[entry.key] = trial
                passed.append(entry)
        for entry, reason in [] if passed or demoting else stopped:
            entry.waiting, entry.state, entry.reason = False, State.SKIPPED, reason
            batch.entries.append(entry)
        return passed
