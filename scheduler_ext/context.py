"""The parts of one crawl. Scrapy gives a component only the crawler, so it picks those that it needs here."""

from dataclasses import dataclass

from scrapy.crawler import Crawler

from scrapy_forager.browser.finding import INSTALL, find_browser
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.recent import Recent
from scrapy_forager.options import Options, Render
from scrapy_forager.policies.ordering.orders import Order, order_from
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.compat import Compat
from scrapy_forager.scheduler_ext.guesses import Guesses
from scrapy_forager.scheduler_ext.reporting import reported
from scrapy_forager.scheduler_ext.runs.run import Run
from scrapy_forager.scheduler_ext.tracker import VisitTracker
from scrapy_forager.scheduler_ext.url_spider import UrlSpider
from scrapy_forager.scheduler_ext.waiting import TimeSlicer

_START_HOSTS = 10_000


@dataclass(frozen=True, slots=True)
class CrawlContext:
    options: Options
    order: Order
    compat: Compat
    pacer: Pacer
    tracker: VisitTracker
    guesses: Guesses
    run: Run
    url_spider: UrlSpider | None
    time_slicer: TimeSlicer  # entered before each costly step of the `forager` spider's pages
    start_hosts: Recent[str]
    browser: str | None  # the path of a Chromium, if the crawl may render and there is one

    @staticmethod
    def of(crawler: Crawler) -> "CrawlContext":
        if "forager_context" not in vars(crawler):
            with reported(crawler.settings):
                vars(crawler)["forager_context"] = _build(crawler)
        context: CrawlContext = vars(crawler)["forager_context"]
        return context


def _build(crawler: Crawler) -> CrawlContext:
    options, compat = Options.from_settings(crawler.settings), Compat(crawler)
    order, pacer = order_from(options.order, options.shares), Pacer(options)
    spider = crawler.spider if isinstance(crawler.spider, UrlSpider) and not compat.is_trial else None
    tracker = VisitTracker(crawler, compat, pacer, by_url=bool(spider))
    guesses = Guesses(crawler, options, is_trial=compat.is_trial)
    run = Run(crawler, compat, options, order, pacer, tracker, guesses)
    return CrawlContext(
        options,
        order,
        compat,
        pacer,
        tracker,
        guesses,
        run,
        spider,
        TimeSlicer(),
        Recent(_START_HOSTS),
        _browser(options) if spider else None,
    )


def _browser(options: Options) -> str | None:
    modes = {options.render, *(rule.render for rule in options.sites if rule.render)}
    found = find_browser(options.browser) if modes != {Render.NEVER} else None
    if Render.ALWAYS in modes and not found:
        raise ForagerError(f"To render `always`, the crawl needs a browser. {INSTALL}")
    return found
