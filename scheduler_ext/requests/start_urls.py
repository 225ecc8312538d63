"""scrapy-redis's key of start URLs, read while the crawl is busy too, and off the event loop.

With a shared store a URL leaves the key only after it is committed, so a crash loses none.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis.exceptions import RedisError
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.errors import ForagerError
from scrapy_forager.scheduler_ext.context import CrawlContext

logger = logging.getLogger(__name__)

_EVERY = 0.4
_A_READ = 500

Command = tuple[str | int, ...]


class StartUrls:
    def __init__(self, crawler: Crawler, client: Any, key: str, take: Callable[[bytes], None]) -> None:
        context = CrawlContext.of(crawler)
        self._compat, self._run = context.compat, context.run
        self._client = client
        self._key = key
        self._take = take
        self._peek_command, self._remove_command = _commands(key, crawler.settings)
        self._complaint = ""
        self.drained = False

    def begin(self) -> None:
        deferred_from_coro(self._keep_reading())

    async def _keep_reading(self) -> None:
        await sleep(0)  # until the spider is open
        while not (self._compat.closing or self._run.writer.broken):
            try:
                self.drained = await self._read() < _A_READ
            except ForagerError as error:
                self._run.writer.fail(error)
            except RedisError as error:
                self._client.connection_pool.disconnect(inuse_connections=False)  # as after a failover
                self.drained = True
                if self._complaint != (complaint := str(error)):
                    self._complaint = complaint
                    logger.warning("Start URLs cannot be read from the key %s: %s", self._key, complaint)
            if self.drained:
                await sleep(_EVERY)

    async def _read(self) -> int:
        writer = self._run.writer
        found = await writer.call(self._fetch)
        if not found or self._compat.closing:
            return 0
        self.drained = False
        for pushed in found:
            try:
                self._take(pushed)
            except Exception as error:
                logger.warning("Passing over an entry in the key %s: %s", self._key, error)
        self._run.count("start-urls", len(found))
        await writer.commit()
        if writer.store.cluster and not writer.broken:
            with suppress(RuntimeError):  # the writer has closed meanwhile, and they are taken once more
                await writer.call(self._remove, found)
        return len(found)

    def _fetch(self) -> list[bytes]:
        cluster, found = self._run.writer.store.cluster, self._peek()
        if cluster:  # the last reader may have removed them just before its role ended
            return self._peek() if found and cluster.take_role("start_urls") else []
        # Crawls with stores of their own may share the key. Each URL is for the one that removes it.
        return [pushed for pushed, removed in zip(found, self._remove(found), strict=True) if removed]

    def _peek(self) -> list[bytes]:
        return list(self._client.execute_command(*self._peek_command))

    def _remove(self, found: list[bytes]) -> list[int]:
        with self._client.pipeline() as pipeline:
            for pushed in found:
                pipeline.execute_command(*self._remove_command, pushed)
            return list(pipeline.execute())


def _commands(key: str, settings: BaseSettings) -> tuple[Command, Command]:
    """How to read some of the key's entries, and how to remove one."""
    if settings.getbool("REDIS_START_URLS_AS_SET"):
        return ("SRANDMEMBER", key, _A_READ), ("SREM", key)
    if settings.getbool("REDIS_START_URLS_AS_ZSET"):
        return ("ZREVRANGE", key, 0, _A_READ - 1), ("ZREM", key)
    return ("LRANGE", key, 0, _A_READ - 1), ("LREM", key, 1)
