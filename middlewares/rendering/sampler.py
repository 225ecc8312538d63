"""Renders the pages that have text of their own, as far as their site's samples speak for it."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_forager.middlewares.rendering.renderer import Renderer
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.content.main_text import Selectors
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.patterns import Pattern, pattern_of
from scrapy_forager.pages.redirects import is_brief
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.policies.rendering.additions import Additions, additions
from scrapy_forager.policies.rendering.sampling import Choice, SiteRenderings, owes_passed_pages
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.parsing import RenderedResponse
from scrapy_forager.scheduler_ext.site_states import SiteStates
from scrapy_forager.scheduler_ext.waiting import Condition, run_on
from scrapy_forager.store.format import RENDERINGS

_PAGES_UNSAVED = 25


class Sampler:
    def __init__(self, crawler: Crawler, renderer: Renderer) -> None:
        context = CrawlContext.of(crawler)
        self._run, self._sites_rules, self._spider = context.run, context.options.sites, context.url_spider
        self._renderer = renderer
        self._learned = Condition()
        self._thread = ThreadPoolExecutor(1, "forager-additions")

    @cached_property
    def _sites(self) -> SiteStates[SiteRenderings]:
        """Not before the first page, since a command that only tries the spider opens no store."""
        return SiteStates(self._run.writer, RENDERINGS, SiteRenderings)

    async def render(self, request: Request, response: Response, page: ParsedPage) -> Response | None:
        """None if the answer is to be taken as it is, which is also better than a failed rendering."""
        pattern = pattern_of(page.url)
        site = await self._sites.of(pattern.site)
        renderings = site.pattern(pattern.name)
        had_passed = renderings.has_passed
        while (choice := site.choose(renderings, page.traits)) is Choice.WAIT:
            await self._learned.wait()
        if choice is Choice.PASS:
            if not (had_passed and site.pages % _PAGES_UNSAVED):
                self._sites.save(pattern.site, site)
            return None
        rendered: Response | None = None
        added: list[int] = []
        try:
            rendered, added = await self._try(request, response, page)
        finally:
            has_paid = site.learn(renderings, page.traits if rendered else (), added)
            self._learned.notify_soon()
        self._run.count("render/samples", choice is Choice.SAMPLE)
        self._run.count("render/paid", has_paid)
        if owes_passed_pages(renderings):
            await self._fetch_again(pattern)
        self._sites.save(pattern.site, site)
        return rendered if has_paid or (added and choice is Choice.RENDER) else None

    async def _try(
        self, request: Request, response: Response, page: ParsedPage
    ) -> tuple[Response | None, list[int]]:
        """The rendered page, and the marks of what it adds."""
        try:
            rendered = await self._renderer.render(request, response)
        except Refusal as refusal:
            if refusal.reason.code is not Code.RENDER_FAILED:
                raise
            return None, []
        if rendered.navigation:  # a page with a text of its own may only send browsers to a consent form
            return rendered, [url_key(page.url)] if is_brief(page.uncut_text) else []
        passages, links = await run_on(self._thread, self._compare, rendered)
        assert self._spider
        return rendered, [*passages, *(url_key(link) for link in links if not self._spider.refusal(link))]

    def _compare(self, response: RenderedResponse) -> Additions:
        url, rule = response.url, self._sites_rules.rule_for(host_of(response.url))
        selectors = Selectors(rule.content, rule.remove)
        rendered = Page(response.text, url, selectors=selectors, rendered=True)
        source = Page(response.source.text, url, selectors=selectors)
        return additions(source, rendered)

    async def _fetch_again(self, pattern: Pattern) -> None:
        def is_owed(record: UrlRecord) -> bool:
            return record.state is not State.DEAD and pattern_of(record.url)[:2] == pattern[:2]

        writer = self._run.writer
        await writer.flush()
        await writer.call(writer.committer.fetch_again, is_owed)
