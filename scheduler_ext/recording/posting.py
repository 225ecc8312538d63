"""Works out one batch for the store, from the leads that a crawl found and the visits that it made."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scrapy_forager.options import Guess
from scrapy_forager.scheduler_ext import lifecycle
from scrapy_forager.scheduler_ext.ordering import signals
from scrapy_forager.scheduler_ext.outcomes import TOO_DEEP, Lead, Visit, code_of
from scrapy_forager.scheduler_ext.revisits.validators import OF_A_VERSION
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import RUN, SUBMITTED
from scrapy_forager.store.records import Batch, Entry, State, Trust


@dataclass(slots=True)
class Receipt:
    hosts: set[str] = field(default_factory=set)  # whose queues changed
    known: list[Lead] = field(default_factory=list)  # requests that were not queued, having been seen
    stats: Counter[str] = field(default_factory=Counter)
    pauses: dict[str, float] = field(default_factory=dict)  # hosts that have used up their quota, until when


def enqueue(entry: Entry) -> None:
    entry.waiting = True
    if entry.state in (State.UNKNOWN, State.SKIPPED) or entry.history is None:
        entry.state, entry.reason, entry.target = State.QUEUED, "waiting", None


class Posting:
    def __init__(self, store: Store, batch: Batch, found: int, depth_limit: int) -> None:
        self._store = store
        self._depth_limit = depth_limit
        self.batch = batch
        self.found = found  # how many URLs the crawl has met
        self.receipt = Receipt()
        self.entries: dict[int, Entry] = {}  # all that were read
        self.changed: dict[int, Entry] = {}
        self._credited: dict[int, Entry] = {}  # whose signals have changed, if nothing else
        self.introduced: set[int] = set()  # the keys of the URLs that are new to the crawl

    def post(self, leads: Sequence[Lead], visits: Sequence[Visit]) -> list[tuple[Entry, Visit]]:
        """Give each visit that had an entry, with that entry as it now is."""
        leads = [*leads, *(lead for visit in visits for lead in visit.leads)]
        self.entries = self._store.entries(_keys_in(leads, visits))
        # Verdicts come first, so that a lead can queue again what has just been visited.
        visited = [(self._settle(visit.entry, visit), visit) for visit in visits if visit.entry]
        for lead in leads:
            self._admit(lead)
        for entry, visit in visited:
            if visit.successor:
                self._pass_on(entry, self._admit(visit.successor, for_seed=_is_moved_seed(visit)))
            if visit.links is not None:
                self.batch.links[entry.key] = visit.links
                if visit.entry and visit.entry.state is not State.STORED:  # else it has given its share
                    self._credit(entry, visit.links)
                self._shorten_paths(entry, visit.links)
        self.batch.documents = [document for visit in visits for document in visit.documents]
        return visited

    def finished_batch(self) -> Batch:
        self.batch.entries = list((self._credited | self.changed).values())
        self.batch.rescored = self._credited.keys() - self.changed.keys()
        return self.batch

    def add(self, lead: Lead) -> Entry:
        """Take in a lead that the visits themselves have given rise to."""
        if lead.key not in self.entries:
            self.entries.update(self._store.entries([lead.key]))
        return self._admit(lead)

    def _settle(self, handed_out: Entry, visit: Visit) -> Entry:
        entry = self.changed[handed_out.key] = self.entries[handed_out.key]
        had_page, priority = entry.state is State.STORED, entry.priority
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
            self.receipt.stats[f"{verdict.state}/{code_of(verdict.reason)}"] += 1
        memo = visit.memo
        if verdict and entry.state is State.STORED and verdict.state is not State.STORED:
            memo = {name: value for name, value in memo.items() if name not in OF_A_VERSION}
        if memo:
            entry.remember(memo)
        if had_page and entry.state is not State.STORED:
            self.batch.dropped_documents.append(entry.key)
            self.batch.links[entry.key] = []
        if entry.memo != handed_out.memo and entry.recall().get(SUBMITTED) != handed_out.recall().get(
            SUBMITTED
        ):
            entry.priority = priority  # it was submitted while this visit was under way
            enqueue(entry)
        return entry

    def _admit(self, lead: Lead, *, for_seed: bool = False) -> Entry:
        """`for_seed` says that a seed redirects to it."""
        entry = self.entries.get(lead.key)
        if entry is None:
            entry = self.entries[lead.key] = Entry(lead.url, lead.host, key=lead.key, url_key=lead.url_key)
        if entry.state is State.UNKNOWN:
            self._introduce(entry, lead)
            return entry
        if lead.refusal:
            return entry
        if (entry.history is None or lead.seed) and signals.take_hints(entry, lead):
            self.changed[entry.key] = entry
        is_seed = for_seed or (lead.seed and lead.request is None)
        if lead.again or _has_new_chance(entry, lead) or (is_seed and self._owes_a_try(entry)):
            entry.depth = min(entry.depth, lead.depth)
            self._queue(entry, lead)
        elif lead.request is not None and entry.waiting and entry.request is None:
            self._queue(entry, lead)  # a redirect reached it first, and brings its hops
        elif lead.request is not None:
            self.receipt.known.append(lead)
        elif entry.state is State.QUEUED and entry.request is None and len(lead.url) < len(entry.url):
            entry.url = lead.url  # the same page, without what tracks
            self.changed[entry.key] = entry
        if lead.seed and lead.request is None and entry.depth:
            entry.depth, entry.trust = 0, Trust.SURE
            self.changed[entry.key] = entry
        return entry

    def _owes_a_try(self, seed: Entry) -> bool:
        """All else may hang on a seed, so each run tries it, unless its last visit gave a stored page."""
        if seed.waiting or not seed.history or lifecycle.not_before(seed) > time.time():
            return False
        at, state, _ = lifecycle.history(seed)[-1]
        return state != State.STORED and at < self._run_began

    @cached_property
    def _run_began(self) -> float:
        run = self.batch.facts.get(RUN) or self._store.facts().get(RUN, {})
        return float(run.get("started") or "inf")

    def _introduce(self, entry: Entry, lead: Lead) -> None:
        signals.introduce(entry, lead, self.found)
        entry.via, entry.trust = lead.via, Trust.USUAL
        self.found += 1
        self.introduced.add(entry.key)
        if lead.refusal:
            self._skip(entry, lead.refusal)
        else:
            self._queue(entry, lead)

    def _queue(self, entry: Entry, lead: Lead) -> None:
        if lead.request is None and 0 < self._depth_limit < entry.depth:
            if entry.reason != TOO_DEEP:
                self._skip(entry, TOO_DEEP)
            return
        entry.url, entry.host = lead.url, lead.host
        entry.request, entry.priority = lead.request, lead.priority
        if lead.seed or lead.sure:
            entry.trust = Trust.SURE
        if lead.memo:
            entry.remember(lead.memo)
        self.requeue(entry)

    def requeue(self, entry: Entry) -> None:
        enqueue(entry)
        self.changed[entry.key] = entry

    def _skip(self, entry: Entry, reason: str) -> None:
        entry.state, entry.reason = State.SKIPPED, reason
        self.changed[entry.key] = entry
        self.receipt.stats[f"{State.SKIPPED}/{code_of(reason)}"] += 1

    def _pass_on(self, entry: Entry, successor: Entry) -> None:
        if successor is not entry and successor.waiting:
            signals.pass_on(successor, entry)
            is_new = successor.via == entry.key
            successor.trust = entry.trust if is_new else max(entry.trust, successor.trust)
            self.changed[successor.key] = successor

    def _credit(self, page: Entry, links: Sequence[int]) -> None:
        queued = [link for key in links if (link := self.entries.get(key)) and link.state is State.QUEUED]
        if not queued:
            return
        vote = signals.vote_of(len(links), new_links=[link.via for link in queued].count(page.key))
        for link in queued:
            signals.credit(link, page, len(links), vote)
            self._credited[link.key] = link

    def _shorten_paths(self, page: Entry, links: Sequence[int]) -> None:
        """Keep depths true. Best-first order can reach a page the long way round before the short."""
        level, posted = {page.key: links}, self.batch.links
        while level:
            nearer = []
            for key, targets in level.items():
                depth = self.entries[key].depth + 1
                for target in targets:
                    if (link := self.entries.get(target)) and link.depth > depth:
                        link.depth = depth
                        self.changed[target] = link
                        nearer.append(target)
                        if link.reason == TOO_DEEP and not 0 < self._depth_limit < depth:
                            enqueue(link)
            if not (self._depth_limit and nearer):
                return  # without a limit, no page hangs on it
            level = self._store.links(nearer) | {key: posted[key] for key in nearer if key in posted}
            unread = {target for targets in level.values() for target in targets} - self.entries.keys()
            self.entries.update(self._store.entries(unread))

    def free_copies(self, visited: Sequence[tuple[Entry, Visit]]) -> None:
        """Queue again the URLs that were dropped for a page which has since gone or changed."""
        gone = {entry.key for entry, _ in visited if _is_gone(entry)}
        renewed = (visit.entry for _, visit in visited if visit.documents)
        changed = {before.key for before in renewed if before and before.state is State.STORED}
        for stored in self._store.copies_of(gone | changed):
            copy = self.entries.setdefault(stored.key, stored)
            if copy.target in gone or (copy.history and copy.key not in self.changed):
                self.requeue(copy)
        # The original may have gone while its copy was being compared with it.
        copies = [entry for entry, _ in visited if entry.state is State.DUPLICATE and entry.target]
        self.entries.update(self._store.entries({copy.target or 0 for copy in copies} - self.entries.keys()))
        for copy in copies:
            if (original := self.entries.get(copy.target or 0)) and _is_gone(original):
                self.requeue(copy)


def _is_gone(entry: Entry) -> bool:
    return not entry.waiting and entry.state is not State.STORED


def _has_new_chance(entry: Entry, lead: Lead) -> bool:
    """A link that was passed over gets one when it is allowed."""
    if entry.history is None and code_of(entry.reason) in (Guess.TRAP, Guess.ALIAS):
        return lead.seed or lead.sure
    if entry.state is State.SKIPPED:
        return entry.history is None
    if entry.state is State.DUPLICATE:
        return lead.request is not None and entry.target == lead.via  # its original has moved here
    return False


def _is_moved_seed(visit: Visit) -> bool:
    is_redirect = visit.verdict is not None and visit.verdict.state is State.REDIRECT
    return is_redirect and visit.entry is not None and visit.entry.depth == 0


def _keys_in(leads: Sequence[Lead], visits: Sequence[Visit]) -> set[int]:
    keys = {lead.key for lead in leads}
    for visit in visits:
        keys.update(visit.links or ())
        keys.update(part.key for part in (visit.entry, visit.successor) if part)
    return keys
