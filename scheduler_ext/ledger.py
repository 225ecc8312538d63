"""Turns what a crawl found and fetched into batches for the store. It runs on the store's thread."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scrapy_forager.pages.urls import domain_of
from scrapy_forager.scheduler_ext import lifecycle, signals
from scrapy_forager.scheduler_ext.orders import Order
from scrapy_forager.scheduler_ext.outcomes import TOO_DEEP, Lead, Visit, code_of
from scrapy_forager.store.base import Store
from scrapy_forager.store.records import Batch, Entry, HostNote, State

_PORTION = 2_000
# Small enough never to outweigh a real difference in score, so that it only breaks ties.
_PER_NUMBER = 1e-12


@dataclass(slots=True)
class Receipt:
    hosts: set[str] = field(default_factory=set)  # whose queues changed
    known: list[Lead] = field(default_factory=list)  # requests that were not queued, having been seen
    stats: Counter[str] = field(default_factory=Counter)


class Ledger:
    def __init__(self, store: Store, order: Order, depth_limit: int = 0) -> None:
        self.store = store
        self._order = order
        self._depth_limit = depth_limit
        facts = store.facts()
        self.found: int = facts.get("found", 0)
        self.visited: int = facts.get("visited", 0)
        self.bloat: Mapping[str, int] = facts.get("bloat", {})  # of the domains that have any
        # The entries that the batch in hand reads, and those of them that it changes.
        self._entries: dict[int, Entry] = {}
        self._changed: dict[int, Entry] = {}
        self._receipt = Receipt()
        self._changed_hosts: set[str] = set()  # since the last receipt

    def record(
        self,
        leads: Sequence[Lead] = (),
        visits: Sequence[Visit] = (),
        hosts: Sequence[HostNote] = (),
        facts: Mapping[str, Any] | None = None,
        lore: Mapping[str, Any] | None = None,
    ) -> Receipt:
        """Commit new leads and finished visits in one transaction."""
        if not (leads or visits or hosts or facts or lore):
            return self._close_receipt(Receipt())
        batch = Batch(hosts=list(hosts), facts=dict(facts or {}), lore=dict(lore or {}))
        leads = [*leads, *(lead for visit in visits for lead in visit.leads)]
        self._receipt = Receipt()
        self._entries = self.store.entries(_keys_in(leads, visits))
        # Verdicts come first, so that a lead can queue again what has just been visited.
        visited = [(self._settle(visit.entry, visit, batch), visit) for visit in visits if visit.entry]
        for lead in leads:
            self._admit(lead)
        for entry, visit in visited:
            if visit.successor:
                self._pass_on(entry, self._admit(visit.successor))
            if visit.links is not None:
                batch.links[entry.key] = visit.links
                if visit.entry and visit.entry.state is not State.STORED:  # else it has given its share
                    self._credit(entry, visit.links)
                self._shorten_paths(entry, visit.links, batch)
        batch.documents = [document for visit in visits for document in visit.documents]
        self.visited += len(visited)
        batch.facts.update(found=self.found, visited=self.visited)
        batch.entries, self._entries, self._changed = list(self._changed.values()), {}, {}
        self._commit(batch)
        return self._close_receipt(self._receipt)

    def _close_receipt(self, receipt: Receipt) -> Receipt:
        receipt.hosts, self._changed_hosts = self._changed_hosts, set()
        return receipt

    def _settle(self, handed_out: Entry, visit: Visit, batch: Batch) -> Entry:
        entry = self._changed[handed_out.key] = self._entries[handed_out.key]
        had_page = entry.state is State.STORED
        entry.waiting, entry.priority, entry.request = False, 0, None
        verdict, duplicates = visit.verdict, visit.duplicates
        if duplicates and not visit.kept_items:
            *duplicates, verdict = duplicates
        for duplicate in duplicates:
            lifecycle.note(entry, visit.at, duplicate.state, duplicate.reason)
        if verdict is None:
            entry.due = None
        else:
            lifecycle.apply_verdict(entry, verdict, visit.at)
            self._receipt.stats[f"{verdict.state}/{code_of(verdict.reason)}"] += 1
        if had_page and entry.state is not State.STORED:
            batch.dropped_documents.append(entry.key)
            batch.links[entry.key] = []
        return entry

    def _admit(self, lead: Lead) -> Entry:
        entry = self._entries.get(lead.key)
        if entry is None:
            entry = self._entries[lead.key] = Entry(lead.url, lead.host, key=lead.key, url_key=lead.url_key)
        if entry.state is State.UNKNOWN:
            self._introduce(entry, lead)
            return entry
        if lead.refusal:
            return entry
        if (entry.history is None or lead.seed) and signals.take_hints(entry, lead):
            self._changed[entry.key] = entry
        if lead.again or _has_new_chance(entry, lead):
            entry.depth = min(entry.depth, lead.depth)
            self._queue(entry, lead)
        elif lead.request is not None and entry.waiting and entry.request is None:
            self._queue(entry, lead)  # a redirect reached it first, and brings its hops
        elif lead.request is not None:
            self._receipt.known.append(lead)
        elif lead.seed and entry.depth:
            entry.depth = 0
            self._changed[entry.key] = entry
        return entry

    def _introduce(self, entry: Entry, lead: Lead) -> None:
        signals.introduce(entry, lead, self.found)
        entry.via = lead.via
        self.found += 1
        if lead.refusal:
            self._skip(entry, lead.refusal)
        else:
            self._queue(entry, lead)

    def _queue(self, entry: Entry, lead: Lead) -> None:
        if lead.request is None and self._too_deep(entry):
            if entry.reason != TOO_DEEP:
                self._skip(entry, TOO_DEEP)
            return
        entry.url, entry.host, entry.request, entry.priority = (
            lead.url,
            lead.host,
            lead.request,
            lead.priority,
        )
        self._wait(entry)
        self._changed[entry.key] = entry

    def _skip(self, entry: Entry, reason: str) -> None:
        entry.state, entry.reason = State.SKIPPED, reason
        self._changed[entry.key] = entry
        self._receipt.stats[f"{State.SKIPPED}/{code_of(reason)}"] += 1

    @staticmethod
    def _wait(entry: Entry) -> None:
        entry.waiting = True
        if entry.state in (State.UNKNOWN, State.SKIPPED):
            entry.state, entry.reason = State.QUEUED, "waiting"

    def _too_deep(self, entry: Entry) -> bool:
        return 0 < self._depth_limit < entry.depth

    def _pass_on(self, entry: Entry, successor: Entry) -> None:
        if successor is not entry and successor.waiting:
            signals.pass_on(successor, entry)
            self._changed[successor.key] = successor

    def _credit(self, page: Entry, links: Sequence[int]) -> None:
        queued = [link for key in links if (link := self._entries.get(key)) and link.state is State.QUEUED]
        if not queued:
            return
        vote = signals.vote_of(len(links), new_links=[link.via for link in queued].count(page.key))
        for link in queued:
            signals.credit(link, page, len(links), vote)
            self._changed[link.key] = link

    def _shorten_paths(self, page: Entry, links: Sequence[int], batch: Batch) -> None:
        """Keep depths true. Best-first order can reach a page the long way round before the short."""
        level = {page.key: links}
        while level:
            nearer = []
            for key, targets in level.items():
                depth = self._entries[key].depth + 1
                for target in targets:
                    if (link := self._entries.get(target)) and link.depth > depth:
                        link.depth = depth
                        self._changed[target] = link
                        nearer.append(target)
                        if link.reason == TOO_DEEP and not self._too_deep(link):
                            self._wait(link)
            if not (self._depth_limit and nearer):
                return  # without a limit, no page hangs on it
            level = self.store.links(nearer) | {key: batch.links[key] for key in nearer if key in batch.links}
            unread = {target for targets in level.values() for target in targets} - self._entries.keys()
            self._entries.update(self.store.entries(unread))

    def set_ranks(self, ranks: Mapping[int, float]) -> None:
        entries = self.store.entries(ranks)
        for key, entry in entries.items():
            entry.rank = ranks[key]
        self._commit(Batch(list(entries.values())))

    def set_bloat(self, bloat: Mapping[str, int]) -> None:
        """From now on, score URLs by this. Those that wait already need `rescore_keys`."""
        self.bloat = bloat
        self._commit(Batch(facts={"bloat": bloat}))

    def rescore_keys(self, keys: Collection[int]) -> None:
        self._commit(Batch(list(self.store.entries(keys).values())))

    def wake_due(self, now: float) -> None:
        """Queue what is due for another visit."""
        while entries := self.store.due(now, _PORTION):
            for entry in entries:
                self._wait(entry)
            self._commit(Batch(entries))

    def readmit(self, allows: Callable[[Entry], bool]) -> None:
        """Queue the skipped links that changed rules now let in."""
        for entries in self._in_state(State.SKIPPED):
            allowed = [entry for entry in entries if allows(entry) and not self._too_deep(entry)]
            for entry in allowed:
                self._wait(entry)
            self._commit(Batch(allowed))

    def rescore(self) -> None:
        """Put the queue in the order of a changed policy."""
        for entries in self._in_state(State.QUEUED):
            self._commit(Batch(entries))

    def _in_state(self, state: State) -> Iterable[list[Entry]]:
        after = None
        while entries := self.store.scan(state, after, _PORTION):
            yield entries
            after = entries[-1].key

    def _commit(self, batch: Batch) -> None:
        hosts = {entry.host for entry in batch.entries}
        bloat = {host: self.bloat.get(domain_of(host), 0) for host in hosts} if self.bloat else {}
        for entry in batch.entries:
            if entry.waiting:
                entry.bloat = bloat.get(entry.host, 0)
                entry.score = self._order.score(entry) - _PER_NUMBER * entry.number
        self.store.commit(batch, self._order.host_score)
        self._changed_hosts.update(hosts)


def _has_new_chance(entry: Entry, lead: Lead) -> bool:
    """A link that was passed over gets one when it is allowed, and a seed that failed at every run."""
    if entry.state is State.SKIPPED:
        return entry.history is None
    return lead.seed and lead.request is None and entry.failures > 0 and entry.state is not State.STORED


def _keys_in(leads: Sequence[Lead], visits: Sequence[Visit]) -> set[int]:
    keys = {lead.key for lead in leads}
    for visit in visits:
        keys.update(visit.links or ())
        keys.update(part.key for part in (visit.entry, visit.successor) if part)
    return keys
