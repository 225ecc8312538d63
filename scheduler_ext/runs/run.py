"""One run's hold on its store: opening it, closing it, and stopping the crawl when it cannot be written."""

import logging
from collections.abc import Awaitable, Callable
from functools import cached_property
from tempfile import TemporaryDirectory

from scrapy import signals
from scrapy.crawler import Crawler

from scrapy_forager import store
from scrapy_forager.crawling.commit import Committer
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import NOTICED, Visit
from scrapy_forager.options import Guess, Options
from scrapy_forager.policies.junk.filter import JunkFilter
from scrapy_forager.policies.ordering.orders import Order
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.policies.pulse import Vitals
from scrapy_forager.policies.revisits.schedule import Schedule
from scrapy_forager.scheduler_ext.cluster.client import ClusterClient
from scrapy_forager.scheduler_ext.compat import Compat
from scrapy_forager.scheduler_ext.guesses import Guesses
from scrapy_forager.scheduler_ext.reporting import report, reported
from scrapy_forager.scheduler_ext.runs import feeds, resuming
from scrapy_forager.scheduler_ext.runs.progress import Progress
from scrapy_forager.scheduler_ext.runs.quotas import keep_quotas
from scrapy_forager.scheduler_ext.tracker import VisitTracker
from scrapy_forager.scheduler_ext.waiting import Condition
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.copying import refuse_unfinished
from scrapy_forager.store.format import RUN
from scrapy_forager.store.runs import open_for_run

logger = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        crawler: Crawler,
        compat: Compat,
        options: Options,
        order: Order,
        pacer: Pacer,
        tracker: VisitTracker,
        guesses: Guesses,
    ) -> None:
        self._crawler, self._compat, self._options, self._order = crawler, compat, options, order
        self._pacer, self._tracker, self._guesses = pacer, tracker, guesses
        self._cumulative = tracker.by_url
        self._error: ForagerError | None = None
        self._begun = self._feeds_are_open = False
        self._feeds_closed = Condition()
        self.vitals = Vitals()
        self.resumed = False
        self.last_reason: str | None = None
        self.temporary: TemporaryDirectory[str] | None = None
        self.cluster_client: ClusterClient | None = None  # if the store is one that workers share
        self.on_join: list[Callable[[], Awaitable[None]]] = []  # before this worker fetches anything
        self.before_close: list[Callable[[], Awaitable[None]]] = []  # when all has been committed

    @cached_property
    def writer(self) -> StoreWriter:
        """The first use opens the store. Before the engine exists, a refusal costs nothing."""
        with reported(self._crawler.settings):
            return self._open_store()

    def _open_store(self) -> StoreWriter:
        crawler, compat, options, cumulative = self._crawler, self._compat, self._options, self._cumulative
        location = None if compat.is_trial else store.locate(options.store, crawler.settings["JOBDIR"])
        if location is None:
            self.temporary = TemporaryDirectory(prefix="forager-")
            location = self.temporary.name
        spider = (crawler.spider or crawler.spidercls).name
        if cumulative or self.temporary:
            opened = store.open_for_crawl(location, spider, crawler.settings)
        else:
            arguments = resuming.identity(*compat.spider_arguments())
            name, opened = open_for_run(location, spider, arguments, crawler.settings)
            if name != spider:
                logger.info("A run with other arguments has the store of %s. This one is %s.", spider, name)
        crawl_state = opened.crawl_state()
        refuse_unfinished(crawl_state)
        depth_limit = crawler.settings.getint("DEPTH_LIMIT") if cumulative else 0
        junk = JunkFilter(opened, options.guesses_for)
        schedule = Schedule(opened, options) if cumulative else None
        committer = Committer(
            opened, self._order, depth_limit, junk_filter=junk, schedule=schedule, versions=options.versions
        )
        committer.take_crawl_state(crawl_state)
        self.last_reason = crawl_state.get(RUN, {}).get("reason")
        return StoreWriter(committer, crawl_state, self._break_off)

    async def begin(self) -> None:
        """Start to record what the engine does, unless that has begun."""
        if self._begun:
            return
        self._begun, writer = True, self.writer
        self._progress = Progress(self._crawler, writer, self.vitals)
        self._tracker.follow(self._add_visit)
        keep_quotas(writer, self._pacer)
        writer.after_commit.append(self._count_outcomes)
        if cluster := writer.store.cluster:
            self.cluster_client = ClusterClient(writer, cluster, self._compat, self._pacer, self._options)
        await self._join(self.cluster_client)

    def _add_visit(self, visit: Visit) -> None:
        self._progress.count(visit)
        self.writer.add_visit(visit)

    def _count_outcomes(self, visits: list[Visit], result: CommitResult) -> None:
        for name, number in result.stats.items():
            if name.startswith(NOTICED):
                self._guesses.count_unheeded(Guess(name.removeprefix(NOTICED)), number)
            else:
                self.count(name, number)

    def count(self, name: str, number: int = 1) -> None:
        self._crawler.stats.inc_value(f"forager/{name}", number)

    def paces_alone(self, host: str) -> bool:
        """Whether no other worker may fetch from a host."""
        client = self.cluster_client
        return client is None or client.is_alone or self._pacer.host(host) in self._pacer.worker.hosts

    async def _join(self, cluster_client: ClusterClient | None) -> None:
        joined = False  # a run that other workers have under way
        interrupted = resuming.was_interrupted(self.writer.crawl_state)
        self._compat.raise_at_end(lambda: self._error)
        self._crawler.signals.connect(self._end, signals.spider_closed)
        run_at_launch = self.writer.crawl_state.get(RUN)
        try:
            if cluster_client is None:
                await self._open_run()
            elif await cluster_client.join(patient=not self._cumulative):
                # A worker that was launched during a run belongs to it, even if it comes too late to help.
                run = self.writer.crawl_state.get(RUN)
                if not run or run == run_at_launch or not resuming.has_finished(run["reason"]):
                    await self._open_run()
            else:
                joined = True
            await self._progress.begin()
            for step in self.on_join:
                await step()
            if cluster_client and not joined:
                await cluster_client.admit_others()
            await self._follow_feeds(interrupted=interrupted or joined, same_run=self.resumed or joined)
        except ForagerError as error:
            self.writer.fail(error)

    async def _open_run(self) -> None:
        self.resumed = await resuming.begin_run(
            self.writer, cumulative=self._cumulative, order=self._order.identity
        )
        await resuming.lift_guesses(self.writer, self._options, cumulative=self._cumulative)

    async def _follow_feeds(self, *, interrupted: bool, same_run: bool) -> None:
        local = feeds.LocalFeeds(self.writer)
        await local.begin(interrupted=interrupted, same_run=same_run)
        if self._compat.follow_local_feeds(local.follow):
            self._crawler.signals.connect(self._note_feeds_open, signals.spider_opened)
            self._crawler.signals.connect(self._note_feeds_closed, signals.feed_exporter_closed)

    def _note_feeds_open(self) -> None:
        self._feeds_are_open = True

    def _note_feeds_closed(self) -> None:
        self._feeds_are_open = False
        self._feeds_closed.notify()

    async def _end(self, reason: str) -> None:
        if self._feeds_are_open:  # the last commit says how long each is
            await self._feeds_closed.wait()
        self._progress.before_last_commit()
        await self.writer.flush()
        for report_on in self.before_close if not self.writer.broken else ():
            await report_on()
        last_state = resuming.closing_state(self.writer, reason)
        if not (self.writer.broken or self.temporary):
            await self._progress.conclude(last_state[RUN])
        await self.writer.close(last_state)
        if self.temporary:
            self.temporary.cleanup()

    def _break_off(self, error: Exception) -> None:
        if not isinstance(error, ForagerError):
            logger.error("The crawl could not be recorded", exc_info=error)
        outlook = "." if self.temporary else "; the next run resumes it."
        self.stop(resuming.BROKEN, f"{error} The crawl stops here{outlook}")

    def stop(self, reason: str, message: str) -> None:
        """Close the spider, and let the crawl end in an error."""
        self._error = ForagerError(message)
        report(self._error, self._crawler.settings)
        self._compat.close(reason)
