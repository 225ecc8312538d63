"""What a topic means for a crawl: how promising each link is, and how far from the topic to stray."""

from collections import Counter
from collections.abc import Sequence

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.visits import Outlink
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.policies.ordering.topic import RELEVANT, Topic

PASSED_THROUGH = Reason(Code.OFF_TOPIC, "it was fetched for its links, and is not about the topic")

_STRAYED = Reason(
    Code.BEYOND_TOPIC_HOPS, "more off-topic pages in a row lead to it than FORAGER_TOPIC_HOPS allows"
)
# The weights of a link's own words and of the page that holds it. Scores seldom come near 1.
_FROM_WORDS, _FROM_PAGE = 0.6, 0.7
_LINKS_REMEMBERED = 100_000
_FEW_PAGES = 20


class Navigation:
    """Learns which links stand on all of a host's pages, and so say nothing of the one that holds them."""

    def __init__(self) -> None:
        self._pages: Counter[str] = Counter()
        self._holders: Counter[int] = Counter()

    def likelihood(self, key: int, anchor: str, host: str, text: str) -> float:
        """From 0 to 1, for a link on a page of `host` whose main text is `text`."""
        holders, pages = self._holders.get(key, 0), self._pages[host]
        # Until there are pages to compare, a link is taken for navigation unless the main text shows it.
        # An anchor joins the words of all links to one address, so only its start is looked for.
        if pages < _FEW_PAGES and anchor and text.find(anchor[:24], 0, 20_000) >= 0:
            return min(holders / (pages + 3), 1)
        return min((holders + 1) / (pages + 1), 1)

    def learn(self, host: str, keys: set[int]) -> None:
        if len(self._holders) + len(self._pages) > _LINKS_REMEMBERED:
            self._holders.clear()
            self._pages.clear()
        self._pages[host] += 1
        self._holders.update(keys)


class Focus:
    """With `hops` None, the topic only orders the crawl."""

    def __init__(self, topic: Topic, hops: int | None) -> None:
        self._topic = topic
        self._hops = hops
        self._navigation = Navigation()

    def relevance(self, page: ParsedPage) -> float:
        return self._topic.relevance(page.title, page.text, page.language)

    def keeps(self, relevance: float) -> bool:
        return self._hops is None or relevance >= RELEVANT

    def reaches(self, detours: int) -> bool:
        return self._hops is None or detours <= self._hops

    def weigh(
        self, outlinks: Sequence[Outlink], record: UrlRecord, page: ParsedPage, relevance: float
    ) -> list[Outlink]:
        """Give a page's links their promise, and refuse them if they stray too far."""
        detours = 0 if relevance >= RELEVANT or record.depth == 0 else record.detours + 1
        refusal = None if self.reaches(detours) else _STRAYED
        weighed = [
            outlink._replace(detours=detours)
            if outlink.refusal
            else outlink._replace(
                detours=detours, refusal=refusal, promise=self._promise(outlink, record.host, page, relevance)
            )
            for outlink in outlinks
        ]
        self._navigation.learn(record.host, {outlink.key for outlink in outlinks if not outlink.refusal})
        return weighed

    def weigh_listed(self, outlink: Outlink, source: UrlRecord) -> Outlink:
        """A sitemap or a feed is like a page off the topic, whose links have no words."""
        detours = source.detours + 1 if source.depth else 0
        refusal = outlink.refusal or (None if self.reaches(detours) else _STRAYED)
        return outlink._replace(detours=detours, refusal=refusal, promise=self.promise_of_url(outlink.url))

    def promise_of_url(self, url: str) -> float:
        return _FROM_WORDS * self._topic.match("", url)

    def _promise(self, outlink: Outlink, host: str, page: ParsedPage, relevance: float) -> float:
        anchor = page.anchors.get(outlink.url, "")
        promise = _FROM_WORDS * self._topic.match(anchor, outlink.url, page.language, page.encoding)
        if relevance:
            own = 1 - self._navigation.likelihood(outlink.key, anchor, host, page.text)
            # Squared, because a page that only touches on the topic links mostly elsewhere.
            promise += _FROM_PAGE * relevance**2 * own
        return min(promise, 1.0)
