"""The one place where what has happened to a request is put together."""

from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from typing import Any

from scrapy_forager.model.items import PageItem
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Document, State, UrlRecord
from scrapy_forager.model.visits import Decision, Outlink, Verdict, Visit
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.store.format import COMPARED, RESULT

_UNDECIDED = Decision()


class Stage(IntEnum):
    """Who may judge a URL. A later stage's verdict outranks an earlier one's."""

    FETCH = 1
    PAGE = 2
    SPIDER = 3  # its callback has failed
    PIPELINE = 4  # one has dropped the page's item, or failed on it
    DUPLICATE = 5


class OpenVisit:
    """One request, from when it is handed out until all that came of it is dealt with."""

    def __init__(self, record: UrlRecord | None, *, by_url: bool = False) -> None:
        """`record` is None under another scheduler. `by_url` says that the page itself is what is kept."""
        self.record = record
        self.at, self.url, self.source = 0.0, "", 0
        self.postponed = False
        self.moved_from: int | None = None
        self.decision = _UNDECIDED
        self._by_url = by_url
        self._verdicts: dict[Stage, Verdict] = {}
        self._successor: Outlink | None = None
        self._page_item: object = None
        self._requests: list[int] = []
        self._outputs = self._kept_items = 0
        self._documents: list[Document] = []
        self._duplicates: list[Verdict] = []

    @property
    def is_result(self) -> bool:
        """A form's result pages are alike and often empty. No guess judges them, or learns from them."""
        return bool(self.record and self.record.lookup(RESULT))

    @property
    def verdict(self) -> Verdict | None:
        return self._verdicts[max(self._verdicts)] if self._verdicts else None

    def arrive(self, at: float, url: str, source: int) -> None:
        """It has left the downloader. `source` is the same for every visit to one page."""
        self.at, self.url, self.source = at, url, source

    def postpone(self) -> None:
        """Its host closed before it was sent, so it goes back to the frontier."""
        self.postponed = True

    def judge(self, stage: Stage, verdict: Verdict) -> None:
        if stage > Stage.PAGE and self.verdict:  # what became of its item does not change when to return
            verdict = replace(verdict, due=self.verdict.due)
        self._verdicts[stage] = verdict

    def fail_in_spider(self, error: BaseException | None) -> None:
        """The callback, or a spider middleware, has raised."""
        if self.verdict and self.verdict.state is State.STORED:
            self.judge(Stage.SPIDER, Verdict(State.FAILED, Reason(Code.SPIDER_ERROR, type(error).__name__)))

    def replace_by(self, successor: Outlink, verdict: Verdict | None) -> None:
        """A redirect, or with no verdict a retry, takes its place."""
        self._successor, self._verdicts = successor, {Stage.FETCH: verdict} if verdict else {}

    def settle(self, decision: Decision) -> PageItem | None:
        """Gives the item to yield, if there is one."""
        self.decision = decision
        if decision.verdict:
            self.judge(Stage.PAGE, decision.verdict)
        if decision.rewritten:
            self._documents.append(decision.rewritten)
        return decision.item

    def is_page(self, item: object) -> bool:
        """Whether an item stands for the page itself, which is stored if that passes the pipelines."""
        return item is self._page_item and Stage.DUPLICATE not in self._verdicts

    def note_output(self, value: object, *, is_item: bool) -> int:
        """Gives the place of an item or a request among those that its callback yields.

        A subclass or a spider middleware may give the decided item any shape, so the next item is the page.
        """
        if is_item and self._page_item is None and self.decision.fields:
            self._page_item = value
        self._outputs += 1
        return self._outputs - 1

    def note_request(self, key: int) -> None:
        self._requests.append(key)

    def note_duplicate(self, item: object, verdict: Verdict) -> None:
        if self.is_page(item):
            self.judge(Stage.DUPLICATE, verdict)
        else:
            self._duplicates.append(verdict)

    def displace(self, key: int, similarity: float) -> None:
        """The page is to be kept in the place of an equal one."""
        self.decision = replace(self.decision, displaces=(key, similarity))

    def keep(self, item: object, document: Document | None) -> None:
        """An item has passed every pipeline. `document` has what the duplicate filter compared of it."""
        self._kept_items += 1
        if self.is_page(item):  # it is stored as it was decided, whatever the pipelines have made of it
            fields = dict(self.decision.fields)
            document = document or Document(self.source, self.source, (), fields)
            if document.fields["text"] != fields["text"]:
                fields[COMPARED] = document.fields["text"]
            document.key, document.fields = self.source, fields
        if document:
            self._documents.append(document)

    def close(self) -> Visit:
        decision, duplicates = self.decision, self._duplicates
        if decision.fields and self._page_item is None and Stage.SPIDER not in self._verdicts:
            self._documents.append(Document(self.source, self.source, (), dict(decision.fields)))  # unyielded
        if self._documents:  # the callback failed only after it had given its text
            self._verdicts.pop(Stage.SPIDER, None)
        if duplicates and not (self._kept_items or self._by_url):
            self.judge(Stage.DUPLICATE, duplicates.pop())
        metadata: Mapping[str, Any] = decision.metadata
        if decision.fields and not self._documents:  # or a 304 would hide the version that was not stored
            metadata = {**metadata, **NO_VALIDATORS}
        links = [*(decision.links or ()), *self._requests] if self._requests else decision.links
        parts: dict[str, Any] = vars(decision) | {
            "verdict": self.verdict,
            "metadata": metadata,
            "links": links,
            "item": None,
            "moved_from": self.moved_from,
        }
        return Visit(self.record, self.at, self._successor, self._documents, duplicates, **parts)
