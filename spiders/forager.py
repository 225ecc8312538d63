"""The `forager` spider: from seeds, every page in scope, each once."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import ExitStack
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from scrapy_forager.collection.page import Page
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.items import PageItem
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.visits import MAY_LIST
from scrapy_forager.options import Guess, values
from scrapy_forager.pages.minhash import warm_up
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.urls import domain_of
from scrapy_forager.policies.scope.listings import may_list
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.reporting import reported
from scrapy_forager.scheduler_ext.url_spider import UrlSpider
from scrapy_forager.spiders.arguments import Patterns, read_arguments, read_switch
from scrapy_forager.spiders.controls import Controls
from scrapy_forager.spiders.decider import Decider
from scrapy_forager.spiders.defaults import set_safe_defaults, skip_remote_control
from scrapy_forager.spiders.extra_fields import ExtraFields, Fields
from scrapy_forager.spiders.forgotten import forgotten_items
from scrapy_forager.spiders.logins import Logins
from scrapy_forager.spiders.polling import Poller
from scrapy_forager.spiders.seeding import Seeding
from scrapy_forager.spiders.summary import Summary
from scrapy_forager.spiders.tuning import light_collection

_COMPARED = "FORAGER_DEDUPE_FIELDS"
_SEED_REMOVED = Reason(Code.OUT_OF_SCOPE, "its seed was removed")
_ARGUMENTS = ("seeds", "scope", "allow", "deny", "keep", "topic", "watch", "refresh")


class ForagerSpider(UrlSpider):
    """A subclass takes a `name` of its own, and may give its pages `extra_fields`."""

    name = "forager"

    def __init__(
        self,
        seeds: object = None,
        scope: str | None = None,
        allow: Patterns | None = None,
        deny: Patterns | None = None,
        topic: object = None,
        watch: object = False,
        refresh: object = False,
        keep: Patterns | None = None,
        **others: Any,
    ) -> None:
        super().__init__(**others)
        for name in others:
            # scrapyd passes `_job`, and a feed's URI can name any attribute, so only near misses are refused.
            if meant := values.near_miss(name, _ARGUMENTS):
                raise ForagerError(f"The spider has no argument {name!r}. Did you mean {meant}?")
        self._arguments = read_arguments(seeds, scope, allow, deny, topic, keep)
        self.watching = read_switch("watch", watch)
        self._refresh = read_switch("refresh", refresh)
        self._logins = Logins(seed.url for seed in self._arguments.seeds)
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

    def prepare(self) -> None:
        skip_remote_control(self.crawler.settings)
        # Each builds tables at its first use, which would hold up the first pages.
        warm_up()
        domain_of("example.com")
        context = CrawlContext.of(self.crawler)
        self._run = context.run
        self._logins.note_others(self, context.options.sites)
        self._seeding = Seeding(self.crawler, self._arguments, self._logins)
        self._summary = Summary(self.crawler, self._seeding)
        self._link_filter = self._seeding.link_filter
        Controls(self.crawler, refresh=self._refresh, watching=self.watching)
        adds_fields = type(self).extra_fields is not ForagerSpider.extra_fields
        self._decider = Decider(
            self.crawler, self._link_filter, ExtraFields(self.extra_fields) if adds_fields else None
        )
        self._undo_at_close.callback(self._decider.close)

    @property
    def seed_hosts(self) -> Collection[str]:
        return self._seeding.seed_hosts

    @property
    def seed_urls(self) -> Collection[str]:
        return self._seeding.seed_urls

    async def start(self) -> AsyncIterator[Any]:
        writer = self._run.writer
        self._undo_at_close.enter_context(light_collection())
        await self._seeding.begin()
        await self._decider.begin()
        await Poller(self.crawler, self._seeding, watching=self.watching).begin()
        if self._run.cluster_client:
            await self._seeding.listen_for_seeds()
        await writer.commit()
        async for item in forgotten_items(self.crawler):
            yield item

    def closed(self, reason: str) -> None:
        self._undo_at_close.close()

    def refusal(self, url: str, *, linked: bool = True, named_for: str | None = None) -> Reason | None:
        return self._link_filter.rules.refusal(url, linked=linked, named_for=named_for)

    def denial(self, url: str) -> Reason | None:
        return self._link_filter.rules.denial(url)

    def keeps(self, url: str) -> bool:
        return self._link_filter.rules.keeps(url)

    def seed_error(self) -> str | None:
        return self._summary.seed_error()

    def seed_moved(self, seed: str, target: str) -> None:
        self._seeding.seed_moved(seed, target)

    def seed_refusal(self, record: UrlRecord) -> Reason | None:
        is_submitted = record.priority > 0
        return _SEED_REMOVED if self._seeding.has_dropped(record.url) and not is_submitted else None

    def request_for(self, record: UrlRecord) -> Request:
        return Request(
            record.url,
            errback=self.no_page,
            meta={"depth": record.depth, "verbatim_url": True, MAY_LIST: may_list(record)},
        )

    def login_for(self, request: Request) -> bytes | None:
        return self._logins.header_for(request)

    def has_login(self, url: str) -> bool:
        return self._logins.covers(url)

    def act_refusal(self, url: str, sign: str | None) -> Reason | None:
        return self._link_filter.act_refusal(url, sign)

    async def read(self, request: Request, response: Response) -> ParsedPage:
        return await self._decider.read(request, response)

    async def confirm(
        self, request: Request, response: Response, fetch_again: Callable[[], Awaitable[Response | None]]
    ) -> Response:
        return await self._decider.confirm(request, response, fetch_again)

    def extra_fields(self, response: Response, page: Page) -> Fields | Awaitable[Fields]:
        """For a subclass: fields of its own for a page. They reach the feed, the store and exports."""
        return None

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        is_crawl = CrawlContext.of(self.crawler).url_spider  # `scrapy parse` prepares nothing
        if is_crawl and (item := await self._decider.answered(response)):
            yield item

    async def no_page(self, failure: Failure) -> AsyncIterator[PageItem]:
        if item := await self._decider.failed(failure):
            yield item
