"""The store holds the text last seen, so a page that differs by noise is stored without an item."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from scrapy_forager.model.edits import Evidence
from scrapy_forager.model.records import Document, UrlRecord
from scrapy_forager.model.visits import Decision, Fetch
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.policies.duplicates.comparison import Comparison
from scrapy_forager.policies.duplicates.similarity import Content
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.store.format import COMPARED, RESULT, REWRITTEN_AT


def rewrite(
    decision: Decision,
    record: UrlRecord,
    fetch: Fetch,
    page: ParsedPage,
    fields: Mapping[str, Any],
    comparison: Comparison | None,
) -> Decision:
    document = Document(record.key, record.key, (), {**fields, **fetch.reported})
    if comparison and not record.lookup(RESULT):  # as the duplicate filter would have done for its item
        content = comparison.content(fields)
        document.bands = comparison.bands(fields, Content(content.title, content.text, page.bands))
        if content.text != page.text:
            document.fields[COMPARED] = content.text
    metadata = {**decision.metadata, REWRITTEN_AT: fetch.at}
    if any(edit.evidence is Evidence.NOISY_PLACE for edit in page.edits):
        metadata |= NO_VALIDATORS  # a 304 would hide that it has stayed
    return replace(decision, rewritten=document, metadata=metadata)
