"""Finds a site's sitemaps and feeds, and turns what they list into outlinks."""

import logging
from dataclasses import replace

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.robotstxt import RobotParser

from scrapy_forager.model.recent import Recent
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import MAY_LIST, Claims, Outlink, Verdict, Visit, code_of, named_for
from scrapy_forager.pages import sitemaps
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.media import LARGEST_SITEMAP, may_be_listing
from scrapy_forager.pages.robots import MAX_SIZE
from scrapy_forager.pages.sitemaps import Kind, Listing, UnreadableError
from scrapy_forager.pages.urls import host_of, origin_of, without_credentials
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store.format import HINT_LEVEL, LISTED, NAMED_FOR, SITE_FEEDS, SUBMITTED

logger = logging.getLogger(__name__)

_DEEPEST = 4
_FEEDS_A_HOST = 20
_FEEDS_REMEMBERED = 10_000
_TOO_MANY_INDEXES = f"too-many-indexes: more than {_DEEPEST - 1} sitemap indexes in a row lead to it"
_REPLACED = "bad-sitemap-or-feed: something else has taken its place"
_NO_SITEMAP = "out-of-scope: it was named as a sitemap, and is none"
_TOO_MANY_FEEDS = f"too-many-feeds: the pages of its host have announced {_FEEDS_A_HOST} already"


def may_list(record: UrlRecord) -> bool:
    """Whether a URL was named as a sitemap or a feed, or by the user."""
    return record.depth == 0 or bool(
        record.metadata and record.read_metadata().keys() & {HINT_LEVEL, NAMED_FOR, LISTED, SUBMITTED}
    )


class SitemapsAndFeeds:
    def __init__(self, crawler: Crawler, link_filter: LinkFilter) -> None:
        self._context = CrawlContext.of(crawler)
        self._link_filter = link_filter
        self._largest = crawler.settings.getint("DOWNLOAD_MAXSIZE") or LARGEST_SITEMAP
        self._feeds: Recent[str] = Recent(_FEEDS_REMEMBERED)
        self._context.writer.after_lapse.append(self._feeds.clear)
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        visit = self._context.visit_for(request)
        if visit and visit.record:
            body = getattr(robotparser, "body", b"")[:MAX_SIZE]  # a project's own parser keeps none
            for url in sitemaps.sitemaps_in(body, f"{origin_of(request.url)}/robots.txt"):
                outlink = self._outlink(url, visit.record, level=1, site=without_credentials(request.url))
                self._context.writer.add_outlink(outlink._replace(via=None))

    async def find_feeds(self, visit: Visit, record: UrlRecord, page: Page) -> None:
        """Beyond a seed only the first is taken: the others are usually those of one post's comments."""
        writer = self._context.writer
        for url in page.feeds if record.depth == 0 else page.feeds[:1]:
            if url in self._feeds:
                continue
            self._feeds.add(url)
            outlink = self._outlink(url, record, level=1)
            if not outlink.refusal:
                known = await writer.site_state(name := f"{SITE_FEEDS} {record.host}") or []
                if outlink.key not in known and len(known) >= _FEEDS_A_HOST:
                    outlink = outlink._replace(refusal=_TOO_MANY_FEEDS)
                elif outlink.key not in known:
                    writer.set_site_state(name, [*known, outlink.key])
            visit.outlinks.append(outlink)

    def _outlink(self, url: str, source: UrlRecord, level: int, site: str | None = None) -> Outlink:
        """`site` is a URL of the site whose robots.txt leads to it."""
        outlink = self._link_filter.listed(url, source, linked=False, named_for=site)
        refusal = outlink.refusal or (_TOO_MANY_INDEXES if level > _DEEPEST else None)
        metadata = {HINT_LEVEL: level, NAMED_FOR: site} if site else {HINT_LEVEL: level}
        return outlink._replace(refusal=refusal, priority=int(level == 1), sure=True, metadata=metadata)

    async def read(self, visit: Visit, record: UrlRecord, verdict: Verdict, response: Response) -> bool:
        """Deal with a response if it is a sitemap or a feed, and say whether it was."""
        metadata = record.read_metadata() if record.metadata else {}
        if response.status == 304:
            reason = metadata.get(LISTED)
        elif verdict.state is not State.STORED or record.state is State.STORED:
            return False
        elif may_be_listing(response.body, expected=bool(response.meta.get(MAY_LIST))):
            level = metadata.get(HINT_LEVEL, 1)
            try:
                reason = await self._context.writer.call(self._list, visit, record, response, level)
            except UnreadableError as error:
                logger.warning("The sitemap or feed %s is not read. %s.", visit.url, error)
                visit.verdict = replace(verdict, state=State.SKIPPED, reason=str(error))
                visit.metadata[LISTED] = None
                return True
        elif metadata.keys() >= {HINT_LEVEL, LISTED}:
            visit.verdict = replace(verdict, state=State.SKIPPED, reason=_REPLACED)
            visit.metadata.update(NO_VALIDATORS)
            return True
        else:
            reason = None
        if not reason and self._is_outside(record):
            visit.verdict = replace(verdict, state=State.SKIPPED, reason=_NO_SITEMAP)
            return True
        if reason or LISTED in metadata:
            visit.metadata[LISTED] = reason
        if reason:
            visit.verdict = Verdict(State.SKIPPED, reason)  # its news sets the next reading, not the planner
            visit.claims = visit.claims or Claims(code_of(reason), {}, *self._bounds(record))
        return bool(reason)

    def _is_outside(self, record: UrlRecord) -> bool:
        """Whether a URL was fetched only because it was named as a sitemap."""
        if not (record.depth and named_for(record)) or SUBMITTED in record.read_metadata():
            return False
        return record.url not in self._link_filter.rules.scopes

    def _list(self, visit: Visit, record: UrlRecord, response: Response, level: int) -> str | None:
        """It can take a second, so it runs off the event loop."""
        largest = min(response.meta.get("download_maxsize") or self._largest, LARGEST_SITEMAP)
        listing = sitemaps.read_listing(response.body, visit.url, largest)
        if listing is None:
            return None
        site = named_for(record)  # an index vouches for the sitemaps on its own host
        outlinks = [
            self._outlink(url, record, level + 1, site if host_of(url) == record.host else None)
            if listing.kind is Kind.INDEX
            else self._link_filter.listed(url, record)
            for url in listing.dates
        ]
        visit.outlinks += outlinks
        visit.news = [outlink.key for outlink in outlinks if not outlink.refusal]
        if listing.kind is not Kind.SITEMAP:  # a list of all pages favours none
            visit.links = visit.news
        dates = zip(outlinks, listing.dates.values(), strict=True)
        stated = {outlink.key: when for outlink, when in dates if when and not outlink.refusal}
        visit.claims = Claims(listing.kind, stated, *self._bounds(record))
        return _reason(listing)

    def _bounds(self, record: UrlRecord) -> tuple[float, float]:
        return self._context.options.revisit_bounds(record.host)


def _reason(listing: Listing) -> str:
    notes = [
        f"URLs listed: {len(listing.dates):,}",
        f"not http or https: {listing.unusable:,}" if listing.unusable else "",
        "the rest is beyond the limits" if listing.cut else "",
    ]
    return f"{listing.kind}: {'; '.join(filter(None, notes))}"
