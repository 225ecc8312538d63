"""The add-on: it checks the settings and wires the components, around what the project has of its own."""

import logging
from typing import Any

from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import redirect, robotstxt
from scrapy.dupefilters import RFPDupeFilter
from scrapy.robotstxt import ProtegoRobotParser
from scrapy.settings import BaseSettings, Settings
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from scrapy_forager import store
from scrapy_forager.errors import ForagerError
from scrapy_forager.middlewares.redirects import (
    HttpRedirectMiddleware,
    PageRedirectMiddleware,
    RedirectMiddleware,
)
from scrapy_forager.middlewares.robots import RobotsMiddleware
from scrapy_forager.pipelines.duplicates import DuplicateCounter, DuplicatePipeline
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.reporting import reported
from scrapy_forager.scheduler_ext.scheduler import Scheduler
from scrapy_forager.spiders.forager import ForagerSpider
from scrapy_forager.spiders.seeding import NO_SEEDS
from scrapy_forager.spiders.tuning import ThriftyLogFormatter, freeze_start_up

logger = logging.getLogger(__name__)

_MIDDLEWARES = "DOWNLOADER_MIDDLEWARES"


class Addon(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        settings.add_to_list("SPIDER_MODULES", ForagerSpider.__module__)

    def update_settings(self, settings: Settings) -> None:
        context = CrawlContext.of(self._crawler)
        forager = context.url_spider if isinstance(context.url_spider, ForagerSpider) else None
        schedules = not context.compat.is_trial and _wire_scheduler(settings, needed=bool(forager))
        _replace_stock_middlewares(settings)
        _add_middlewares(settings, context, schedules=schedules, is_forager=bool(forager))
        _wire_pipelines(settings, context, schedules=schedules)
        # A delay is a floor, unless the project itself asks for jitter.
        settings.set("DOWNLOAD_DELAY_JITTER", 0, priority="addon")
        if not settings.getpriority("LOG_FORMATTER"):
            settings.set("LOG_FORMATTER", ThriftyLogFormatter, priority="addon")
        if forager:
            _prepare_forager(settings, context, forager)
        elif schedules:
            _ = context.run.writer  # a store that cannot be used is refused now
            freeze_start_up(self._crawler)


def _prepare_forager(settings: Settings, context: CrawlContext, spider: ForagerSpider) -> None:
    with reported(settings):
        location = store.locate(context.options.store, settings["JOBDIR"])
        may_get_seeds = store.is_redis(location) or (location and store.exists(location, spider.name))
        if not (spider.has_own_seeds or may_get_seeds):
            raise ForagerError(NO_SEEDS)
        spider.prepare()
    if spider.watching:
        updater = load_object("scrapy_forager.scheduler_ext.index_updater.IndexUpdater")
        settings.setdefault_in_component_priority_dict("EXTENSIONS", updater, 9000)


def _wire_scheduler(settings: Settings, *, needed: bool) -> bool:
    """Install our scheduler, unless the project decides by a class of its own what is fetched when."""
    own = [
        f"{name} ({global_object_name(chosen)})"
        for name, usual in (
            ("SCHEDULER", (StockScheduler, Scheduler)),
            ("DUPEFILTER_CLASS", (RFPDupeFilter,)),
        )
        if settings[name] and (chosen := load_object(settings[name])) not in usual
    ]
    if own and not needed:
        logger.warning(
            "The project sets its own %s, so forager's scheduler stays off: there is no crawl order and no"
            " resuming from FORAGER_STORE. Redirects, politeness and the duplicate filter still work.",
            " and ".join(own),
        )
        return False
    if own:
        logger.warning("The forager spider needs its own scheduler, and does not use %s.", " and ".join(own))
    settings.set("SCHEDULER", Scheduler, priority=settings.getpriority("SCHEDULER") or 0)
    return True


def _replace_stock_middlewares(settings: Settings) -> None:
    listed = _components(settings, _MIDDLEWARES)
    replacements: dict[type, type] = {
        redirect.RedirectMiddleware: HttpRedirectMiddleware,
        redirect.MetaRefreshMiddleware: PageRedirectMiddleware,
    }
    if any(issubclass(middleware, RedirectMiddleware) for middleware in listed):
        for stock in replacements:  # the project's entry does the work of both
            settings.set_in_component_priority_dict(_MIDDLEWARES, stock, None)
        replacements = {}
    if load_object(settings["ROBOTSTXT_PARSER"]) is ProtegoRobotParser:
        replacements[robotstxt.RobotsTxtMiddleware] = RobotsMiddleware
    kept = []
    for stock, ours in replacements.items():
        subclasses = [
            global_object_name(own) for own in listed if own is not stock and issubclass(own, stock)
        ]
        kept += subclasses
        if stock in listed and not subclasses:
            settings.set_in_component_priority_dict(_MIDDLEWARES, stock, None)
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, ours, listed[stock])
    if kept:
        logger.warning(
            "The project's own %s stays in charge, and forager's counterpart is off.", " and ".join(kept)
        )


def _add_middlewares(settings: Settings, context: CrawlContext, *, schedules: bool, is_forager: bool) -> None:
    """An answer meets the last first. Redirects are at 580 and 600, and Scrapy's cache is at 900."""
    for priority, name, is_wanted in (
        (50, "middlewares.bans.BanMiddleware", is_forager),
        (60, "middlewares.acts.ActsMiddleware", is_forager),
        (555, "middlewares.moves.MoveMiddleware", is_forager),
        (560, "middlewares.quality.QualityMiddleware", schedules and not is_forager),
        (565, "middlewares.cloaking.CloakingMiddleware", True),
        (570, "middlewares.canonical.CanonicalMiddleware", True),
        # Each kind of redirect comes after the check that it is no dead end.
        (585, "middlewares.soft404.Soft404Middleware", True),
        (586, "middlewares.sessions.SessionPageMiddleware", is_forager),
        (587, "middlewares.rendering.RenderMiddleware", is_forager),
        (588, "middlewares.parse.ParseMiddleware", is_forager),
        (589, "middlewares.media.MediaTypeMiddleware", is_forager),  # just after decompression
        (605, "middlewares.soft404.DeadRedirectMiddleware", True),
        (607, "middlewares.sessions.SessionStatusMiddleware", is_forager),
        (610, "middlewares.limits.LimitsMiddleware", is_forager),
        (950, "middlewares.revisits.RevisitMiddleware", is_forager),
        (960, "middlewares.logins.LoginMiddleware", is_forager),
        (8999, "middlewares.archive.ArchiveMiddleware", context.options.warc_dir),
        (9000, "middlewares.addresses.AddressMiddleware", True),
        (9001, "middlewares.throttle.ThrottleMiddleware", True),
        (9002, "middlewares.cookies.CookieFileMiddleware", any(r.cookies for r in context.options.sites)),
        (9003, "middlewares.bans.LastBanMiddleware", is_forager),
    ):
        if is_wanted:
            middleware = load_object(f"scrapy_forager.{name}")
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, middleware, priority)


def _wire_pipelines(settings: Settings, context: CrawlContext, *, schedules: bool) -> None:
    listed = _components(settings, "ITEM_PIPELINES")
    filters = [at for pipeline, at in listed.items() if issubclass(pipeline, DuplicatePipeline)]
    # Before the project's own pipelines, so that they download and save nothing for a duplicate.
    filter_at = max(filters, default=min(listed.values(), default=0) - 2)
    fields = context.options.dedupe_fields
    if fields and not filters:
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", DuplicatePipeline, filter_at)
    elif fields is None and schedules and not filters:
        settings.setdefault_in_component_priority_dict("EXTENSIONS", DuplicateCounter, 9000)


def _components(settings: Settings, name: str) -> dict[Any, int]:
    """The classes that are enabled in a list of components, with their priorities."""
    enabled = settings.get_component_priority_dict_with_base(name).items()
    loaded = {load_object(component): priority for component, priority in enabled if priority is not None}
    return {component: priority for component, priority in loaded.items() if isinstance(component, type)}
