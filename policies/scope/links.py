"""Turns a page's links into outlinks, by a crawl's spec."""

from collections.abc import Callable
from functools import lru_cache

from scrapy_forager.model.records import Trust, UrlRecord
from scrapy_forager.model.visits import NOFOLLOW, TOO_DEEP, Outlink, Visit, code_of
from scrapy_forager.pages.document import Page
from scrapy_forager.pages.pdf import UNREADABLE_PDF
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.ordering.focus import BEYOND_HOPS, OFF_TOPIC, Focus
from scrapy_forager.policies.ordering.topic import Topic
from scrapy_forager.policies.scope.rules import LinkRules, Scope
from scrapy_forager.policies.scope.spec import CrawlSpec


class LinkFilter:
    def __init__(self, spec: CrawlSpec, page_key: Callable[[str], int]) -> None:
        self._page_key = page_key
        self.use_spec(spec)

    def use_spec(self, spec: CrawlSpec) -> None:
        self._spec = spec
        self.rules = spec.rules()
        self._focus = Focus(Topic(spec.topic), spec.topic_hops) if spec.topic else None
        self._classify = lru_cache(maxsize=16384)(self._classify_anew)

    def widen(self, url: str, scope: Scope) -> None:
        self.rules.scopes.add(url, scope)
        self._classify.cache_clear()

    def follow(self, visit: Visit, record: UrlRecord, page: Page, *, nofollow: bool) -> bool:
        """Add the page's links to its visit. False if the page is only one to pass through."""
        outlinks, wanted = [], True
        for url, followable in page.links.items():
            key, host, refusal = self._classify(url)
            if not refusal and (nofollow or not followable):
                refusal = NOFOLLOW
            outlinks.append(Outlink(key, url, host, record.depth + 1, record.key, refusal))
        visit.links = list(
            {outlink.key: None for outlink in outlinks if not outlink.refusal and outlink.key != record.key}
        )
        if focus := self._focus:
            relevance = focus.relevance(page)
            outlinks, wanted = focus.weigh(outlinks, record, page, relevance), focus.keeps(relevance)
        visit.outlinks += outlinks
        return wanted

    def listed(
        self, url: str, source: UrlRecord, *, linked: bool = True, named_for: str | None = None
    ) -> Outlink:
        """The lead for a URL that a sitemap, a feed or robots.txt names."""
        refusal = self.rules.refusal(url, linked=linked, named_for=named_for)
        outlink = Outlink(self._page_key(url), url, host_of(url), source.depth + 1, source.key, refusal)
        return self._focus.weigh_listed(outlink, source) if self._focus else outlink

    def now_allows(self, last: CrawlSpec, record: UrlRecord) -> bool:
        """Whether to take up a URL that was skipped under the last spec."""
        code, spec = code_of(record.reason), self._spec
        if code == OFF_TOPIC:
            lifted = spec.topic_hops is None or spec.topic != last.topic
        elif code == UNREADABLE_PDF:
            lifted = spec.reads_pdfs and not last.reads_pdfs
        else:
            in_reach = self._focus is None or self._focus.reaches(record.detours)
            lifted = in_reach and code in (*LinkRules.CODES, TOO_DEEP, BEYOND_HOPS)
        return lifted and not self.rules.refusal(
            record.url, linked=record.depth > 0 and record.trust != Trust.SURE
        )

    def refocus(self, record: UrlRecord) -> None:
        """Weigh a waiting URL for a changed topic. The store keeps no anchors, so only the URL can tell."""
        record.promise = self._focus.promise_of_url(record.url) if self._focus else 0.0

    def _classify_anew(self, url: str) -> tuple[int, str, str | None]:
        return self._page_key(url), host_of(url), self.rules.refusal(url)
