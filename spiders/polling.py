"""What a running crawl looks after each second: its inbox and, under `watch`, the pages that fall due."""

import time
from collections import Counter
from collections.abc import Sequence

from scrapy.crawler import Crawler
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.crawling.takedown import steps
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Message
from scrapy_forager.model.visits import Outlink
from scrapy_forager.options.outputs import outputs_in
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.policies.scope.spec import edits_in
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.spiders.seeding import Seeding
from scrapy_forager.store.format import DEAD, FORGET, HIT, OUTPUTS, SEEDS, SUBMITTED, SUBMITTED_DEAD, WATCHING

_QUICKEST, _SLOWEST = 0.2, 1.0  # seconds between two rounds
_MESSAGES_A_READ = 1_000
_SUBMITTED_PRIORITY = 1


class Poller:
    def __init__(self, crawler: Crawler, seeding: Seeding, *, watching: bool) -> None:
        self._seeding, self._outputs = seeding, outputs_in(crawler.settings)
        context = CrawlContext.of(crawler)
        self._compat, self._guesses, self._run = context.compat, context.guesses, context.run
        self._writer = context.run.writer
        self._watching = watching
        # Where all intervals are a few seconds, a whole one would take a visit well past its bound.
        self._every = (
            min(max(context.options.revisit_max / 50, _QUICKEST), _SLOWEST) if watching else _SLOWEST
        )
        self._next_at = 0.0

    async def begin(self) -> None:
        self._writer.set_crawl_state(WATCHING, self._watching)
        for output in self._outputs:  # for a takedown to name
            self._writer.set_site_state(f"{OUTPUTS} {output}", True)
        await self._poll()
        self._writer.after_commit.append(lambda *_: self._poll_if_due())

    def _poll_if_due(self) -> None:
        if time.monotonic() >= self._next_at and not self._compat.closing:
            self._next_at = float("inf")
            deferred_from_coro(self._poll())

    async def _poll(self) -> None:
        writer, compat = self._writer, self._compat
        try:
            if self._watching and await writer.call(writer.committer.wake_due, time.time()):
                writer.commit_within(0)  # the frontier hears of them at a commit
            while not (compat.closing or writer.broken):
                messages = await writer.call(writer.store.inbox, 0, _MESSAGES_A_READ)
                if compat.closing or not messages:
                    break
                await self._deliver(messages)
        except ForagerError as error:
            writer.fail(error)
        self._next_at = time.monotonic() + self._every / 2
        writer.commit_within(self._every)

    async def _take_down(self, message: Message) -> None:
        writer = self._writer
        left = steps(writer.committer, message)
        while not self._compat.closing and (pause := await writer.call(next, left, None)) is not None:
            await writer.commit()  # what was learned before the ban is written before it is unlearned
            await sleep(_QUICKEST * pause)

    async def _deliver(self, messages: Sequence[tuple[int, Message]]) -> None:
        writer, hits = self._writer, Counter[int]()
        for _, message in messages:
            if message["kind"] == FORGET:
                await self._take_down(message)
        await self._seeding.edit(edits_in(messages))
        if self._compat.closing:
            return
        for _, message in messages:
            if message["kind"] in (SEEDS, FORGET):
                continue
            url, kind = message["url"], message["kind"]
            key = self._guesses.page_key(url)
            self._run.count(f"submitted/{kind}")
            if kind == HIT:
                hits[key] += 1
                continue
            # A dead page takes the usual way, less the fetch, so that it is reported as gone.
            metadata = {SUBMITTED: time.time(), SUBMITTED_DEAD: kind == DEAD or None} | NO_VALIDATORS
            outlink = Outlink(
                key, url, host_of(url), depth=1, priority=_SUBMITTED_PRIORITY, again=True, sure=True
            )
            writer.add_outlink(outlink._replace(metadata=metadata))
        writer.acknowledge(number for number, _ in messages)
        if hits:
            await writer.call(writer.committer.add_hits, hits, time.time())
        if not self._compat.closing:
            await writer.commit()
