"""Works out one batch for the store, from the outlinks that a crawl found and the visits that it made."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scrapy_forager.model.records import Batch, State, Trust, UrlRecord
from scrapy_forager.model.visits import TOO_DEEP, Outlink, Visit, code_of
from scrapy_forager.options import Guess
from scrapy_forager.policies import lifecycle
from scrapy_forager.policies.ordering import signals
from scrapy_forager.policies.revisits.validators import OF_A_VERSION
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import RUN, SUBMITTED


@dataclass(slots=True)
class CommitResult:
    hosts: set[str] = field(default_factory=set)  # whose queues changed
    known: list[Outlink] = field(default_factory=list)  # requests that were not queued, having been seen
    stats: Counter[str] = field(default_factory=Counter)
    pauses: dict[str, float] = field(default_factory=dict)  # hosts that have used up their quota, until when


def enqueue(record: UrlRecord) -> None:
    record.waiting = True
    if record.state in (State.UNKNOWN, State.SKIPPED) or record.history is None:
        record.state, record.reason, record.target = State.QUEUED, "waiting", None


class Transaction:
    def __init__(self, store: Store, batch: Batch, found: int, depth_limit: int) -> None:
        self._store = store
        self._depth_limit = depth_limit
        self.batch = batch
        self.found = found  # how many URLs the crawl has met
        self.result = CommitResult()
        self.records: dict[int, UrlRecord] = {}  # all that were read
        self.changed: dict[int, UrlRecord] = {}
        self._credited: dict[int, UrlRecord] = {}  # whose signals have changed, if nothing else
        self.introduced: set[int] = set()  # the keys of the URLs that are new to the crawl

    def post(self, outlinks: Sequence[Outlink], visits: Sequence[Visit]) -> list[tuple[UrlRecord, Visit]]:
        """Give each visit that had an record, with that record as it now is."""
        outlinks = [*outlinks, *(outlink for visit in visits for outlink in visit.outlinks)]
        self.records = self._store.records(_keys_in(outlinks, visits))
        # Verdicts come first, so that a outlink can queue again what has just been visited.
        visited = [(self._settle(visit.record, visit), visit) for visit in visits if visit.record]
        for outlink in outlinks:
            self._admit(outlink)
        for record, visit in visited:
            if visit.successor:
                self._pass_on(record, self._admit(visit.successor, for_seed=_is_moved_seed(visit)))
            if visit.links is not None:
                self.batch.links[record.key] = visit.links
                if visit.record and visit.record.state is not State.STORED:  # else it has given its share
                    self._credit(record, visit.links)
                self._shorten_paths(record, visit.links)
        self.batch.documents = [document for visit in visits for document in visit.documents]
        return visited

    def finished_batch(self) -> Batch:
        self.batch.records = list((self._credited | self.changed).values())
        self.batch.rescored = self._credited.keys() - self.changed.keys()
        return self.batch

    def add(self, outlink: Outlink) -> UrlRecord:
        """Take in a outlink that the visits themselves have given rise to."""
        if outlink.key not in self.records:
            self.records.update(self._store.records([outlink.key]))
        return self._admit(outlink)

    def _settle(self, handed_out: UrlRecord, visit: Visit) -> UrlRecord:
        record = self.changed[handed_out.key] = self.records[handed_out.key]
        had_page, priority = record.state is State.STORED, record.priority
        record.waiting, record.priority, record.request = False, 0, None
        verdict, duplicates = visit.verdict, visit.duplicates
        if duplicates and not visit.kept_items:
            *duplicates, verdict = duplicates
        for duplicate in duplicates:
            lifecycle.note(record, visit.at, duplicate.state, duplicate.reason)
        if verdict is None:
            record.due = None
        else:
            lifecycle.apply_verdict(record, verdict, visit.at)
            self.result.stats[f"{verdict.state}/{code_of(verdict.reason)}"] += 1
        metadata = visit.metadata
        if verdict and record.state is State.STORED and verdict.state is not State.STORED:
            metadata = {name: value for name, value in metadata.items() if name not in OF_A_VERSION}
        if metadata:
            record.update_metadata(metadata)
        if had_page and record.state is not State.STORED:
            self.batch.dropped_documents.append(record.key)
            self.batch.links[record.key] = []
        if record.metadata != handed_out.metadata and record.read_metadata().get(
            SUBMITTED
        ) != handed_out.read_metadata().get(SUBMITTED):
            record.priority = priority  # it was submitted while this visit was under way
            enqueue(record)
        return record

    def _admit(self, outlink: Outlink, *, for_seed: bool = False) -> UrlRecord:
        """`for_seed` says that a seed redirects to it."""
        record = self.records.get(outlink.key)
        if record is None:
            record = self.records[outlink.key] = UrlRecord(
                outlink.url, outlink.host, key=outlink.key, url_key=outlink.url_key
            )
        if record.state is State.UNKNOWN:
            self._introduce(record, outlink)
            return record
        if outlink.refusal:
            return record
        if (record.history is None or outlink.seed) and signals.take_hints(record, outlink):
            self.changed[record.key] = record
        is_seed = for_seed or (outlink.seed and outlink.request is None)
        if outlink.again or _has_new_chance(record, outlink) or (is_seed and self._owes_a_try(record)):
            record.depth = min(record.depth, outlink.depth)
            self._queue(record, outlink)
        elif outlink.request is not None and record.waiting and record.request is None:
            self._queue(record, outlink)  # a redirect reached it first, and brings its hops
        elif outlink.request is not None:
            self.result.known.append(outlink)
        elif record.state is State.QUEUED and record.request is None and len(outlink.url) < len(record.url):
            record.url = outlink.url  # the same page, without what tracks
            self.changed[record.key] = record
        if outlink.seed and outlink.request is None and record.depth:
            record.depth, record.trust = 0, Trust.SURE
            self.changed[record.key] = record
        return record

    def _owes_a_try(self, seed: UrlRecord) -> bool:
        """All else may hang on a seed, so each run tries it, unless its last visit gave a stored page."""
        if seed.waiting or not seed.history or lifecycle.not_before(seed) > time.time():
            return False
        at, state, _ = lifecycle.history(seed)[-1]
        return state != State.STORED and at < self._run_began

    @cached_property
    def _run_began(self) -> float:
        run = self.batch.crawl_state.get(RUN) or self._store.crawl_state().get(RUN, {})
        return float(run.get("started") or "inf")

    def _introduce(self, record: UrlRecord, outlink: Outlink) -> None:
        signals.introduce(record, outlink, self.found)
        record.via, record.trust = outlink.via, Trust.USUAL
        self.found += 1
        self.introduced.add(record.key)
        if outlink.refusal:
            self._skip(record, outlink.refusal)
        else:
            self._queue(record, outlink)

    def _queue(self, record: UrlRecord, outlink: Outlink) -> None:
        if outlink.request is None and 0 < self._depth_limit < record.depth:
            if record.reason != TOO_DEEP:
                self._skip(record, TOO_DEEP)
            return
        record.url, record.host = outlink.url, outlink.host
        record.request, record.priority = outlink.request, outlink.priority
        if outlink.seed or outlink.sure:
            record.trust = Trust.SURE
        if outlink.metadata:
            record.update_metadata(outlink.metadata)
        self.requeue(record)

    def requeue(self, record: UrlRecord) -> None:
        enqueue(record)
        self.changed[record.key] = record

    def _skip(self, record: UrlRecord, reason: str) -> None:
        record.state, record.reason = State.SKIPPED, reason
        self.changed[record.key] = record
        self.result.stats[f"{State.SKIPPED}/{code_of(reason)}"] += 1

    def _pass_on(self, record: UrlRecord, successor: UrlRecord) -> None:
        if successor is not record and successor.waiting:
            signals.pass_on(successor, record)
            is_new = successor.via == record.key
            successor.trust = record.trust if is_new else max(record.trust, successor.trust)
            self.changed[successor.key] = successor

    def _credit(self, page: UrlRecord, links: Sequence[int]) -> None:
        queued = [link for key in links if (link := self.records.get(key)) and link.state is State.QUEUED]
        if not queued:
            return
        vote = signals.vote_of(len(links), new_links=[link.via for link in queued].count(page.key))
        for link in queued:
            signals.credit(link, page, len(links), vote)
            self._credited[link.key] = link

    def _shorten_paths(self, page: UrlRecord, links: Sequence[int]) -> None:
        """Keep depths true. Best-first order can reach a page the long way round before the short."""
        level, posted = {page.key: links}, self.batch.links
        while level:
            nearer = []
            for key, targets in level.items():
                depth = self.records[key].depth + 1
                for target in targets:
                    if (link := self.records.get(target)) and link.depth > depth:
                        link.depth = depth
                        self.changed[target] = link
                        nearer.append(target)
                        if link.reason == TOO_DEEP and not 0 < self._depth_limit < depth:
                            enqueue(link)
            if not (self._depth_limit and nearer):
                return  # without a limit, no page hangs on it
            level = self._store.links(nearer) | {key: posted[key] for key in nearer if key in posted}
            unread = {target for targets in level.values() for target in targets} - self.records.keys()
            self.records.update(self._store.records(unread))

    def free_copies(self, visited: Sequence[tuple[UrlRecord, Visit]]) -> None:
        """Queue again the URLs that were dropped for a page which has since gone or changed."""
        gone = {record.key for record, _ in visited if _is_gone(record)}
        renewed = (visit.record for _, visit in visited if visit.documents)
        changed = {before.key for before in renewed if before and before.state is State.STORED}
        for stored in self._store.copies_of(gone | changed):
            copy = self.records.setdefault(stored.key, stored)
            if copy.target in gone or (copy.history and copy.key not in self.changed):
                self.requeue(copy)
        # The original may have gone while its copy was being compared with it.
        copies = [record for record, _ in visited if record.state is State.DUPLICATE and record.target]
        self.records.update(self._store.records({copy.target or 0 for copy in copies} - self.records.keys()))
        for copy in copies:
            if (original := self.records.get(copy.target or 0)) and _is_gone(original):
                self.requeue(copy)


def _is_gone(record: UrlRecord) -> bool:
    return not record.waiting and record.state is not State.STORED


def _has_new_chance(record: UrlRecord, outlink: Outlink) -> bool:
    """A link that was passed over gets one when it is allowed."""
    if record.history is None and code_of(record.reason) in (Guess.TRAP, Guess.ALIAS):
        return outlink.seed or outlink.sure
    if record.state is State.SKIPPED:
        return record.history is None
    if record.state is State.DUPLICATE:
        return outlink.request is not None and record.target == outlink.via  # its original has moved here
    return False


def _is_moved_seed(visit: Visit) -> bool:
    is_redirect = visit.verdict is not None and visit.verdict.state is State.REDIRECT
    return is_redirect and visit.record is not None and visit.record.depth == 0


def _keys_in(outlinks: Sequence[Outlink], visits: Sequence[Visit]) -> set[int]:
    keys = {outlink.key for outlink in outlinks}
    for visit in visits:
        keys.update(visit.links or ())
        keys.update(part.key for part in (visit.record, visit.successor) if part)
    return keys
