"""Drops an item whose text is a near-duplicate of one that was kept."""

from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.similarity import Content
from scrapy_forager.pages.urls import key_of
from scrapy_forager.pipelines.claims import Claims
from scrapy_forager.pipelines.comparison import Comparison, Match
from scrapy_forager.scheduler_ext.ledger import Receipt
from scrapy_forager.scheduler_ext.outcomes import Verdict, Visit
from scrapy_forager.scheduler_ext.session import Session, current_output
from scrapy_forager.store.records import Document, State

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
        session.journal.after_commit.append(self._committed)
        crawler.signals.connect(self._kept, signals.item_scraped)
        crawler.signals.connect(self._lost, signals.item_dropped)
        crawler.signals.connect(self._lost, signals.item_error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def open_spider(self) -> None:
        await self._session.begin()

    async def process_item(self, item: Any) -> Any:
        output = current_output.get()
        if output is None or not ItemAdapter.is_item(item):
            return item
        visit, values, comparison = output.visit, ItemAdapter(item), self._comparison
        content = comparison.content(values)
        if len(content.text) > _LARGE_TEXT:
            bands = await self._session.journal.call(comparison.bands, values, content)
        else:
            bands = comparison.bands(values, content)
        if not bands:
            return item
        key = key_of(repr((visit.source, output.number)).encode())
        fields = {"url": visit.url, "title": content.title, "text": content.text}
        output.document = Document(key, visit.source, bands, fields)
        if match := await self._match(output.document, content, visit):
            self._claims.decide(output.document, kept=False)
            output.document = None
            self._found(visit, match)
        return item

    async def _match(self, document: Document, content: Content, visit: Visit) -> Match | None:
        journal, comparison = self._session.journal, self._comparison
        # A claim is entered before the store is asked, and left after it is committed: none is missed.
        for rival in self._claims.enter(document, visit):
            match = await journal.call(comparison.match, document, content, rival.document)
            if match and await rival.holds():
                return match
        try:
            return await journal.call(comparison.stored_match, journal.store, document, content)
        except ForagerError as error:
            journal.fail(error)
            return None

    def _found(self, visit: Visit, match: Match) -> None:
        reason = f"near-duplicate: {match.similarity:.0%} the same as {match.document.fields['url']}"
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
