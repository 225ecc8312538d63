"""The `forager` spider: from seeds, every page in scope, each once."""

import logging
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from scrapy_forager.crawling.decide import change_of, gone, note_news
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.items import PageItem, page_item
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import MAY_LIST, Verdict, code_of
from scrapy_forager.options import Guess, values
from scrapy_forager.pages.minhash import warm_up
from scrapy_forager.pages.outline import Outliner
from scrapy_forager.pages.urls import domain_of
from scrapy_forager.policies.forms.finder import FormFinder
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.ordering.focus import PASSED_THROUGH
from scrapy_forager.policies.scope.listings import SitemapsAndFeeds, may_list
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.parsed import own_token, page_of, robots_directives
from scrapy_forager.scheduler_ext.reporting import reported
from scrapy_forager.scheduler_ext.url_spider import UrlSpider
from scrapy_forager.spiders.arguments import Patterns, read_arguments, read_watch
from scrapy_forager.spiders.defaults import set_safe_defaults
from scrapy_forager.spiders.logins import Logins
from scrapy_forager.spiders.polling import Poller
from scrapy_forager.spiders.seeding import Seeding
from scrapy_forager.spiders.summary import Summary
from scrapy_forager.spiders.tuning import ThriftyLogFormatter, light_collection
from scrapy_forager.store.format import NOT_MODIFIED, OUTLINE

_COMPARED = "FORAGER_DEDUPE_FIELDS"
_NOT_HTML = "not-html: it is another kind of file"
_NOINDEX = "noindex: the page asks not to be kept"
_SEED_REMOVED = "out-of-scope: its seed was removed"
_ARGUMENTS = ("seeds", "scope", "allow", "deny", "topic", "watch")


class ForagerSpider(UrlSpider):
    name = "forager"

    def __init__(
        self,
        seeds: object = None,
        scope: str | None = None,
        allow: Patterns | None = None,
        deny: Patterns | None = None,
        topic: object = None,
        watch: object = False,
        **others: Any,
    ) -> None:
        super().__init__(**others)
        for name in others:
            # scrapyd passes `_job`, and a feed's URI can name any attribute, so only near misses are refused.
            if meant := values.near_miss(name, _ARGUMENTS):
                raise ForagerError(f"The spider has no argument {name!r}. Did you mean {meant}?")
        self._arguments = read_arguments(seeds, scope, allow, deny, topic)
        self.watching = read_watch(watch)
        self.logins = Logins(seed.url for seed in self._arguments.seeds)
        self._undo_at_close = ExitStack()

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        with reported(crawler.settings):
            return super().from_crawler(crawler, *args, **kwargs)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        # Below a project's priority, so that its own values stand.
        defaults = {
            _COMPARED: ["text"],
            "FORAGER_GUESSES": list(Guess),
            "CONCURRENT_ITEMS": 1,
            "LOG_FORMATTER": ThriftyLogFormatter,
            "WARN_ON_GENERATOR_RETURN_VALUE": False,  # it would parse this file, to check our own callbacks
        }
        settings.setdict(defaults, priority="addon")
        set_safe_defaults(settings)
        # A project names the fields of its own spiders' items, which this one's may lack.
        if any(str(name).strip() not in PageItem.__annotations__ for name in settings.getlist(_COMPARED)):
            settings.set(_COMPARED, ["text"], priority="spider")
        super().update_settings(settings)

    @property
    def has_own_seeds(self) -> bool:
        return bool(self._arguments.seeds)

    @cached_property
    def _context(self) -> CrawlContext:
        return CrawlContext.of(self.crawler)

    @cached_property
    def _token(self) -> str:
        return own_token(self.settings)

    def prepare(self) -> None:
        # Each builds tables at its first use, which would hold up the first pages.
        warm_up()
        domain_of("example.com")
        self._seeding = Seeding(self.crawler, self._arguments, self.logins)
        self._summary = Summary(self.crawler, self._seeding)
        self._link_filter = self._seeding.link_filter
        self._outliner = Outliner(self._context.page_key)
        self._sitemaps = SitemapsAndFeeds(self.crawler, self._link_filter)
        self._forms = FormFinder(self._context, self._link_filter) if self._context.options.forms else None

    @property
    def seed_hosts(self) -> Collection[str]:
        return self._seeding.seed_hosts

    async def start(self) -> AsyncIterator[Any]:
        writer = self._context.writer
        self._undo_at_close.enter_context(light_collection())
        await self._seeding.begin()
        if self._forms:
            await self._forms.begin()
        await Poller(self._context, self._seeding, watching=self.watching).begin()
        if self._context.cluster_client:
            await self._seeding.listen_for_seeds()
        await writer.commit()
        return
        yield

    def closed(self, reason: str) -> None:
        self._undo_at_close.close()

    def refusal(self, url: str, *, linked: bool = True, named_for: str | None = None) -> str | None:
        return self._link_filter.rules.refusal(url, linked=linked, named_for=named_for)

    def seed_error(self) -> str | None:
        return self._summary.seed_error()

    def seed_moved(self, seed: str, target: str) -> None:
        self._seeding.seed_moved(seed, target)

    def seed_refusal(self, record: UrlRecord) -> str | None:
        is_submitted = record.priority > 0
        return _SEED_REMOVED if self._seeding.has_dropped(record.url) and not is_submitted else None

    def request_for(self, record: UrlRecord) -> Request:
        return Request(
            record.url,
            errback=self.no_page,
            meta={"depth": record.depth, "verbatim_url": True, MAY_LIST: may_list(record)},
        )

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        await self._context.time_slicer.enter()
        visit = self._context.visit_for(response)
        if not (visit and visit.record and visit.verdict):
            return
        if await self._sitemaps.read(visit, visit.record, visit.verdict, response):
            return
        if visit.metadata.get(NOT_MODIFIED):
            due = visit.at + self._context.intervals(visit.record.host).within(DAY)
            visit.verdict, visit.changed = Verdict(State.STORED, "unchanged: HTTP 304", due=due), False
            if "noindex" in robots_directives(response, self._token):
                visit.verdict = Verdict(State.SKIPPED, _NOINDEX, due=due)
                for item in gone(visit, response):
                    yield item
            return
        if visit.verdict.state is not State.STORED:  # an error that the project's settings let through
            for item in gone(visit, response):
                yield item
            return
        page, directives = page_of(response), robots_directives(response, self._token)
        fault = visit.reading and visit.reading.fault
        nofollow = "nofollow" in directives or code_of(fault or "") == Guess.CHEATING
        wanted = page and self._link_filter.follow(visit, visit.record, page, nofollow=nofollow)
        if page and visit.record.history and visit.record.state is not State.STORED:
            note_news(self._context, visit, page)  # a listing that is not kept still leads to pages
        if page and not nofollow:
            await self._sitemaps.find_feeds(visit, visit.record, page)
        if page and self._forms:
            fault = await self._forms.read(visit, visit.record, page, nofollow=nofollow) or fault
        if page is None or "noindex" in directives or fault:
            reason = _NOT_HTML if page is None else fault or _NOINDEX
            visit.verdict = replace(visit.verdict, state=State.SKIPPED, reason=reason)
            for item in gone(visit, response):
                yield item
        elif not wanted and visit.record.state is not State.STORED:  # the filter takes out no stored page
            visit.verdict = replace(visit.verdict, state=State.SKIPPED, reason=PASSED_THROUGH)
        elif change := await change_of(self._context, visit, visit.record, page):
            visit.page = made = page_item(visit.record, visit.at, change, response, page)
            outline = self._outliner.outline(page, visit.source, nofollow=nofollow)
            visit.stored_fields = {**made, OUTLINE: outline}
            yield visit.page
        else:
            visit.verdict = replace(visit.verdict, reason="unchanged")

    def no_page(self, failure: Failure) -> Iterator[PageItem]:
        request: Request = failure.request  # type: ignore[attr-defined]
        if (visit := self._context.visit_for(request)) and visit.verdict:
            level = logging.WARNING if visit.record and visit.record.depth == 0 else logging.DEBUG
            self.logger.log(level, "No page at %s: %s", visit.url, visit.verdict.reason)
            withheld = getattr(failure.value, "to_follow", None)
            if withheld and visit.record and (page := page_of(withheld)):
                nofollow = "nofollow" in robots_directives(withheld, self._token)
                self._link_filter.follow(visit, visit.record, page, nofollow=nofollow)
            yield from gone(visit, getattr(failure.value, "response", None))
