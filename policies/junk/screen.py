"""Checks URLs against what has been learned, just before their turn.

So a rule also reaches the URLs that were queued before it, and no queue has to be searched.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import DEMOTION, Batch, State, Trust, UrlRecord
from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import split, without_tracking
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.junk.knowledge import Knowledge
from scrapy_forager.policies.junk.merging import Merger
from scrapy_forager.policies.junk.traps import Action, Decision
from scrapy_forager.store.base import Store

_SCREENED = frozenset({Guess.ALIAS, Guess.TRAP})
_VIEW = Decision(Action.DEMOTE, Reason(Code.TRAP, "it is a view of a page that has yet to be fetched"))


class Screen:
    def __init__(
        self, store: Store, knowledge: Knowledge, acting: Callable[[str], Collection[Guess]]
    ) -> None:
        self._store = store
        self._merger = Merger(store, knowledge)
        self._knowledge = knowledge
        self._acting = acting
        self._trials: dict[int, str] = {}  # the URLs that were let through a few at a time, and as what

    def sift(self, heads: Mapping[str, list[UrlRecord]], busy: Collection[int], batch: Batch) -> None:
        """Leave in each head what may go out now. Records that change are added to the batch."""
        heads = {host: head for host, head in heads.items() if _SCREENED.intersection(self._acting(host))}
        fresh = {
            record.key: record
            for head in heads.values()
            for record in head
            if record.state is State.QUEUED and record.trust != Trust.SURE
            if record.history is None and record.key not in busy  # a refresh queues skipped pages again
        }
        self._knowledge.load(pattern_of(record.url).site for record in fresh.values())
        self._merger.merge([one for one in fresh.values() if Guess.ALIAS in self._acting(one.host)], batch)
        self._trials = {key: trial for key, trial in self._trials.items() if key in busy}
        on_trial = Counter(self._trials.values())
        for host, head in heads.items():
            head[:] = [record for record in head if record.waiting]
            if Guess.TRAP in self._acting(host):
                head[:] = self._without_traps(head, fresh, on_trial, batch)
        batch.site_state.update(self._knowledge.changes())

    def unheeded(self, record: UrlRecord) -> list[Guess]:
        """The guesses that do not act on a URL's host, and would have spared its fetch."""
        acting, guesses = self._acting(record.host), []
        if record.trust != Trust.SURE:
            if Guess.ALIAS not in acting and (
                self._merger.idle(record) or without_tracking(record.url) != record.url
            ):
                guesses.append(Guess.ALIAS)
            if Guess.TRAP not in acting and self._decide(record).action is Action.STOP:
                guesses.append(Guess.TRAP)
        return guesses

    def _decide(self, record: UrlRecord) -> Decision:
        tallies = self._knowledge.sites[pattern_of(record.url).site].tallies
        return tallies.decide(record.url, doubtful=record.trust == Trust.DOUBTFUL)

    def _precedes_its_page(self, record: UrlRecord) -> bool:
        """An old revision that came first would earn fetches with the text of the live page."""
        if record.is_demoted or not pattern_of(record.url).is_view:
            return False
        plain = self._store.records([url_key(split(record.url)[0])])
        return any(page.state is State.QUEUED for page in plain.values())

    def _without_traps(
        self, head: list[UrlRecord], fresh: Collection[int], on_trial: Counter[str], batch: Batch
    ) -> list[UrlRecord]:
        """A URL is stopped only once all else of its host is done, since any of that may yet clear it."""
        passed, stopped = [], []
        demoting = False
        for record in head:
            decision = self._decide(record) if record.key in fresh else Decision(Action.FETCH)
            if record.key in fresh and decision.action < Action.DEMOTE and self._precedes_its_page(record):
                decision = _VIEW
            action, reason, at_a_time, poor = decision
            if action >= Action.DEMOTE and not record.is_demoted:
                record.priority -= DEMOTION
                record.reason, demoting = Reason(Code.DEMOTED, f"a suspected {reason}"), True
                batch.records.append(record)
            elif action is Action.STOP:
                stopped.append((record, reason, poor))
            elif action is Action.FETCH:
                passed.append(record)
            else:
                # A site may have any number of hosts, and a trap any number of patterns.
                pattern = pattern_of(record.url)
                trial = pattern.name if action is Action.TRY else pattern.site
                has_better = action is Action.DEMOTE and not all(other.is_demoted for other in passed)
                if has_better or on_trial[trial] >= at_a_time:
                    return passed  # what is behind it waits too, so that the order holds
                on_trial[trial] += 1
                self._trials[record.key] = trial
                passed.append(record)
        for record, reason, poor in [] if passed or demoting else stopped:
            pattern, doubtful = pattern_of(record.url), record.trust == Trust.DOUBTFUL
            self._knowledge.changed.add(pattern.site)
            tallies, rules = self._knowledge.sites[pattern.site]
            is_wanted = not doubtful and rules.matters_at_times(pattern, split(record.url)[1])
            if poor and (is_wanted or tallies.takes_sample(record.url, poor, doubtful=doubtful)):
                record.trust = Trust.SURE
            else:
                record.waiting, record.state, record.reason = False, State.SKIPPED, reason
            batch.records.append(record)
        return passed
