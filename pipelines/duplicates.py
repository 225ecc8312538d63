"""Drops an item whose text is a near-duplicate of one that was kept, or only counts it."""

import logging
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured

from scrapy_forager.crawling.items import bulky_fields, described
from scrapy_forager.model.items import BULKY_FIELDS
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Verdict
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pipelines.originals import Originals
from scrapy_forager.policies.duplicates.comparison import Match
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.tracker import current_output

logger = logging.getLogger(__name__)

_GONE = described(ParsedPage("")) | bulky_fields(ParsedPage(""), BULKY_FIELDS)
_ADVICE = (
    "Items that were near-duplicates of others: %d."
    " To drop such items, set FORAGER_DEDUPE_FIELDS to the fields that hold their text."
)


class DuplicatePipeline(Component):
    """The near-duplicate filter. Without FORAGER_DEDUPE_FIELDS it compares `text`, `content` and `body`."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._run, self._time_slicer, self._url_spider = context.run, context.time_slicer, context.url_spider
        options = context.options
        if options.dedupe_fields == ():
            raise NotConfigured
        self._originals = Originals(options, context.run.writer)
        self._had_items = False
        self._unseen_fields = {*(options.dedupe_fields or ()), *options.dedupe_key}
        context.tracker.document_listeners.append(self._originals.decide)

    async def open_spider(self) -> None:
        await self._run.begin()

    def close_spider(self) -> None:
        if self._had_items and self._unseen_fields:
            logger.warning(
                "No item had the field %s. Check FORAGER_DEDUPE_FIELDS and FORAGER_DEDUPE_KEY.",
                " or ".join(sorted(self._unseen_fields)),
            )

    async def process_item(self, item: Any) -> Any:
        output = current_output.get()
        # A form's result page is an item only if it shows a new record, however much else it repeats.
        if output is None or output.visit.is_result or (values := _fields_of(item)) is None:
            return item
        is_page, verdict = output.visit.is_page(output.value), output.visit.verdict
        if self._url_spider and not is_page:  # a subclass's further items share the fate of their page
            if output.visit.decision.fields and verdict and verdict.state is State.DUPLICATE:
                raise DropItem(verdict.reason, log_level="DEBUG")
            return item
        if self._url_spider:
            await self._time_slicer.enter()
        # A page is compared by its own fields, where its item has lost them.
        compared = {**output.visit.decision.fields, **values} if is_page else values
        self._had_items = True
        self._unseen_fields.difference_update(compared)
        found = await self._originals.claim(compared, output)
        if not isinstance(found, Match):
            output.document = found
            return item
        original = found.document.fields["url"] or "an earlier item"
        reason = Reason(Code.NEAR_DUPLICATE, f"{found.similarity:.0%} the same as {original}")
        was_stored = is_page and output.visit.decision.fields["change"] == "changed"
        verdict = Verdict(State.DUPLICATE, reason, found.document.source, found.similarity)
        output.visit.note_duplicate(output.value, verdict)
        self._run.count("dedupe/dropped")
        if was_stored:  # it has turned into a copy, and so leaves the collection
            values.update({name: value for name, value in _GONE.items() if name in values})
            with suppress(KeyError):  # an item class of the user's may lack them
                values.update(change="gone", reason=reason.code.value)
            return item
        raise DropItem(reason, log_level="DEBUG")


class DuplicateCounter(Component):
    """Stands in for the filter until a project names the fields to compare.

    It is an extension that sees an item after the feeds, so that it holds up and reorders none.
    """

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._guesses = context.guesses
        self._originals = Originals(context.options, context.run.writer)
        crawler.signals.connect(self._count, signals.item_scraped)

    async def _count(self, item: Any) -> None:
        output = current_output.get()
        if output is None or (values := _fields_of(item)) is None:
            return
        found = await self._originals.claim(values, output)
        if isinstance(found, Match):
            self._guesses.advise("near-duplicate", _ADVICE)
        elif found:
            self._originals.decide(found, kept=True)
            output.visit.keep(item, found)


def _fields_of(item: Any) -> MutableMapping[str, Any] | None:
    if isinstance(item, dict):
        return item
    return ItemAdapter(item) if ItemAdapter.is_item(item) else None
