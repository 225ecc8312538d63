"""What the components of one crawl share: the options, the pacer, the store and the open visits."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager import store
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Guess, Options
from scrapy_forager.pages.urls import key_of, without_credentials
from scrapy_forager.scheduler_ext import feeds
from scrapy_forager.scheduler_ext.engine import Engine, Result
from scrapy_forager.scheduler_ext.journal import Journal
from scrapy_forager.scheduler_ext.lanes import Lane
from scrapy_forager.scheduler_ext.ledger import Ledger, Receipt
from scrapy_forager.scheduler_ext.lifecycle import Intervals
from scrapy_forager.scheduler_ext.orders import order_from
from scrapy_forager.scheduler_ext.outcomes import Visit
from scrapy_forager.scheduler_ext.pacing import Pacer
from scrapy_forager.scheduler_ext.reporting import report, reported
from scrapy_forager.scheduler_ext.runs import begin_run, end_run
from scrapy_forager.scheduler_ext.url_spider import UrlSpider
from scrapy_forager.store.records import Document

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Output:
    """An item or request from a callback, while the scheduler or the pipelines deal with it."""

    visit: Visit
    value: Any
    number: int  # its place among the visit's outputs
    document: Document | None = None  # stored if the item passes every pipeline


class Dispatcher(Protocol):
    """The scheduler's part in a visit."""

    def downloaded(self, visit: Visit, request: Request, result: Result) -> bool: ...

    def finishing(self, visit: Visit) -> None: ...


current_output: ContextVar[Output | None] = ContextVar("current_output", default=None)


class Session:
    @staticmethod
    def of(crawler: Crawler) -> "Session":
        if "forager_session" not in vars(crawler):
            with reported(crawler.settings):
                vars(crawler)["forager_session"] = Session(crawler)
        session: Session = vars(crawler)["forager_session"]
        return session

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.options = Options.from_settings(crawler.settings)
        self.order = order_from(self.options.order)
        self.engine = Engine(crawler)
        self.pacer = Pacer(self.options)
        self.dispatcher: Dispatcher | None = None
        self.resumed = False
        self.start_hosts: set[str] = set()
        self._journal: Journal | None = None
        self._temporary: TemporaryDirectory[str] | None = None
        self._visits: dict[int, Visit] = {}  # by the identity of the request, and then of its result too
        self._places: dict[Request, tuple[Lane, ...]] = {}
        self._advice: Counter[str] = Counter()
        self._error: ForagerError | None = None
        self._begun = False
        crawler.signals.connect(self._log_advice, signals.spider_closed)

    @property
    def url_spider(self) -> UrlSpider | None:
        spider = self._crawler.spider
        return spider if isinstance(spider, UrlSpider) else None

    @property
    def journal(self) -> Journal:
        assert self._journal, "open_store comes first"
        return self._journal

    def open_store(self) -> None:
        """Open the store, unless it is open. Before the engine exists, a refusal costs nothing."""
        if self._journal:
            return
        settings, spider = self._crawler.settings, self._crawler.spider or self._crawler.spidercls
        location = store.locate(self.options.store, settings["JOBDIR"])
        if location is None:
            self._temporary = TemporaryDirectory(prefix="forager-")
            location = self._temporary.name
        with reported(settings):
            opened = store.open_for_crawl(location, spider.name)
        depth_limit = settings.getint("DEPTH_LIMIT") if self.url_spider else 0
        self._journal = Journal(Ledger(opened, self.order, depth_limit), self._break_off)

    async def begin(self) -> None:
        if self._begun:
            return
        self._begun = True
        journal, engine = self.journal, self.engine
        journal.before_commit.append(self._before_commit)
        journal.after_commit.append(self._count_outcomes)
        engine.follow_requests(self._downloaded, self._done)
        engine.follow_outputs(self._around_output)
        engine.follow_feed_errors(self._feed_failed)
        engine.raise_at_end(lambda: self._error)
        self._crawler.signals.connect(self._item_kept, signals.item_scraped)
        self._crawler.signals.connect(self._prepare_feeds, signals.spider_opened)
        self._crawler.signals.connect(self._end, signals.spider_closed)
        self.pacer.restore_quotas(journal.facts.get("quotas", {}))
        try:
            cumulative = self.url_spider is not None
            self.resumed = await begin_run(journal, cumulative=cumulative, order=repr(self.options.order))
        except ForagerError as error:
            journal.fail(error)

    def _prepare_feeds(self) -> None:
        if self.resumed:
            feeds.prepare_to_resume(self.engine.feed_slots())

    async def _end(self, reason: str) -> None:
        end_run(self.journal, reason)
        await self.journal.close()
        if self._temporary:
            self._temporary.cleanup()

    def _before_commit(self) -> None:
        try:
            feeds.flush(self.engine.feed_slots())
        except OSError as error:
            raise _feed_error(error) from error
        self.journal.set_fact("quotas", self.pacer.quotas())

    def _feed_failed(self, error: OSError) -> None:
        self.journal.fail(_feed_error(error))

    def _break_off(self, error: Exception) -> None:
        if not isinstance(error, ForagerError):
            logger.error("The crawl could not be recorded", exc_info=error)
        self._error = ForagerError(f"{error} The crawl stops here; the next run resumes it.")
        report(self._error, self._crawler.settings)
        if self._crawler.engine.running and not self.engine.closing:
            deferred_from_coro(self._crawler.engine.close_spider_async(reason="store_error"))

    # Visits

    def visit_for(self, request_or_result: Request | Result) -> Visit | None:
        return self._visits.get(id(request_or_result))

    def hand_out(self, request: Request, visit: Visit, place: tuple[Lane, ...]) -> None:
        self._visits[id(request)] = visit
        self._places[request] = place

    def arrive(self, request: Request) -> None:
        """Give up the place that the pacer kept for a request, if it still has one."""
        if place := self._places.pop(request, None):
            self.pacer.arrive(place)

    def _downloaded(self, request: Request, result: Result) -> bool:
        self.arrive(request)
        visit = self._visits.setdefault(id(request), Visit(None))
        visit.at, visit.url = time.time(), without_credentials(request.url)
        if self.dispatcher and not self.dispatcher.downloaded(visit, request, result):
            del self._visits[id(request)]
            return False
        if not isinstance(result, Request):
            visit.source = visit.entry.key if visit.entry and self.url_spider else self.request_key(request)
            self._visits[id(result)] = visit
        return True

    def _done(self, request: Request, result: Result) -> None:
        visit = self._visits.pop(id(request))
        if not isinstance(result, Request):
            self._visits.pop(id(result), None)
        if self.dispatcher:
            self.dispatcher.finishing(visit)
        self.journal.add_visit(visit)

    @contextmanager
    def _around_output(self, value: Any, source: Result) -> Iterator[None]:
        visit = self.visit_for(source)
        token = current_output.set(Output(visit, value, visit.outputs) if visit else None)
        if visit:
            visit.outputs += 1
        try:
            yield
        finally:
            current_output.reset(token)

    def _item_kept(self) -> None:
        if output := current_output.get():
            output.visit.kept_items += 1
            if output.document:
                output.visit.documents.append(output.document)

    def request_key(self, request: Request) -> int:
        return key_of(self._crawler.request_fingerprinter.fingerprint(request))

    def intervals(self, host: str) -> Intervals:
        shortest = self.options.sites.rule_for(host).revisit_min
        shortest = self.options.revisit_min if shortest is None else shortest
        return Intervals(shortest, max(shortest, self.options.revisit_max))

    # Stats

    def count(self, name: str, number: int = 1) -> None:
        self._crawler.stats.inc_value(f"forager/{name}", number)

    def _count_outcomes(self, visits: list[Visit], receipt: Receipt) -> None:
        for name, number in receipt.stats.items():
            self.count(name, number)

    def acts_on(self, guess: Guess) -> bool:
        return guess in self.options.guesses

    def advise(self, name: str, advice: str) -> None:
        """Count a guess that was not acted on. `advice` has a `%d` and is logged at the close."""
        self.count(f"noticed/{name}")
        self._advice[advice] += 1

    def _log_advice(self) -> None:
        for advice, number in self._advice.items():
            logger.info(advice, number)


def _feed_error(error: OSError) -> ForagerError:
    return ForagerError(f"A feed cannot be written: {error}.")
