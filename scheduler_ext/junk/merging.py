"""Takes out of the queue the addresses that differ from another only in idle parameters."""

from collections.abc import Sequence

from scrapy_forager.pages.aliases import join, split, without_tracking
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import url_key
from scrapy_forager.scheduler_ext.junk.knowledge import Knowledge
from scrapy_forager.scheduler_ext.junk.parameters import lore_of_stem
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Batch, Entry, State, Trust


class Merger:
    def __init__(self, store: Store, knowledge: Knowledge) -> None:
        self._store = store
        self._knowledge = knowledge

    def idle(self, entry: Entry) -> list[str]:
        pattern = pattern_of(entry.url)
        rules = self._knowledge.sites[pattern.site].rules
        return rules.idle(pattern, split(entry.url)[1]) if rules.cover(pattern) else []

    def merge(self, entries: Sequence[Entry], batch: Batch) -> None:
        """Of the addresses with one stem, the plain one is fetched if it is known, or else the first."""
        stems = {}
        for entry in entries:
            pattern = pattern_of(entry.url)
            # The `forager` spider's keys leave out what tracks, and other spiders' do not.
            tracked = entry.url_key is not None and without_tracking(entry.url) != entry.url
            if tracked or self._knowledge.sites[pattern.site].rules.cover(pattern):
                stems[entry.key] = url_key(join(*split(entry.url), without=self.idle(entry)))
        if not stems:
            return
        firsts = self._store.lore({lore_of_stem(stem) for stem in stems.values()})
        known = self._store.entries({*stems.values(), *firsts.values()})
        for entry in entries:
            if (stem := stems.get(entry.key)) is None:
                continue
            name, is_plain = lore_of_stem(stem), stem == (entry.url_key or entry.key)
            others = filter(None, (known.get(stem), known.get(firsts.get(name, 0))))
            kept = next((other for other in others if _stands_for(other, entry, is_plain=is_plain)), entry)
            if kept.key != entry.key:
                self._merge_into(entry, kept, batch)
            elif firsts.get(name) != entry.key and stem != entry.key:
                firsts[name] = batch.lore[name] = entry.key
                known[entry.key] = entry

    def _merge_into(self, entry: Entry, kept: Entry, batch: Batch) -> None:
        pattern, parameters = pattern_of(entry.url), split(entry.url)[1]
        self._knowledge.changed.add(pattern.site)
        if self._knowledge.sites[pattern.site].rules.wants_check(
            pattern, parameters, self.idle(entry), is_own=entry.via == kept.key
        ):
            entry.trust = Trust.SURE
        else:
            entry.waiting, entry.state, entry.target = False, State.DUPLICATE, kept.key
            entry.reason = f"alias: it differs from {kept.url} only in parameters that change nothing"
        batch.entries.append(entry)


def _stands_for(other: Entry, entry: Entry, *, is_plain: bool) -> bool:
    # A plain address gives way only to a page that is in hand: robots.txt may forbid the other.
    if is_plain:
        return other.state is State.STORED
    if other.state is State.QUEUED:  # a doubtful one may yet be stopped as a trap
        return other.trust != Trust.DOUBTFUL or entry.trust == Trust.DOUBTFUL
    return other.state in (State.STORED, State.DUPLICATE)
