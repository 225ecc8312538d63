"""One run's hold on its store: opening it, closing it, and stopping the crawl when it cannot be written."""

import logging
from collections.abc import Awaitable, Callable
from tempfile import TemporaryDirectory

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
from scrapy_forager.scheduler_ext.waiting import Bell
from scrapy_forager.store.copying import refuse_unfinished
from scrapy_forager.store.format import RUN
from scrapy_forager.store.runs import open_for_run

logger = logging.getLogger(__name__)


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
        spider = (crawler.spider or crawler.spidercls).name
        if cumulative or self.temporary:
            opened = store.open_for_crawl(location, spider, crawler.settings)
        else:
            arguments = runs.identity(*engine.spider_arguments())
            name, opened = open_for_run(location, spider, arguments, crawler.settings)
            if name != spider:
                logger.info("A run with other arguments has the store of %s. This one is %s.", spider, name)
        facts = opened.facts()
        refuse_unfinished(facts)
        depth_limit = crawler.settings.getint("DEPTH_LIMIT") if cumulative else 0
        guard = Guard(opened, options.guesses_for)
        schedule = Schedule(opened, options) if cumulative else None
        ledger = Ledger(opened, order, depth_limit, guard=guard, schedule=schedule)
        ledger.take_facts(facts)
        self.journal = Journal(ledger, facts, self._break_off)
        self.last_reason: str | None = facts.get(RUN, {}).get("reason")
        self.before_close: list[Callable[[], Awaitable[None]]] = []  # when all has been committed
        self._feeds_are_open = False
        self._feeds_closed = Bell()

    async def begin(self, team: Team | None) -> None:
        self.begun = True
        interrupted = runs.was_interrupted(self.journal.facts)
        self._engine.raise_at_end(lambda: self._error)
        self._crawler.signals.connect(self._end, signals.spider_closed)
        run_at_launch = self.journal.facts.get(RUN)
        try:
            if team is None:
                await self._open_run()
            elif await team.join(patient=not self._cumulative):
                # A worker that was launched during a run belongs to it, even if it comes too late to help.
                run = self.journal.facts.get(RUN)
                if not run or run == run_at_launch or not runs.has_finished(run["reason"]):
                    await self._open_run()
                await team.admit_others()
            else:
                self._joined = True
            await self._follow_feeds(interrupted=interrupted or self._joined)
        except ForagerError as error:
            self.journal.fail(error)

    async def _open_run(self) -> None:
        self.resumed = await runs.begin_run(self.journal, cumulative=self._cumulative, order=self._order_name)
        await runs.lift_guesses(self.journal, self._options, cumulative=self._cumulative)

    async def _follow_feeds(self, *, interrupted: bool) -> None:
        local = feeds.LocalFeeds(self.journal)
        await local.begin(interrupted=interrupted, same_run=self.resumed or self._joined)
        if self._engine.follow_local_feeds(local.follow):
            self._crawler.signals.connect(self._note_feeds_open, signals.spider_opened)
            self._crawler.signals.connect(self._note_feeds_closed, signals.feed_exporter_closed)

    def _note_feeds_open(self) -> None:
        self._feeds_are_open = True

    def _note_feeds_closed(self) -> None:
        self._feeds_are_open = False
        self._feeds_closed.ring()

    async def _end(self, reason: str) -> None:
        if self._feeds_are_open:  # the last commit says how long each is
            await self._feeds_closed.wait()
        await self.journal.flush()
        for report_on in self.before_close if not self.journal.broken else ():
            await report_on()
        await self.journal.close(runs.closing_facts(self.journal, reason))
        if self.temporary:
            self.temporary.cleanup()

    def _break_off(self, error: Exception) -> None:
        if not isinstance(error, ForagerError):
            logger.error("The crawl could not be recorded", exc_info=error)
        outlook = "." if self.temporary else "; the next run resumes it."
        self.stop(runs.BROKEN, f"{error} The crawl stops here{outlook}")

    def stop(self, reason: str, message: str) -> None:
        """Close the spider, and let the crawl end in an error."""
        self._error = ForagerError(message)
        report(self._error, self._crawler.settings)
        self._engine.close(reason)
