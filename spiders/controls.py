"""What the owner's controls bring back to the queue, before a run fetches anything."""

import logging
import time
from collections.abc import Callable, Mapping

from scrapy.crawler import Crawler

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.policies.revisits.refresh import is_owed, unfinished_hosts
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.runs.resuming import PAUSED
from scrapy_forager.store.format import REFRESH, ROBOTS_META, RUN

logger = logging.getLogger(__name__)


class Controls:
    def __init__(self, crawler: Crawler, *, refresh: bool, watching: bool) -> None:
        context = CrawlContext.of(crawler)
        self._options, self._run, self._writer = context.options, context.run, context.run.writer
        self._watching = watching
        self._run.on_join.append(self._lift_robots_meta)
        self._crawler = crawler
        self._run.before_close.append(self._warn_if_nothing_kept)
        if refresh:
            context.pacer.ends_quota_rests = True
            self._run.on_join.append(self._refresh)

    async def _refresh(self) -> None:
        writer, now = self._writer, time.time()
        began = writer.crawl_state.get(REFRESH, 0.0)
        if began >= writer.crawl_state[RUN]["started"] and not self._watching:
            return  # another worker of this run has seen to it
        unfinished = await writer.call(unfinished_hosts, writer.store, began)
        # A site that stays closed must not keep the others from being refreshed again.
        if unfinished and self._run.last_reason != PAUSED:
            logger.info("Going on with the last refresh, which is not complete.")
            unfinished = set()
        else:
            began = now
        writer.set_crawl_state(REFRESH, began)
        await writer.call(writer.committer.begin_refresh, began)
        await self._fetch_again(lambda record: is_owed(record, began) and record.host not in unfinished)

    async def _lift_robots_meta(self) -> None:
        """Only its pages can show all that a site has withheld: links, feeds and forms."""
        options, writer = self._options, self._writer
        obeyed = {name: options.obeys_robots_meta(name) for name in ("", *(r.name for r in options.sites))}
        last = writer.crawl_state.get(ROBOTS_META, {"": True})

        def is_lifted(host: str) -> bool:
            return _for_host(last, host) and not options.obeys_robots_meta(host)

        if any(map(is_lifted, {*last, *obeyed})):
            await self._fetch_again(lambda record: is_lifted(record.host))
        writer.set_crawl_state(ROBOTS_META, obeyed)

    async def _fetch_again(self, chosen: Callable[[UrlRecord], bool]) -> None:
        await self._writer.call(self._writer.committer.fetch_again, chosen)

    async def _warn_if_nothing_kept(self) -> None:
        writer = self._writer
        passed = self._crawler.stats.get_value(f"forager/{State.SKIPPED}/{Code.NOT_KEPT}")
        if passed and not await writer.call(writer.store.scan, (State.STORED,), None, 1):
            logger.warning("No page is kept: %d did not match `keep`. Check its expression.", passed)


def _for_host(by_site: Mapping[str, bool], host: str) -> bool:
    """The value for the nearest domain. The empty name has that for all others."""
    while host not in by_site:
        host = host.partition(".")[2]
    return by_site[host]
