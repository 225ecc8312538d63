"""Drops an item whose text is a near-duplicate of one that was kept."""

import logging
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.similarity import Content
from scrapy_forager.pages.urls import key_of, without_credentials
from scrapy_forager.pipelines.claims import Claim, Claims
from scrapy_forager.pipelines.comparison import Comparison, Match
from scrapy_forager.scheduler_ext.ledger import Receipt
from scrapy_forager.scheduler_ext.outcomes import Verdict, Visit
from scrapy_forager.scheduler_ext.session import Session
from scrapy_forager.scheduler_ext.visits import current_output
from scrapy_forager.store.records import Document, State

logger = logging.getLogger(__name__)

_USUAL_FIELDS = ("text", "content", "body")
_LARGE_TEXT = 200_000  # hashing more than this would hold up the event loop
_ADVICE = (
    "%d items were near-duplicates of others."
    " To drop such items, set FORAGER_DEDUPE_FIELDS to the fields that hold their text."
)


class DuplicatePipeline:
    """The near-duplicate filter. Without FORAGER_DEDUPE_FIELDS it compares `text`, `content` and `body`."""

    def __init__(self, crawler: Crawler) -> None:
        self._session = session = Session.of(crawler)
        options = session.options
        if options.dedupe_fields == ():
            raise NotConfigured
        session.open_store()
        fields = options.dedupe_fields or _USUAL_FIELDS
        self._comparison = Comparison(fields, options.dedupe_key, options.dedupe_threshold)
        self._claims = Claims()
        self._items = 0
        self._fields_seen: set[str] = set()
        session.journal.after_commit.append(self._committed)
        crawler.signals.connect(self._kept, signals.item_scraped)
        crawler.signals.connect(self._lost, signals.item_dropped)
        crawler.signals.connect(self._lost, signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def open_spider(self) -> None:
        await self._session.begin()

    def close_spider(self) -> None:
        options, seen = self._session.options, self._fields_seen
        named = {"FORAGER_DEDUPE_FIELDS": options.dedupe_fields, "FORAGER_DEDUPE_KEY": options.dedupe_key}
        for setting, fields in named.items():
            if self._items and (missing := [field for field in fields or () if field not in seen]):
                logger.warning("%s names %s, which no item had.", setting, ", ".join(missing))

    async def process_item(self, item: Any) -> Any:
        output = current_output.get()
        if output is None or not ItemAdapter.is_item(item):
            return item
        visit, values, comparison = output.visit, ItemAdapter(item), self._comparison
        self._items += 1
        self._fields_seen.update(filter(values.__contains__, (*comparison.fields, *comparison.key_fields)))
        content = comparison.content(values)
        if len(content.text) > _LARGE_TEXT:
            bands = await self._session.journal.call(comparison.bands, values, content)
        else:
            bands = comparison.bands(values, content)
        if not bands:
            return item
        key = key_of(repr((visit.source, output.number)).encode())
        url = visit.url or without_credentials(str(values.get("url") or ""))  # an item of `start` has no page
        fields = {"url": url, "title": content.title, "text": content.text}
        output.document = Document(key, visit.source, bands, fields)
        if match := await self._match(output.document, content, visit):
            self._claims.decide(output.document, kept=False)
            output.document = None
            self._found(visit, match)
        return item

    async def _match(self, document: Document, content: Content, visit: Visit) -> Match | None:
        journal, comparison = self._session.journal, self._comparison
        # A claim is entered before the store is asked, and left after it is committed: none is missed.
        self._claims.enter(document, visit)
        if match := await self._match_in_flight(document, content):
            return match
        try:
            return await journal.call(comparison.stored_match, journal.store, document, content)
        except ForagerError as error:
            journal.fail(error)
            return None

    async def _match_in_flight(self, document: Document, content: Content) -> Match | None:
        compared: set[Claim] = set()
        while rivals := [rival for rival in self._claims.rivals(document) if rival not in compared]:
            # Those that a later pipeline drops make room for others among the likeliest.
            compared.update(rivals)
            for rival in rivals:
                match = await self._session.journal.call(
                    self._comparison.match, document, content, rival.document
                )
                if match and await rival.holds():
                    return match
            if all(rival.kept is not False for rival in rivals):
                break
        return None

    def _found(self, visit: Visit, match: Match) -> None:
        original = match.document.fields["url"] or "an earlier item"
        reason = f"near-duplicate: {match.similarity:.0%} the same as {original}"
        visit.duplicates.append(Verdict(State.DUPLICATE, reason, match.document.source, match.similarity))
        self._session.count("dedupe/dropped")
        raise DropItem(reason, log_level="DEBUG")

    def _kept(self) -> None:
        if (output := current_output.get()) and output.document:
            self._claims.decide(output.document, kept=True)

    def _lost(self) -> None:
        if (output := current_output.get()) and output.document:
            self._claims.decide(output.document, kept=False)

    def _committed(self, visits: list[Visit], receipt: Receipt) -> None:
        for visit in visits:
            for document in visit.documents:
                self._claims.leave(document)


class DuplicateCounter(DuplicatePipeline):
    """Stands in for the filter until a project names the fields to compare."""

    def _found(self, visit: Visit, match: Match) -> None:
        self._session.advise("near-duplicate", _ADVICE)
