"""The shells that a run could not render, which the first run that can takes up."""

from scrapy.crawler import Crawler

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.options import Render
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.policies.rendering.shells import awaits_browser
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store.format import SHELLS


class Shells:
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._options, self._run = context.options, context.run
        if context.browser:
            self._run.on_join.append(self._take_up)

    def note_one(self, *, is_stored: bool) -> None:
        self._run.count("render/unchecked" if is_stored else "render/shells")
        self._run.writer.set_crawl_state(SHELLS, True)

    async def _take_up(self) -> None:
        writer = self._run.writer
        if writer.crawl_state.get(SHELLS, True):  # a store of format 1 does not say
            writer.set_crawl_state(SHELLS, await writer.call(self._queue_again))

    def _queue_again(self) -> bool:
        """On the store's thread. True if some are left, on sites that are never rendered."""
        families: set[str] = set()
        are_left = False

        def can_be_rendered(record: UrlRecord) -> bool:
            nonlocal are_left
            if not awaits_browser(record):
                return False
            if self._options.render_for(record.host) is Render.NEVER:
                are_left = True
                return False
            families.add(pattern_of(record.url).family)
            return True

        def was_judged_by_shells(record: UrlRecord) -> bool:
            return pattern_of(record.url).family in families

        committer = self._run.writer.committer
        committer.fetch_again(can_be_rendered)
        if families:
            committer.readmit_junk(was_judged_by_shells, sure=True)
        return are_left
