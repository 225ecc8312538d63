"""A mirror that reads the feed hears of a takedown at the start of the next run."""

from collections.abc import AsyncIterator, Iterator

from scrapy.crawler import Crawler

from scrapy_forager.crawling.items import gone_item
from scrapy_forager.model.items import PageItem
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.visits import Fetch, Verdict
from scrapy_forager.policies.bans import bans_in
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store.base import Store, batched
from scrapy_forager.store.format import BANS_REPORTED

_AT_ONCE = 500


async def forgotten_items(crawler: Crawler) -> AsyncIterator[PageItem]:
    context = CrawlContext.of(crawler)
    writer, revision = context.run.writer, bans_in(context.run.writer.crawl_state).revision
    reported, cursor = writer.crawl_state.get(BANS_REPORTED, (0, None))
    if revision == reported:
        return
    portions = _portions(writer.store, cursor, context.options.fields)
    while portion := await writer.call(next, portions, None):
        cursor, items = portion
        for item in items:
            yield item

    async def note() -> None:  # only now have all the items reached the feed
        writer.set_crawl_state(BANS_REPORTED, [revision, cursor])

    context.run.before_close.append(note)


def _portions(
    store: Store, cursor: int | None, fields: tuple[str, ...]
) -> Iterator[tuple[int, list[PageItem]]]:
    """Each with the time of the last change that was read for it."""
    for entries in batched(store.change_log(cursor), _AT_ONCE):
        times = {entry.key: entry.at / 1e6 for entry in entries if entry.reason == Code.FORGOTTEN}
        records = (one for one in store.records(times).values() if one.reason.code is Code.FORGOTTEN)
        fetches = ((one, Fetch(times[one.key], Verdict(one.state, one.reason))) for one in records)
        yield entries[-1].at, [gone_item(one, fetch, fetch.verdict, fields) for one, fetch in fetches]
