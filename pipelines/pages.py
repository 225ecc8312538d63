"""Stores the `forager` spider's pages."""

from dataclasses import replace
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from scrapy_forager.model.records import Document, State
from scrapy_forager.model.visits import Verdict
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.scheduler_ext.tracker import current_output
from scrapy_forager.store.format import COMPARED


class PagePipeline:
    """A page is stored as the spider made it, and only if no later pipeline drops it."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls()
        crawler.signals.connect(pipeline._dropped, signals.item_dropped)
        crawler.signals.connect(pipeline._failed, signals.item_error)
        return pipeline

    def process_item(self, item: Any) -> Any:
        output = current_output.get()
        if output and output.value is output.visit.page:
            key, fields = output.visit.source, output.visit.stored_fields
            document = output.document = output.document or Document(key, key, (), fields)
            if document.fields["text"] != fields["text"]:
                fields[COMPARED] = document.fields["text"]
            document.key, document.fields = key, fields
        return item

    def _dropped(self, exception: Exception) -> None:
        self._not_stored(Verdict(State.SKIPPED, f"pipeline: {str(exception)[:200]}"))

    def _failed(self, failure: Failure) -> None:
        self._not_stored(Verdict(State.FAILED, f"pipeline-error: {type(failure.value).__name__}"))

    def _not_stored(self, verdict: Verdict) -> None:
        output = current_output.get()
        if output and output.value is (visit := output.visit).page and visit.verdict:
            visit.metadata.update(NO_VALIDATORS)  # or a 304 would hide the version that was not stored
            visit.verdict = replace(
                visit.duplicates.pop() if visit.duplicates else verdict, due=visit.verdict.due
            )
