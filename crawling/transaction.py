"""Works out one batch for the store, from the outlinks that a crawl found and the visits that it made."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import NO_LINKS, Batch, State, Trust, UrlRecord
from scrapy_forager.model.transaction import CommitResult, Visited
from scrapy_forager.model.visits import Outlink, Visit
from scrapy_forager.policies import lifecycle
from scrapy_forager.policies.bans import FORGOTTEN, Bans, erase
from scrapy_forager.policies.ordering import signals
from scrapy_forager.policies.revisits.validators import OF_A_VERSION
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import ACTS, DISPLACED, RUN, SUBMITTED, UNREPORTED

_WAITING, _TOO_DEEP = Reason(Code.WAITING), Reason(Code.TOO_DEEP)


def enqueue(record: UrlRecord) -> None:
    if record.reason.code is Code.FORGOTTEN:
        return
    record.waiting = True
    if record.state in (State.UNKNOWN, State.SKIPPED) or record.history is None:
        record.state, record.reason, record.target = State.QUEUED, _WAITING, None


class Transaction:
    def __init__(self, store: Store, batch: Batch, found: int, depth_limit: int, bans: Bans) -> None:
        self._bans = bans
        self._store = store
        self._depth_limit = depth_limit
        self.batch = batch
        self.found = found  # how many URLs the crawl has met
        self.result = CommitResult()
        self.records: dict[int, UrlRecord] = {}
        self.changed: dict[int, UrlRecord] = {}
        self._credited: dict[int, UrlRecord] = {}  # whose signals have changed, if nothing else
        self.introduced: set[int] = set()

    def post(self, outlinks: Sequence[Outlink], visits: Sequence[Visit]) -> Visited:
        """Give each visit that had a record, with that record as it now is."""
        outlinks = [*outlinks, *(outlink for visit in visits for outlink in visit.outlinks)]
        self.records = self._store.records(_keys_in(outlinks, visits))
        # Verdicts come first, so that an outlink can queue again what has just been visited.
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

    def read(self, keys: Iterable[int]) -> None:
        """Have these in `records` too, if the store has them."""
        if unread := {key for key in keys if key not in self.records}:
            self.records.update(self._store.records(unread))

    def add(self, outlink: Outlink) -> UrlRecord:
        """Take in an outlink that the visits themselves have given rise to."""
        self.read([outlink.key])
        return self._admit(outlink)

    def _settle(self, handed_out: UrlRecord, visit: Visit) -> UrlRecord:
        record = self.changed[handed_out.key] = self.records[handed_out.key]
        had_page, priority = record.state is State.STORED, record.priority
        record.waiting, record.priority, record.request = False, 0, None
        verdict = visit.verdict
        self.result.stats.update(visit.stats)
        for duplicate in visit.duplicates:
            lifecycle.note(record, visit.at, duplicate.state, duplicate.reason)
        if verdict is None:
            record.due = None
        else:
            lifecycle.apply_verdict(record, verdict, visit.at)
            self.result.stats[f"{verdict.state}/{verdict.reason.code}"] += 1
        if handed_out.lookup(UNREPORTED) or handed_out.lookup(DISPLACED):
            lifecycle.note_unasked(record, visit.at)
        if verdict and verdict.reason.code is Code.STALE_LOGIN:
            # Without a history it is a URL that was passed over, which any new request for it queues again.
            record.history, record.request = None, handed_out.request
        metadata = visit.metadata
        if verdict and record.state is State.STORED and verdict.state is not State.STORED:
            metadata = {name: value for name, value in metadata.items() if name not in OF_A_VERSION}
        if any(value is not None or record.lookup(name) is not None for name, value in metadata.items()):
            record.update_metadata(metadata)
        if had_page and record.state is not State.STORED:
            self.batch.dropped_documents.append(record.key)
            self.batch.links[record.key] = []
        if record.state in (State.DEAD, State.REDIRECT):
            self.batch.page_links[record.key] = NO_LINKS
        elif visit.page_links is not None:
            self.batch.page_links[record.key] = visit.page_links
        if record.lookup(SUBMITTED) != handed_out.lookup(SUBMITTED):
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
        if outlink.acts and not record.lookup(ACTS):
            record.update_metadata({ACTS: outlink.acts})
            self.changed[record.key] = record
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
        elif self._bans.cause(outlink.url):
            self._skip(record, FORGOTTEN)
        else:
            self._queue(record, outlink)

    def _queue(self, record: UrlRecord, outlink: Outlink) -> None:
        if record.reason.code is Code.FORGOTTEN:
            return
        if outlink.request is None and 0 < self._depth_limit < record.depth:
            if record.reason.code is not Code.TOO_DEEP:
                self._skip(record, _TOO_DEEP)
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

    def _skip(self, record: UrlRecord, reason: Reason) -> None:
        record.state, record.reason = State.SKIPPED, reason
        self.changed[record.key] = record
        self.result.stats[f"{State.SKIPPED}/{reason.code}"] += 1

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
                        if link.reason.code is Code.TOO_DEEP and not 0 < self._depth_limit < depth:
                            enqueue(link)
            if not (self._depth_limit and nearer):
                return  # without a limit, no page hangs on it
            level = self._store.links(nearer) | {key: posted[key] for key in nearer if key in posted}
            self.read(target for targets in level.values() for target in targets)

    def count_changes(self, visited: Visited) -> None:
        stored = (visit for _, visit in visited if visit.fields and visit.documents)
        self.result.stats.update(f"pages/{visit.fields['change']}" for visit in stored)
        # A page that has moved is gone only if it takes a turn to be reported.
        gone = [key for key in self.batch.dropped_documents if self.records[key].state is not State.REDIRECT]
        gone += [record.key for record, visit in visited if visit.record and visit.record.lookup(UNREPORTED)]
        self.result.stats.update("pages/gone" for _ in gone)

    def free_copies(self, visited: Visited) -> None:
        """Queue again the URLs that were dropped for a page which has since gone or changed."""
        gone = {record.key for record, _ in visited if _is_gone(record)}
        renewed = (visit.record for _, visit in visited if visit.documents and not visit.rewritten)
        changed = {before.key for before in renewed if before and before.state is State.STORED}
        for stored in self._store.copies_of(gone | changed):
            copy = self.records.setdefault(stored.key, stored)
            if copy.target in gone or (copy.history and copy.key not in self.changed):
                self.requeue(copy)
        # The original may have gone while its copy was being compared with it.
        copies = [record for record, _ in visited if record.state is State.DUPLICATE and record.target]
        self.read(copy.target or 0 for copy in copies)
        for copy in copies:
            if (original := self.records.get(copy.target or 0)) and original.reason.code is Code.FORGOTTEN:
                erase(copy, self.batch)
            elif original and _is_gone(original):
                self.requeue(copy)


def _is_gone(record: UrlRecord) -> bool:
    return not record.waiting and record.state is not State.STORED


def _has_new_chance(record: UrlRecord, outlink: Outlink) -> bool:
    """A link that was passed over gets one when it is allowed."""
    if record.history is None and record.reason.code in (Code.TRAP, Code.ALIAS):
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
