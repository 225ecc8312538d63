"""The add-on: it checks the settings and wires the components, around what the project has of its own."""

import logging
from typing import Any, Self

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
from scrapy_forager.middlewares.addresses import AddressMiddleware
from scrapy_forager.middlewares.canonical import CanonicalMiddleware
from scrapy_forager.middlewares.cloaking import CloakingMiddleware
from scrapy_forager.middlewares.content import ContentMiddleware
from scrapy_forager.middlewares.gate import GateMiddleware
from scrapy_forager.middlewares.limits import LimitsMiddleware
from scrapy_forager.middlewares.pdf import PdfMiddleware
from scrapy_forager.middlewares.redirects import (
    HttpRedirectMiddleware,
    PageRedirectMiddleware,
    RedirectMiddleware,
)
from scrapy_forager.middlewares.revisits import RevisitMiddleware
from scrapy_forager.middlewares.robots import RobotsMiddleware
from scrapy_forager.middlewares.soft404 import DeadRedirectMiddleware, Soft404Middleware
from scrapy_forager.middlewares.turnstile import TurnstileMiddleware
from scrapy_forager.pipelines.duplicates import DuplicateCounter, DuplicatePipeline
from scrapy_forager.pipelines.pages import PagePipeline
from scrapy_forager.scheduler_ext.reporting import reported
from scrapy_forager.scheduler_ext.scheduler import Scheduler
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.search.auto_update import IndexUpdater
from scrapy_forager.spiders.forager import ForagerSpider
from scrapy_forager.spiders.logins import LoginMiddleware
from scrapy_forager.spiders.mission import NO_SEEDS

logger = logging.getLogger(__name__)

_MIDDLEWARES = "DOWNLOADER_MIDDLEWARES"
# Scrapy's own defaults suit a spider that knows its sites.
_OPEN_WEB_LIMITS = {"DOWNLOAD_MAXSIZE": 16 * 2**20, "DOWNLOAD_TIMEOUT": 60}


class Addon:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        settings.add_to_list("SPIDER_MODULES", ForagerSpider.__module__)

    def update_settings(self, settings: Settings) -> None:
        session = Session.of(self._crawler)
        is_forager = isinstance(session.url_spider, ForagerSpider)
        schedules = not session.engine.is_trial and _wire_scheduler(settings, needed=is_forager)
        _wire_middlewares(settings)
        if schedules:
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, ContentMiddleware, 560)
        if schedules and is_forager:
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, RevisitMiddleware, 950)
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, PdfMiddleware, 562)
        if is_forager:
            settings.setdict(_OPEN_WEB_LIMITS, priority="addon")
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, LimitsMiddleware, 610)
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, TurnstileMiddleware, 608)
            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, LoginMiddleware, 960)
        if session.options.warc_dir:
            from scrapy_forager.middlewares.archive import ArchiveMiddleware  # only who archives pays for it

            settings.setdefault_in_component_priority_dict(_MIDDLEWARES, ArchiveMiddleware, 8999)
        _wire_pipelines(settings, session, schedules=schedules, is_forager=is_forager)
        # A delay is a floor, unless the project itself asks for jitter.
        settings.set("DOWNLOAD_DELAY_JITTER", 0, priority="addon")
        if isinstance(spider := session.url_spider, ForagerSpider):
            with reported(settings):
                location = store.locate(session.options.store, settings["JOBDIR"])
                may_get_seeds = store.is_redis(location) or (location and store.exists(location, spider.name))
                if not (spider.has_own_seeds or may_get_seeds):
                    raise ForagerError(NO_SEEDS)
                session.open_store()
                spider.prepare()
            if spider.watching:
                settings.setdefault_in_component_priority_dict("EXTENSIONS", IndexUpdater, 9000)
        elif schedules:
            session.open_store()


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


def _wire_middlewares(settings: Settings) -> None:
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
    # Canonical links come after the other redirects, and each kind of redirect after the check that it is
    # no dead end. Addresses and pacing come after the HTTP cache.
    for middleware, priority in (
        (CloakingMiddleware, 565),
        (CanonicalMiddleware, 570),
        (Soft404Middleware, 585),
        (DeadRedirectMiddleware, 605),
        (AddressMiddleware, 9000),
        (GateMiddleware, 9001),
    ):
        settings.setdefault_in_component_priority_dict(_MIDDLEWARES, middleware, priority)


def _wire_pipelines(settings: Settings, session: Session, *, schedules: bool, is_forager: bool) -> None:
    listed = _components(settings, "ITEM_PIPELINES")
    filters = [at for pipeline, at in listed.items() if issubclass(pipeline, DuplicatePipeline)]
    # Before the project's own pipelines, so that they download and save nothing for a duplicate.
    filter_at = max(filters, default=min(listed.values(), default=0) - 2)
    fields = session.options.dedupe_fields
    if fields and not filters:
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", DuplicatePipeline, filter_at)
    elif fields is None and schedules and not filters:
        settings.setdefault_in_component_priority_dict("EXTENSIONS", DuplicateCounter, 9000)
    if is_forager:
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", PagePipeline, filter_at + 1)


def _components(settings: Settings, name: str) -> dict[Any, int]:
    """The classes that are enabled in a list of components, with their priorities."""
    enabled = settings.get_component_priority_dict_with_base(name).items()
    loaded = {load_object(component): priority for component, priority in enabled if priority is not None}
    return {component: priority for component, priority in loaded.items() if isinstance(component, type)}
