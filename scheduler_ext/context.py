"""What the components of one crawl share."""

import logging
from collections import Counter
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler

from scrapy_forager.crawling.visit import OpenVisit
from scrapy_forager.model.recent import Recent
from scrapy_forager.model.transaction import CommitResult
from scrapy_forager.model.visits import NOTICED, Visit
from scrapy_forager.options import Guess, Options
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.policies.lifecycle import Intervals
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.cluster.client import ClusterClient
from scrapy_forager.scheduler_ext.compat import Compat, Result
from scrapy_forager.scheduler_ext.reporting import reported
from scrapy_forager.scheduler_ext.runs.run import Run
from scrapy_forager.scheduler_ext.tracker import VisitTracker
from scrapy_forager.scheduler_ext.url_spider import UrlSpider
from scrapy_forager.scheduler_ext.waiting import TimeSlicer
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import QUOTA_USED

logger = logging.getLogger(__name__)

_START_HOSTS = 10_000
_LOOKED_LIKE = {
    Guess.ALIAS: "had parameters that change nothing",
    Guess.TRAP: "looked like part of a trap",
    Guess.THIN: "were empty, or shells for scripts to fill",
    Guess.CHEATING: "looked written to cheat search engines",
}


class CrawlContext:
    @staticmethod
    def of(crawler: Crawler) -> "CrawlContext":
        if "forager_session" not in vars(crawler):
            with reported(crawler.settings):
                vars(crawler)["forager_session"] = CrawlContext(crawler)
        context: CrawlContext = vars(crawler)["forager_session"]
        return context

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.options = Options.from_settings(crawler.settings)
        self.order = order_from(self.options.order, self.options.shares)
        self.compat = Compat(crawler)
        self.pacer = Pacer(self.options)
        self.tracker = VisitTracker(crawler, self.pacer)
        self.time_slicer = TimeSlicer()  # before each costly step of the `forager` spider's pages
        self.start_hosts: Recent[str] = Recent(_START_HOSTS)
        self._run: Run | None = None
        self.cluster_client: ClusterClient | None = None  # if the store is one that workers share
        self._advice: Counter[str] = Counter()
        crawler.signals.connect(self._log_advice, signals.engine_stopped)

    @property
    def url_spider(self) -> UrlSpider | None:
        spider = self._crawler.spider
        return spider if isinstance(spider, UrlSpider) and not self.compat.is_trial else None

    @property
    def run(self) -> Run:
        assert self._run, "open_store comes first"
        return self._run

    @property
    def writer(self) -> StoreWriter:
        return self.run.writer

    @property
    def resumed(self) -> bool:
        return self.run.resumed

    @property
    def schedules(self) -> bool:
        """False under another scheduler."""
        return self.tracker.dispatcher is not None

    def open_store(self) -> None:
        """Open the store, unless it is open. Before the engine exists, a refusal costs nothing."""
        if self._run is None:
            with reported(self._crawler.settings):
                self._run = Run(
                    self._crawler, self.compat, self.options, self.order, cumulative=bool(self.url_spider)
                )

    async def begin(self) -> None:
        """Start to record what the engine does, unless that has begun."""
        if self.run.begun:
            return
        writer = self.writer
        self.tracker.follow(self.compat, writer.add_visit, by_url=bool(self.url_spider))
        self._restore_quotas(writer.crawl_state)
        writer.state_listeners.append(self._restore_quotas)
        writer.before_commit.append(self._note_quotas)
        writer.after_commit += [self._count_outcomes, self._pause_hosts]
        if writer.store.cluster:
            self.cluster_client = ClusterClient(
                writer, writer.store.cluster, self.compat, self.pacer, self.options
            )
        await self.run.begin(self.cluster_client)

    def _note_quotas(self) -> None:
        for site, used in self.pacer.quotas().items():
            self.writer.set_crawl_state(QUOTA_USED + site, used)

    def _restore_quotas(self, crawl_state: dict[str, Any]) -> None:
        self.pacer.restore_quotas(
            {n.removeprefix(QUOTA_USED): v for n, v in crawl_state.items() if n.startswith(QUOTA_USED)}
        )

    def may_fetch_beside_queue(self, host: str) -> bool:
        """Whether this worker alone paces a host."""
        return (
            self.cluster_client is None
            or self.cluster_client.is_alone
            or self.pacer.host(host) in self.pacer.worker.hosts
        )

    def visit_for(self, request_or_result: Request | Result) -> OpenVisit | None:
        return self.tracker.get(request_or_result)

    def is_result(self, request: Request) -> bool:
        visit = self.tracker.get(request)
        return visit is not None and visit.is_result

    def intervals(self, host: str) -> Intervals:
        return Intervals(*self.options.revisit_bounds(host))

    def count(self, name: str, number: int = 1) -> None:
        self._crawler.stats.inc_value(f"forager/{name}", number)

    def _count_outcomes(self, visits: list[Visit], result: CommitResult) -> None:
        for name, number in result.stats.items():
            if name.startswith(NOTICED):
                self.count_unheeded(Guess(name.removeprefix(NOTICED)), number)
            else:
                self.count(name, number)

    def _pause_hosts(self, visits: list[Visit], result: CommitResult) -> None:
        for name, until in result.pauses.items():
            host = self.pacer.host(name)
            host.health.paused_until, host.noted = max(host.health.paused_until, until), False

    def page_key(self, url: str) -> int:
        """The key under which the `forager` spider knows a page."""
        plain = without_tracking(url)
        return url_key(plain if plain != url and self.acts_on(Guess.ALIAS, host_of(url)) else url)

    def acts_on(self, guess: Guess, host: str) -> bool:
        return guess in self.options.guesses_for(host) and not self.compat.is_trial

    def advise(self, name: str, advice: str, number: int = 1) -> None:
        """Count a guess that was not acted on. `advice` has a `%d` and is logged at the close."""
        self.count(f"{NOTICED}{name}", number)
        self._advice[advice] += number

    def count_unheeded(self, guess: Guess, number: int = 1) -> None:
        advice = f"Pages that {_LOOKED_LIKE[guess]}: %d. To leave them out, add '{guess}' to FORAGER_GUESSES."
        if guess in self.options.guesses:  # the owner has turned it off for this site
            self.count(f"{NOTICED}{guess}", number)
        else:
            self.advise(guess, advice, number)

    def _log_advice(self) -> None:
        for advice, number in self._advice.items():
            logger.info(advice, number)
