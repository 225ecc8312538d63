"""Turns a page's links into outlinks, by a crawl's spec."""

from collections.abc import Callable
from functools import lru_cache
from threading import Lock

from cachetools import FIFOCache

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import PageLinks, Trust, UrlRecord
from scrapy_forager.model.visits import Outlink
from scrapy_forager.pages.acts import act_in_address
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.ordering.focus import Focus
from scrapy_forager.policies.ordering.topic import Topic
from scrapy_forager.policies.scope.rules import LinkRules, Scope
from scrapy_forager.policies.scope.spec import CrawlSpec

_NOFOLLOW = Reason(Code.NOFOLLOW)
_SIGNS_REMEMBERED = 10_000


class LinkFilter:
    def __init__(
        self,
        spec: CrawlSpec,
        page_key: Callable[[str], int],
        has_login: Callable[[str], bool] = lambda url: False,
    ) -> None:
        self._page_key, self._has_login = page_key, has_login
        # For URLs that had left the store before a link showed that they act.
        self._signs: FIFOCache[int, str] = FIFOCache(_SIGNS_REMEMBERED)
        self._lock = Lock()
        self.use_spec(spec)

    def use_spec(self, spec: CrawlSpec) -> None:
        self._spec = spec
        self.rules = spec.rules()
        self.rules.act_refusal = self.act_refusal
        self._focus = Focus(Topic(spec.topic), spec.topic_hops) if spec.topic else None
        self._classify = lru_cache(maxsize=16384)(self._classify_anew)

    @property
    def has_topic(self) -> bool:
        return self._focus is not None

    def page_key(self, url: str) -> int:
        return self._classify(url)[0]

    def refusal(self, url: str) -> Reason | None:
        return self._classify(url)[2]

    def act_refusal(self, url: str, sign: str | None = None) -> Reason | None:
        """`sign` is what a link to the URL has shown. A seed is the user's own wish."""
        if not self._has_login(url) or url in self._spec.seeds:
            return None
        sign = act.sign if (act := act_in_address(url)) else sign or self._signs.get(self._page_key(url))
        return Reason(Code.ACTS, sign) if sign else None

    def widen(self, url: str, scope: Scope) -> None:
        self.rules.scopes.add(url, scope)
        self._classify.cache_clear()

    def follow(
        self, record: UrlRecord, page: ParsedPage, *, nofollow: bool
    ) -> tuple[list[Outlink], list[int], bool]:
        """A page's outlinks, the keys that it passes rank to, and whether it is on the topic."""
        outlinks = []
        for url, followable in page.links.items():
            key, host, refusal = self._classify(url)
            sign = None
            if not refusal and (act := page.acts.get(url)) and key != record.key:
                refusal, sign = self.act_refusal(url, act.sign), act.sign if act.by_get else None
                if refusal and sign:
                    with self._lock:  # a page with many links is decided on another thread
                        self._signs[key] = sign
            if not refusal and (nofollow or not followable):
                refusal = _NOFOLLOW
            outlinks.append(Outlink(key, url, host, record.depth + 1, record.key, refusal, acts=sign))
        keys = list({link.key: None for link in outlinks if not link.refusal and link.key != record.key})
        if (focus := self._focus) is None:
            return outlinks, keys, True
        relevance = focus.relevance(page)
        return focus.weigh(outlinks, record, page, relevance), keys, focus.keeps(relevance)

    def keyed(self, page: ParsedPage) -> PageLinks:
        """A page's links as the store keeps them."""
        links, classify = page.page_links, self._classify
        urls, texts = [url for url, _ in links], [text for _, text in links]
        return PageLinks([classify(url)[0] for url in urls], urls, texts, list(links.values()))

    def listed(
        self, url: str, source: UrlRecord, *, linked: bool = True, named_for: str | None = None
    ) -> Outlink:
        """The outlink for a URL that a sitemap, a feed or robots.txt names."""
        refusal = self.rules.refusal(url, linked=linked, named_for=named_for)
        outlink = Outlink(self._page_key(url), url, host_of(url), source.depth + 1, source.key, refusal)
        return self._focus.weigh_listed(outlink, source) if self._focus else outlink

    def now_allows(self, last: CrawlSpec, record: UrlRecord) -> bool:
        """Whether to take up a URL that was skipped under the last spec."""
        code, spec = record.reason.code, self._spec
        if code is Code.OFF_TOPIC:
            lifted = spec.topic_hops is None or spec.topic != last.topic
        elif code is Code.UNREADABLE_PDF:
            lifted = spec.reads_pdfs and not last.reads_pdfs
        else:
            in_reach = self._focus is None or self._focus.reaches(record.detours)
            lifted = in_reach and code in (*LinkRules.CODES, Code.TOO_DEEP, Code.BEYOND_TOPIC_HOPS)
        return lifted and not self.rules.refusal(
            record.url, linked=record.depth > 0 and record.trust != Trust.SURE
        )

    def refocus(self, record: UrlRecord) -> None:
        """Weigh a waiting URL for a changed topic. The store keeps no anchors, so only the URL can tell."""
        record.promise = self._focus.promise_of_url(record.url) if self._focus else 0.0

    def _classify_anew(self, url: str) -> tuple[int, str, Reason | None]:
        return self._page_key(url), host_of(url), self.rules.refusal(url)
