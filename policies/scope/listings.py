"""A site's sitemaps and feeds: which to fetch, and the outlinks that they give."""

from dataclasses import replace

from scrapy_forager.model.reasons import Code, Reason, read_reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.model.visits import Claims, Decision, Fetch, Intervals, Outlink, Verdict
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.sitemaps import Kind, Listing
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.policies.scope.links import LinkFilter
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import HINT_LEVEL, LISTED, NAMED_FOR, SITE_FEEDS, SUBMITTED

_DEEPEST = 4
_FEEDS_A_HOST = 20
_TOO_MANY_INDEXES = Reason(
    Code.TOO_MANY_INDEXES, f"more than {_DEEPEST - 1} sitemap indexes in a row lead to it"
)
_REPLACED = Reason(Code.BAD_SITEMAP_OR_FEED, "something else has taken its place")
_NO_SITEMAP = Reason(Code.OUT_OF_SCOPE, "it was named as a sitemap, and is none")
_TOO_MANY_FEEDS = Reason(Code.TOO_MANY_FEEDS, f"the pages of its host have announced {_FEEDS_A_HOST} already")


def may_list(record: UrlRecord) -> bool:
    """Whether a URL was named as a sitemap or a feed, or by the user."""
    return record.depth == 0 or any(map(record.lookup, (HINT_LEVEL, NAMED_FOR, LISTED, SUBMITTED)))


def listing_outlink(url: str, source: UrlRecord, links: LinkFilter, level: int, site: str | None) -> Outlink:
    """`site` is a URL of the site whose robots.txt leads to it."""
    outlink = links.listed(url, source, linked=False, named_for=site)
    refusal = outlink.refusal or (_TOO_MANY_INDEXES if level > _DEEPEST else None)
    metadata = {HINT_LEVEL: level, NAMED_FOR: site} if site else {HINT_LEVEL: level}
    return outlink._replace(refusal=refusal, priority=int(level == 1), sure=True, metadata=metadata)


def feeds_of(record: UrlRecord, page: ParsedPage, links: LinkFilter) -> list[Outlink]:
    """Beyond a seed only the first is taken: the others are usually those of one post's comments."""
    urls = page.feeds if record.depth == 0 else page.feeds[:1]
    return [listing_outlink(url, record, links, 1, None) for url in urls]


def admit_feeds(store: Store, transaction: Transaction, visited: Visited) -> None:
    site_state = transaction.batch.site_state
    announced = {outlink.key: (record.host, outlink) for record, visit in visited for outlink in visit.feeds}
    for host, outlink in announced.values():
        name = f"{SITE_FEEDS} {host}"
        known = site_state.get(name) or store.site_state([name]).get(name, [])
        if outlink.refusal or outlink.key in known:
            transaction.add(outlink)
        elif len(known) >= _FEEDS_A_HOST:
            transaction.add(outlink._replace(refusal=_TOO_MANY_FEEDS))
        else:
            site_state[name] = [*known, transaction.add(outlink).key]


def decide_listing(
    record: UrlRecord, fetch: Fetch, page: ParsedPage, links: LinkFilter, intervals: Intervals
) -> Decision | None:
    """None unless the answer is a sitemap or a feed, or had to be one."""
    fetched, listed = Decision(verdict=fetch.verdict), record.lookup(LISTED)
    if page.listing:
        return _read(record, page.listing, links, intervals)
    if fetch.status == 304:
        return _listed(read_reason(listed), {}, intervals) if listed else None
    if record.state is State.STORED:
        return None
    if listed and record.lookup(HINT_LEVEL):
        return Decision(verdict=fetch.verdict, metadata={LISTED: listed, **NO_VALIDATORS}).skipped(_REPLACED)
    was_only_named = record.depth and record.lookup(NAMED_FOR) and not record.lookup(SUBMITTED)
    return fetched.skipped(_NO_SITEMAP) if was_only_named and record.url not in links.rules.scopes else None


def _read(record: UrlRecord, listing: Listing, links: LinkFilter, intervals: Intervals) -> Decision:
    level = (record.lookup(HINT_LEVEL) or 1) + 1
    site = record.lookup(NAMED_FOR)  # an index vouches for the sitemaps on its own host
    outlinks = [
        listing_outlink(url, record, links, level, site if host_of(url) == record.host else None)
        if listing.kind is Kind.INDEX
        else links.listed(url, record)
        for url in listing.dates
    ]
    keys = [outlink.key for outlink in outlinks if not outlink.refusal]
    dates = zip(outlinks, listing.dates.values(), strict=True)
    stated = {outlink.key: when for outlink, when in dates if when and not outlink.refusal}
    notes = [
        f"URLs listed: {len(listing.dates):,}",
        f"not http or https: {listing.unusable:,}" if listing.unusable else "",
        "the rest is beyond the limits" if listing.cut else "",
    ]
    decision = _listed(Reason(Code(listing.kind), "; ".join(filter(None, notes))), stated, intervals)
    ranked = None if listing.kind is Kind.SITEMAP else keys  # a list of all pages favours none
    return replace(decision, outlinks=outlinks, news=keys, links=ranked)


def _listed(reason: Reason, dates: dict[int, float], intervals: Intervals) -> Decision:
    """It has no due time: its news sets the next reading."""
    claims = Claims(reason.code, dates, intervals)
    return Decision(verdict=Verdict(State.SKIPPED, reason), metadata={LISTED: reason}, claims=claims)
