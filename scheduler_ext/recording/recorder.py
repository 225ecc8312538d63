"""One run's hold on its store: opening it, closing it, and stopping the crawl when it cannot be written."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler

from scrapy_forager import store
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.scheduler_ext.engine import Engine
from scrapy_forager.scheduler_ext.junk.guard import Guard
from scrapy_forager.scheduler_ext.ordering.orders import Order
from scrapy_forager.scheduler_ext.recording import feeds, runs
from scrapy_forager.scheduler_ext.recording.journal import Journal
from scrapy_forager.scheduler_ext.recording.ledger import Ledger
from scrapy_forager.scheduler_ext.reporting import report
from scrapy_forager.scheduler_ext.revisits.schedule import Schedule
from scrapy_forager.scheduler_ext.teamwork.team import Team
from scrapy_forager.store.copying import refuse_unfinished

logger = logging.getLogger(__name__)

BROKEN = "store_error"  # the close reason


class Recorder:
    def __init__(
        self, crawler: Crawler, engine: Engine, options: Options, order: Order, *, cumulative: bool
    ) -> None:
        self._crawler = crawler
        self._engine = engine
        self._options = options
        self._order_name = order.identity
        self._cumulative = cumulative
        self._error: ForagerError | None = None
        self.begun = False
        self.resumed = False
        self._joined = False  # a run that other workers have under way
        self.temporary: TemporaryDirectory[str] | None = None
        location = None if engine.is_trial else store.locate(options.store, crawler.settings["JOBDIR"])
        if location is None:
            self.temporary = TemporaryDirectory(prefix="forager-")
            location = self.temporary.name
        opened = store.open_for_crawl(location, (crawler.spider or crawler.spidercls).name, crawler.settings)
        facts = opened.facts()
        refuse_unfinished(facts)
        depth_limit = crawler.settings.getint("DEPTH_LIMIT") if cumulative else 0
        guard = Guard(opened, options.guesses_for)
        schedule = Schedule(opened, options) if cumulative else None
        ledger = Ledger(opened, order, depth_limit, guard=guard, schedule=schedule)
        ledger.take_facts(facts)
        self.journal = Journal(ledger, facts, self._break_off)

    async def begin(self, team: Team | None) -> None:
        self.begun = True
        self._after_interruption = runs.was_interrupted(self.journal.facts)
        self._engine.raise_at_end(lambda: self._error)
        self._engine.follow_local_feeds(self._prepare_feed)
        self._crawler.signals.connect(self._end, signals.spider_closed)
        run_at_launch = self.journal.facts.get("run")
        try:
            if team is None:
                await self._open_run()
            elif await team.join(patient=not self._cumulative):
                # A worker that was launched during a run belongs to it, even if it comes too late to help.
                run = self.journal.facts.get("run")
                if not run or run == run_at_launch or run["reason"] != "finished":
                    await self._open_run()
                await team.admit_others()
            else:
                self._joined = True
        except ForagerError as error:
            self.journal.fail(error)

    async def _open_run(self) -> None:
        self.resumed = await runs.begin_run(self.journal, cumulative=self._cumulative, order=self._order_name)
        await runs.lift_guesses(self.journal, self._options, cumulative=self._cumulative)

    def _prepare_feed(self, path: Path, options: dict[str, Any]) -> feeds.Opener:
        feed = feeds.LocalFeed(path, options, self.journal.fail)
        if self._after_interruption:
            feed.recover(resumed=self.resumed or self._joined)
        return feed.open

    async def _end(self, reason: str) -> None:
        await self.journal.close(runs.closing_facts(self.journal, reason))
        if self.temporary:
            self.temporary.cleanup()

    def _break_off(self, error: Exception) -> None:
        if not isinstance(error, ForagerError):
            logger.error("The crawl could not be recorded", exc_info=error)
        outlook = "." if self.temporary else "; the next run resumes it."
        self._error = ForagerError(f"{error} The crawl stops here{outlook}")
        report(self._error, self._crawler.settings)
        self._engine.close(BROKEN)
