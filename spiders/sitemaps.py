"""Finds a site's sitemaps and feeds, and turns what they list into leads."""

import logging
from dataclasses import replace

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.robotstxt import RobotParser

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.media import LARGEST_SITEMAP, may_be_listing
from scrapy_forager.pages.robots import MAX_SIZE
from scrapy_forager.pages.urls import host_of, origin_of, without_credentials
from scrapy_forager.scheduler_ext.outcomes import MAY_LIST, Claims, Lead, Verdict, Visit, code_of, named_for
from scrapy_forager.scheduler_ext.recent import Recent
from scrapy_forager.scheduler_ext.revisits.validators import NO_VALIDATORS
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.spiders import sitemap_formats
from scrapy_forager.spiders.links import Follower
from scrapy_forager.spiders.sitemap_formats import Kind, Listing, UnreadableError
from scrapy_forager.store.format import HINT_LEVEL, LISTED, NAMED_FOR, SITE_FEEDS, SUBMITTED
from scrapy_forager.store.records import Entry, State

logger = logging.getLogger(__name__)

_DEEPEST = 4
_FEEDS_A_HOST = 20
_FEEDS_REMEMBERED = 10_000
_TOO_MANY_INDEXES = f"too-many-indexes: more than {_DEEPEST - 1} sitemap indexes in a row lead to it"
_REPLACED = "bad-sitemap-or-feed: something else has taken its place"
_NO_SITEMAP = "out-of-scope: it was named as a sitemap, and is none"
_TOO_MANY_FEEDS = f"too-many-feeds: the pages of its host have announced {_FEEDS_A_HOST} already"


def may_list(entry: Entry) -> bool:
    """Whether a URL was named as a sitemap or a feed, or by the user."""
    return entry.depth == 0 or bool(
        entry.memo and entry.recall().keys() & {HINT_LEVEL, NAMED_FOR, LISTED, SUBMITTED}
    )


class SitemapsAndFeeds:
    def __init__(self, crawler: Crawler, follower: Follower) -> None:
        self._session = Session.of(crawler)
        self._follower = follower
        self._largest = crawler.settings.getint("DOWNLOAD_MAXSIZE") or LARGEST_SITEMAP
        self._feeds: Recent[str] = Recent(_FEEDS_REMEMBERED)
        self._session.journal.after_lapse.append(self._feeds.clear)
        crawler.signals.connect(self._robots_parsed, signals.robots_parsed)

    def _robots_parsed(self, robotparser: RobotParser, request: Request) -> None:
        visit = self._session.visit_for(request)
        if visit and visit.entry:
            body = getattr(robotparser, "body", b"")[:MAX_SIZE]  # a project's own parser keeps none
            for url in sitemap_formats.sitemaps_in(body, f"{origin_of(request.url)}/robots.txt"):
                lead = self._lead(url, visit.entry, level=1, site=without_credentials(request.url))
                self._session.journal.add_lead(lead._replace(via=None))

    async def find_feeds(self, visit: Visit, entry: Entry, page: Page) -> None:
        """Beyond a seed only the first is taken: the others are usually those of one post's comments."""
        journal = self._session.journal
        for url in page.feeds if entry.depth == 0 else page.feeds[:1]:
            if url in self._feeds:
                continue
            self._feeds.add(url)
            lead = self._lead(url, entry, level=1)
            if not lead.refusal:
                known = await journal.lore(name := f"{SITE_FEEDS} {entry.host}") or []
                if lead.key not in known and len(known) >= _FEEDS_A_HOST:
                    lead = lead._replace(refusal=_TOO_MANY_FEEDS)
                elif lead.key not in known:
                    journal.set_lore(name, [*known, lead.key])
            visit.leads.append(lead)

    def _lead(self, url: str, source: Entry, level: int, site: str | None = None) -> Lead:
        """`site` is a URL of the site whose robots.txt leads to it."""
        lead = self._follower.listed(url, source, linked=False, named_for=site)
        refusal = lead.refusal or (_TOO_MANY_INDEXES if level > _DEEPEST else None)
        memo = {HINT_LEVEL: level, NAMED_FOR: site} if site else {HINT_LEVEL: level}
        return lead._replace(refusal=refusal, priority=int(level == 1), sure=True, memo=memo)

    async def read(self, visit: Visit, entry: Entry, verdict: Verdict, response: Response) -> bool:
        """Deal with a response if it is a sitemap or a feed, and say whether it was."""
        memo = entry.recall() if entry.memo else {}
        if response.status == 304:
            reason = memo.get(LISTED)
        elif verdict.state is not State.STORED or entry.state is State.STORED:
            return False
        elif may_be_listing(response.body, expected=bool(response.meta.get(MAY_LIST))):
            level = memo.get(HINT_LEVEL, 1)
            try:
                reason = await self._session.journal.call(self._list, visit, entry, response, level)
            except UnreadableError as error:
                logger.warning("The sitemap or feed %s is not read. %s.", visit.url, error)
                visit.verdict = replace(verdict, state=State.SKIPPED, reason=str(error))
                visit.memo[LISTED] = None
                return True
        elif memo.keys() >= {HINT_LEVEL, LISTED}:
            visit.verdict = replace(verdict, state=State.SKIPPED, reason=_REPLACED)
            visit.memo.update(NO_VALIDATORS)
            return True
        else:
            reason = None
        if not reason and self._is_outside(entry):
            visit.verdict = replace(verdict, state=State.SKIPPED, reason=_NO_SITEMAP)
            return True
        if reason or LISTED in memo:
            visit.memo[LISTED] = reason
        if reason:
            visit.verdict = Verdict(State.SKIPPED, reason)  # its news sets the next reading, not the planner
            visit.claims = visit.claims or Claims(code_of(reason), {}, *self._bounds(entry))
        return bool(reason)

    def _is_outside(self, entry: Entry) -> bool:
        """Whether a URL was fetched only because it was named as a sitemap."""
        if not (entry.depth and named_for(entry)) or SUBMITTED in entry.recall():
            return False
        return entry.url not in self._follower.rules.territory

    def _list(self, visit: Visit, entry: Entry, response: Response, level: int) -> str | None:
        """It can take a second, so it runs off the event loop."""
        largest = min(response.meta.get("download_maxsize") or self._largest, LARGEST_SITEMAP)
        listing = sitemap_formats.read_listing(response.body, visit.url, largest)
        if listing is None:
            return None
        site = named_for(entry)  # an index vouches for the sitemaps on its own host
        leads = [
            self._lead(url, entry, level + 1, site if host_of(url) == entry.host else None)
            if listing.kind is Kind.INDEX
            else self._follower.listed(url, entry)
            for url in listing.dates
        ]
        visit.leads += leads
        visit.news = [lead.key for lead in leads if not lead.refusal]
        if listing.kind is not Kind.SITEMAP:  # a list of all pages favours none
            visit.links = visit.news
        dates = zip(leads, listing.dates.values(), strict=True)
        stated = {lead.key: when for lead, when in dates if when and not lead.refusal}
        visit.claims = Claims(listing.kind, stated, *self._bounds(entry))
        return _reason(listing)

    def _bounds(self, entry: Entry) -> tuple[float, float]:
        return self._session.options.revisit_bounds(entry.host)


def _reason(listing: Listing) -> str:
    notes = [
        f"URLs listed: {len(listing.dates):,}",
        f"not http or https: {listing.unusable:,}" if listing.unusable else "",
        "the rest is beyond the limits" if listing.cut else "",
    ]
    return f"{listing.kind}: {'; '.join(filter(None, notes))}"
