"""Spares a crawl work that nobody sees: most garbage collections, and log records that no handler takes."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter

_ALLOCATIONS_A_COLLECTION = 20_000


@contextmanager
def light_collection() -> Iterator[None]:
    """Leave out of collections what start-up made, and let a page's objects die before one is due."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(max(thresholds[0], _ALLOCATIONS_A_COLLECTION) if thresholds[0] else 0, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def freeze_start_up(crawler: Crawler) -> None:
    """For another spider, whose trees may wait for a collection: these come as often, but are shorter."""
    crawler.signals.connect(_freeze, signals.spider_opened)
    crawler.signals.connect(_unfreeze, signals.engine_stopped)


def _freeze() -> None:
    gc.freeze()


def _unfreeze() -> None:
    gc.unfreeze()


class ThriftyLogFormatter(LogFormatter):
    """Scrapy makes two DEBUG records for each page at any LOG_LEVEL, and only its handlers discard them."""

    def crawled(self, *arguments: Any, **named: Any) -> Any:
        return super().crawled(*arguments, **named) if _shows_debug("scrapy.core.engine") else None

    def scraped(self, *arguments: Any, **named: Any) -> Any:
        return super().scraped(*arguments, **named) if _shows_debug("scrapy.core.scraper") else None


def _shows_debug(name: str) -> bool:
    logger: logging.Logger | None = logging.getLogger(name)
    while logger and not any(handler.level <= logging.DEBUG for handler in logger.handlers):
        logger = logger.parent
    return logger is not None
