"""What a running crawl looks after each second: its inbox and, under `watch`, the pages that fall due."""

import time
from collections import Counter
from collections.abc import Sequence

from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import host_of
from scrapy_forager.scheduler_ext.outcomes import Lead
from scrapy_forager.scheduler_ext.revisits.validators import NO_VALIDATORS
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.spiders.seeding import Seeding
from scrapy_forager.spiders.spec import edits_in
from scrapy_forager.store.format import DEAD, HIT, SEEDS, SUBMITTED, SUBMITTED_DEAD, WATCHING
from scrapy_forager.store.records import Message

# The kinds of message, besides HIT and SEEDS. Each has a `url`.

_QUICKEST, _SLOWEST = 0.2, 1.0  # seconds between two rounds
_MESSAGES_A_READ = 1_000
_SUBMITTED_PRIORITY = 1


class Poller:
    def __init__(self, session: Session, seeding: Seeding, *, watching: bool) -> None:
        self._seeding = seeding
        self._session = session
        self._journal = session.journal
        self._watching = watching
        # Where all intervals are a few seconds, a whole one would take a visit well past its bound.
        self._every = (
            min(max(session.options.revisit_max / 50, _QUICKEST), _SLOWEST) if watching else _SLOWEST
        )
        self._next_at = 0.0

    async def begin(self) -> None:
        self._journal.set_fact(WATCHING, self._watching)
        await self._run()
        self._journal.after_commit.append(lambda *_: self._run_if_due())

    def _run_if_due(self) -> None:
        if time.monotonic() >= self._next_at and not self._session.engine.closing:
            self._next_at = float("inf")
            deferred_from_coro(self._run())

    async def _run(self) -> None:
        journal, engine = self._journal, self._session.engine
        try:
            if self._watching and await journal.call(journal.ledger.wake_due, time.time()):
                journal.commit_within(0)  # the frontier hears of them at a commit
            while not (engine.closing or journal.broken):
                messages = await journal.call(journal.store.inbox, 0, _MESSAGES_A_READ)
                if engine.closing or not messages:
                    break
                await self._deliver(messages)
        except ForagerError as error:
            journal.fail(error)
        self._next_at = time.monotonic() + self._every / 2
        journal.commit_within(self._every)

    async def _deliver(self, messages: Sequence[tuple[int, Message]]) -> None:
        journal, hits = self._journal, Counter[int]()
        await self._seeding.edit(edits_in(messages))
        if self._session.engine.closing:
            return
        for _, message in messages:
            if message["kind"] == SEEDS:
                continue
            url, kind = message["url"], message["kind"]
            key = self._session.page_key(url)
            self._session.count(f"submitted/{kind}")
            if kind == HIT:
                hits[key] += 1
                continue
            # A dead page takes the usual way, less the fetch, so that it is reported as gone.
            memo = {SUBMITTED: time.time(), SUBMITTED_DEAD: kind == DEAD or None} | NO_VALIDATORS
            lead = Lead(key, url, host_of(url), depth=1, priority=_SUBMITTED_PRIORITY, again=True, sure=True)
            journal.add_lead(lead._replace(memo=memo))
        journal.acknowledge(number for number, _ in messages)
        if hits:
            await journal.call(journal.ledger.add_hits, hits, time.time())
        if not self._session.engine.closing:
            await journal.commit()
