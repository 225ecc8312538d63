"""Between Scrapy and the two plain functions: it gathers what `parse` and `decide` need, and calls them."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.robotstxt import RobotParser
from twisted.python.failure import Failure

from scrapy_forager.crawling.decide import Rules, decide
from scrapy_forager.crawling.pool import WorkerError
from scrapy_forager.crawling.visit import OpenVisit
from scrapy_forager.model.edits import Edit
from scrapy_forager.model.items import DESCRIBING_FIELDS, PageItem
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.template import Template
from scrapy_forager.model.visits import MAY_LIST, Fetch
from scrapy_forager.options import Guess, Render
from scrapy_forager.pages.content.main_text import Selectors
from scrapy_forager.pages.media import LARGEST_SITEMAP, may_be_listing
from scrapy_forager.pages.outline import Outliner
from scrapy_forager.pages.parsed import FormQuery, ParsedPage, Version
from scrapy_forager.pages.robots import MAX_SIZE
from scrapy_forager.pages.sitemaps import sitemaps_in
from scrapy_forager.pages.urls import origin_of, without_credentials
from scrapy_forager.policies.changes.comparison import is_same_page
from scrapy_forager.policies.changes.diffs import field_diff
from scrapy_forager.policies.duplicates.comparison import Comparison
from scrapy_forager.policies.forms.finder import FormFinder
from scrapy_forager.policies.forms.querying import FormQuerier
from scrapy_forager.policies.rendering.shells import shortfall, withheld
from scrapy_forager.policies.rendering.switching import as_rendered
from scrapy_forager.policies.revisits.refresh import is_owed
from scrapy_forager.policies.revisits.validators import validators
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.policies.scope.listings import listing_outlink
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal
from scrapy_forager.scheduler_ext.parsing import (
    Parser,
    RenderedResponse,
    header_values,
    job_for,
    own_token,
    parsed,
    robots_directives,
)
from scrapy_forager.scheduler_ext.waiting import run_on
from scrapy_forager.spiders.extra_fields import ExtraFields
from scrapy_forager.spiders.months import EmptyMonths
from scrapy_forager.spiders.noise import NoisyPlaces
from scrapy_forager.spiders.templates import Templates
from scrapy_forager.store.format import (
    ADULT,
    ASKED,
    BULKY,
    CUT,
    DIFF,
    EDIT_KEYS,
    EXTRA,
    PASSED_OVER,
    REFRESH,
    SOURCE,
    VERSION_ID,
)

logger = logging.getLogger(__name__)

_MOST_LINKS_INLINE = 2_000
_REPORTED = ("change", "fetched_at", DIFF, VERSION_ID)  # which a silent rewrite leaves as they are


class _Stored(NamedTuple):
    """What the store has of a page before it is parsed."""

    version: Version | None = None
    links: Collection[int] = ()
    query: FormQuery | None = None
    passed_over: Sequence[Edit] = ()
    reported: Mapping[str, Any] = {}
    extra: Mapping[str, Any] = {}
    beside_text: Mapping[str, Any] = {}


class Decider:
    def __init__(self, crawler: Crawler, links: LinkFilter, extra_fields: ExtraFields | None) -> None:
        context = CrawlContext.of(crawler)
        self._options = options = context.options
        self._tracker, self._writer = context.tracker, context.run.writer
        self._time_slicer, self._has_browser = context.time_slicer, bool(context.browser)
        self._extra_fields = extra_fields
        self._token = own_token(crawler.settings)
        self._largest = crawler.settings.getint("DOWNLOAD_MAXSIZE") or LARGEST_SITEMAP
        self._parser = Parser(options.parse_processes, context.time_slicer)
        self._thread = ThreadPoolExecutor(1, "forager-decide")
        self._read: WeakKeyDictionary[Response, tuple[ParsedPage, _Stored]] = WeakKeyDictionary()
        self._templates = Templates(self._writer)
        self._fetched_twice: WeakSet[OpenVisit] = WeakSet()
        self._noisy_places = NoisyPlaces(self._writer)
        self._empty_months = EmptyMonths(self._writer)
        self._querier = finder = None
        if options.forms:
            self._querier = FormQuerier(self._writer.store, options, links.page_key, links.refusal)
            self._writer.committer.forms, finder = self._querier, FormFinder(links.refusal)
            self._writer.after_lapse.append(finder.forget)
        compared = options.dedupe_fields
        comparison = Comparison(compared, options.dedupe_key, options.dedupe_threshold) if compared else None
        self._rules = Rules(
            links,
            Outliner(links.page_key),
            finder,
            context.guesses.acts_on,
            options.revisit_bounds,
            comparison,
            options.obeys_robots_meta,
            options.fields,
        )
        crawler.signals.connect(self._queue_sitemaps, signals.robots_parsed)

    async def begin(self) -> None:
        for outlink in await self._writer.call(self._querier.stalled) if self._querier else ():
            self._writer.add_outlink(outlink)

    def close(self) -> None:
        self._parser.close()

    def _queue_sitemaps(self, robotparser: RobotParser, request: Request) -> None:
        if (visit := self._tracker.get(request)) and visit.record:
            body = getattr(robotparser, "body", b"")[:MAX_SIZE]  # a project's own parser keeps none
            for url in sitemaps_in(body, f"{origin_of(request.url)}/robots.txt"):
                outlink = listing_outlink(
                    url, visit.record, self._rules.links, 1, without_credentials(request.url)
                )
                self._writer.add_outlink(outlink._replace(via=None))

    async def read(self, request: Request, response: Response, first: Version | None = None) -> ParsedPage:
        if not ((visit := self._tracker.get(request)) and (record := visit.record)):  # a probe
            return await self._parser.parse(response, job_for(response, wants_acts=True))
        is_stored, forms = record.state is State.STORED, self._rules.forms
        stored = (
            await self._writer.call(self._look_up, record) if is_stored or record.lookup(ASKED) else _Stored()
        )
        may_list = not is_stored and may_be_listing(response.body, expected=bool(request.meta.get(MAY_LIST)))
        largest = min(request.meta.get("download_maxsize") or self._largest, LARGEST_SITEMAP)
        origin, rule, site = origin_of(record.url), self._options.sites.rule_for(record.host), None
        if self._rules.acts_on(Guess.TEMPLATE, record.host) and not rule.content:
            site = await self._templates.of(origin)
        job = job_for(
            response,
            reads_pdf=response.status == 200,
            selectors=Selectors(rule.content, rule.remove),
            to_store=True,
            wants_anchors=self._rules.links.has_topic,
            wants_bands=self._options.dedupe_fields == ("text",),
            fields=self._options.fields,
            wants_traits=self._has_browser and self._options.render_for(record.host) is Render.AUTO,
            listing_limit=largest if may_list else 0,
            is_seed=not record.depth,
            previous=stored.version,
            stored=stored.beside_text,
            passed_over=stored.passed_over,
            first_fetch=first,
            known_forms=forms.known_on(record.host) if forms else None,
            query=stored.query,
            template=site.template if site else Template(),
            wants_sample=bool(site and not first and site.wants(record.key)),
        )
        page = await self._parser.parse(response, job)
        if isinstance(response, RenderedResponse):
            page = self._as_rendered(response, page, stored.version, record.failures)
        self._read[response] = page, stored
        if site and page.cut and not (first or page.was_rendered):
            await self._templates.learn(origin, record.key, page.cut)
        if page.problem and may_list:
            logger.warning("The sitemap or feed %s is not read. %s.", record.url, page.problem)
        return page

    def _as_rendered(
        self, response: RenderedResponse, page: ParsedPage, previous: Version | None, failures: int
    ) -> ParsedPage:
        source, _ = self._read.get(response.source) or (parsed(response.source), None)
        if reason := shortfall(page, source, previous, response.failed, failures):
            raise Refusal(State.FAILED, reason, excused=True)
        if reason := withheld(page, source, response.refused):
            raise Refusal(State.SKIPPED, reason)
        return as_rendered(page, source, previous)

    async def confirm(
        self, request: Request, response: Response, fetch_again: Callable[[], Awaitable[Response | None]]
    ) -> Response:
        visit, (first, stored) = self._tracker.get(request), self._read[response]
        if not (visit and visit.record):
            return response
        # An edit at a noisy place would be reported one visit late.
        is_refresh = is_owed(visit.record, self._writer.crawl_state.get(REFRESH, 0.0))
        page = (
            first if is_refresh else await self._noisy_places.recall(visit.record, first, stored.passed_over)
        )
        self._read[response] = page, stored
        if not page.changed:
            return response
        self._fetched_twice.add(visit)
        if again := await fetch_again():
            with suppress(WorkerError, Refusal):
                version = Version(first.title, first.text, markdown=first.markdown)
                second = await self.read(request, again, version)
                if is_same_page(first, second):
                    await self._noisy_places.learn(visit.record, second.edits)
                    return again
        return response  # without evidence, its edits count

    def _look_up(self, record: UrlRecord) -> _Stored:
        store, key = self._writer.store, record.key
        kept = store.documents([key]).get(key) if record.state is State.STORED else None
        fields = kept.fields if kept else {}
        return _Stored(
            Version(fields["title"], fields["text"], fields.get(CUT, ()), fields.get(SOURCE))
            if kept
            else None,
            store.links([key]).get(key, ()),
            self._querier.query_of(record) if self._querier else None,
            [EDIT_KEYS.load(Edit, edit) for edit in fields.get(PASSED_OVER, ())],
            {name: fields[name] for name in _REPORTED if name in fields},
            fields.get(EXTRA, {}),
            # Markup differs at most visits, so it is not compared.
            {
                name: None if name == "html" else fields[name]
                for name in (*DESCRIBING_FIELDS, *BULKY, ADULT)
                if name in fields
            },
        )

    async def answered(self, response: Response) -> PageItem | None:
        if not (visit := self._tracker.get(response)):
            return None
        if 200 <= response.status < 300 and response not in self._read:  # a middleware has replaced it
            await self.read(response.request, response)  # type: ignore[arg-type]
        return await self._decide(visit, response, response)

    async def failed(self, failure: Failure) -> PageItem | None:
        visit, error = self._tracker.get(failure.request), failure.value  # type: ignore[attr-defined]
        if not (visit and visit.verdict and visit.record):
            return None
        visit.fail_in_spider(error)  # a good answer comes here if a spider middleware has refused it
        level = logging.DEBUG if visit.record.depth else logging.WARNING
        logger.log(level, "No page at %s: %s", visit.url, visit.verdict.reason)
        response, to_follow = getattr(error, "response", None), getattr(error, "to_follow", None)
        return await self._decide(visit, response, to_follow, getattr(error, "leads_to", None))

    async def _decide(
        self, visit: OpenVisit, response: Response | None, read: Response | None, leads_to: str | None = None
    ) -> PageItem | None:
        """`response` gives the status and the headers, and `read` the page."""
        if not ((record := visit.record) and (verdict := visit.verdict)):
            return None
        page, stored = (read and self._read.get(read)) or (ParsedPage(record.url), _Stored())
        page = await self._empty_months.judge(record, page)
        unseen: Collection[int] = ()
        if page.results and self._querier:
            unseen = await self._writer.call(self._querier.unseen, record, page.results)
        stated = (
            (header_values(response, name) for name in ("ETag", "Last-Modified", "Date")) if response else ()
        )
        fetch = Fetch(
            visit.at,
            verdict,
            status=response.status if response else None,
            redirects=response.meta.get("forager_redirects", []) if response and response.request else [],
            directives=robots_directives(read, page, self._token) if read else (),
            validators=validators(*(next(iter(values), "") for values in stated)) if response else {},
            leads_to=leads_to,
            known_links=stored.links,
            reported=stored.reported,
            is_twice=visit in self._fetched_twice,
            unseen_records=unseen,
        )
        if self._extra_fields and read and page.is_page and verdict.state is State.STORED:
            extra = await self._extra_fields.of(read, record, fetch, page, stored.extra)
            fetch = replace(fetch, extra=extra)
            if extra != stored.extra:
                diff = (page.changed and page.diff) or field_diff(page.title, stored.extra, extra)
                page = replace(page, changed=True, is_as_stored=False, diff=diff if stored.version else None)
        if page.listing or len(page.links) > _MOST_LINKS_INLINE:
            return visit.settle(await run_on(self._thread, decide, record, fetch, page, self._rules))
        await self._time_slicer.enter()
        return visit.settle(decide(record, fetch, page, self._rules))
