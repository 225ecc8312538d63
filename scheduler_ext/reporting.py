"""Telling the user of a ForagerError in one message, without the traceback that Scrapy would add."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.settings import BaseSettings

from scrapy_forager.errors import ForagerError

logger = logging.getLogger("scrapy_forager")


def report(error: ForagerError, settings: BaseSettings) -> None:
    if vars(error).get("reported"):
        return
    vars(error)["reported"] = True
    logger.error("%s", error)
    if settings["LOG_FILE"] or not settings.getbool("LOG_ENABLED"):
        print(f"error: {error}", file=sys.stderr)
    # The error goes on to the caller of the crawl. `scrapy crawl` leaves it to the event loop to log.
    for name in ("asyncio", "twisted"):
        logging.getLogger(name).addFilter(_is_news)


@contextmanager
def reported(settings: BaseSettings) -> Iterator[None]:
    try:
        yield
    except ForagerError as error:
        report(error, settings)
        raise


def _is_news(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], ForagerError))
