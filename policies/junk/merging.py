"""Takes out of the queue the addresses that differ from another only in idle parameters."""

from collections.abc import Sequence

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Batch, State, Trust, UrlRecord
from scrapy_forager.pages.aliases import join, split, without_tracking
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.junk.knowledge import Knowledge
from scrapy_forager.policies.junk.parameters import name_of_stem
from scrapy_forager.policies.junk.traps import Action
from scrapy_forager.store.base import Store


class Merger:
    def __init__(self, store: Store, knowledge: Knowledge) -> None:
        self._store = store
        self._knowledge = knowledge

    def idle(self, record: UrlRecord) -> list[str]:
        pattern = pattern_of(record.url)
        rules = self._knowledge.sites[pattern.site].rules
        return rules.idle(pattern, split(record.url)[1]) if rules.cover(pattern) else []

    def merge(self, records: Sequence[UrlRecord], batch: Batch) -> None:
        """Of the addresses with one stem, the plain one is fetched if it is known, or else the first."""
        stems = {}
        for record in records:
            pattern = pattern_of(record.url)
            # The `forager` spider's keys leave out what tracks, and other spiders' do not.
            tracked = record.url_key is not None and without_tracking(record.url) != record.url
            if tracked or self._knowledge.sites[pattern.site].rules.cover(pattern):
                stems[record.key] = url_key(join(*split(record.url), without=self.idle(record)))
        if not stems:
            return
        firsts = self._store.site_state({name_of_stem(stem) for stem in stems.values()})
        known = self._store.records({*stems.values(), *firsts.values()})
        for record in records:
            if (stem := stems.get(record.key)) is None:
                continue
            name, is_plain = name_of_stem(stem), stem == (record.url_key or record.key)
            others = filter(None, (known.get(stem), known.get(firsts.get(name, 0))))
            kept = next((other for other in others if _stands_for(other, record, is_plain=is_plain)), record)
            if kept.key != record.key:
                self._merge_into(record, kept, batch)
            elif firsts.get(name) != record.key and stem != record.key:
                firsts[name] = batch.site_state[name] = record.key
                known[record.key] = record

    def _merge_into(self, record: UrlRecord, kept: UrlRecord, batch: Batch) -> None:
        pattern, parameters = pattern_of(record.url), split(record.url)[1]
        self._knowledge.changed.add(pattern.site)
        (tallies, rules), idle = self._knowledge.sites[pattern.site], self.idle(record)
        doubtful = record.trust == Trust.DOUBTFUL
        is_check = rules.wants_check(pattern, parameters, idle, is_own=record.via == kept.key)
        # A check is not a way around what its pattern has earned.
        if (is_check and tallies.decide(record.url, doubtful=doubtful).action is not Action.STOP) or (
            not doubtful and rules.has_switch(pattern, parameters, idle) and tallies.takes_dense_sample()
        ):
            record.trust = Trust.SURE
        else:
            record.waiting, record.state, record.target = False, State.DUPLICATE, kept.key
            record.reason = Reason(
                Code.ALIAS, f"it differs from {kept.url} only in parameters that change nothing"
            )
        batch.records.append(record)


def _stands_for(other: UrlRecord, record: UrlRecord, *, is_plain: bool) -> bool:
    # The plain address is the one that will change, so it gives way only to its equal, once that is in hand.
    if is_plain:
        return other.state is State.STORED and split(other.url) == split(record.url)
    if other.state is State.QUEUED:  # a doubtful one may yet be stopped as a trap
        return other.trust != Trust.DOUBTFUL or record.trust == Trust.DOUBTFUL
    return other.state in (State.STORED, State.DUPLICATE)
