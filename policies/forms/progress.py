"""One form's state: its planner, and the queries whose pages are still to come."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy_forager.model.reasons import Code, Reason, read_reason
from scrapy_forager.pages.forms.model import Form, Input, Query, as_query
from scrapy_forager.pages.forms.records import MARKS, Record
from scrapy_forager.policies.forms.answers import Answer
from scrapy_forager.policies.forms.planner import Planner
from scrapy_forager.store.format import FORM_KEYS, FOUND_FORM_KEYS, INPUT_KEYS, OPEN_QUERY_KEYS

RUNNING, FINISHED = "running", "finished"
OVER_BUDGET = Reason(Code.OVER_BUDGET, "FORAGER_FORMS_BUDGET is used up")

_FEATURED = 3


class FoundForm(NamedTuple):
    """A form as it was first met."""

    form: Form
    page: str
    frame: list[int]  # the marks of what that page shows
    words: list[str]  # the first for its text boxes

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "FoundForm":
        inputs = [INPUT_KEYS.load(Input, one) for one in saved["form"]["inputs"]]
        exclusion = saved["form"]["exclusion"] and read_reason(saved["form"]["exclusion"])
        form = FORM_KEYS.load(Form, saved["form"] | {"inputs": inputs, "exclusion": exclusion})
        return FOUND_FORM_KEYS.load(cls, saved | {"form": form})

    def saved(self) -> dict[str, Any]:
        form = FORM_KEYS.save(self.form) | {"inputs": list(map(INPUT_KEYS.save, self.form.inputs))}
        return FOUND_FORM_KEYS.save(self) | {"form": form}


@dataclass
class OpenQuery:
    """A query whose pages are being read."""

    query: Query
    awaited: list[int] = field(default_factory=list)  # the keys of its pages
    read: list[int] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    new: int = 0
    failed: bool = False
    same_as: Query | None = None  # the query to whose page it was redirected
    place: int = 0  # of the links to the records on its first page

    def add(self, records: Sequence[Record], new: int) -> bool:
        """Whether to turn the page. Past its end, many a listing repeats itself or features a few others."""
        before, self.new = len(self.marks), self.new + new
        if not before:
            self.place = records[0].place if records else 0
        elif self.place and len(records) <= _FEATURED:
            records = [record for record in records if record.place in (0, self.place)]
        self.marks = list({*self.marks, *(record.mark for record in records)})
        return (len(self.marks) > before and (len(records) > 1 or new > 0)) or len(self.read) == 1

    @property
    def answer(self) -> Answer:
        return Answer(None) if self.failed else Answer(len(self.marks), sum(self.marks) % MARKS, self.new)


class Progress:
    def __init__(self, found: FoundForm, seed_words: Sequence[str], saved: Any = None) -> None:
        saved = saved or {}
        self.form = found.form
        self.planner = Planner(found.form.inputs, seed_words or found.words, saved.get("planner"))
        self.open_queries = [
            OPEN_QUERY_KEYS.load(OpenQuery, sent | {"query": as_query(sent["query"])})
            for sent in saved.get("open_queries", ())
        ]
        self.status: str = saved.get("status", RUNNING)
        self.queries: int = saved.get("queries", 0)
        self.pages: int = saved.get("pages", 0)  # that were asked for: each query's first, and further ones
        self.records: int = saved.get("records", 0)

    def saved(self) -> dict[str, Any]:
        counts = {
            "status": self.status,
            "queries": self.queries,
            "pages": self.pages,
            "records": self.records,
        }
        sent = list(map(OPEN_QUERY_KEYS.save, self.open_queries))
        return counts | {"open_queries": sent, "planner": self.planner.saved()}

    def awaiting(self, key: int) -> OpenQuery | None:
        return next((sent for sent in self.open_queries if key in sent.awaited), None)

    def begin(self, query: Query) -> OpenQuery:
        self.open_queries.append(OpenQuery(query))
        self.queries += 1
        return self.open_queries[-1]

    def next_round(self, budget: int) -> list[Query]:
        """Nothing while any page of the last round is awaited."""
        if any(sent.awaited for sent in self.open_queries):
            return []
        for sent in sorted(self.open_queries, key=lambda sent: sent.same_as is not None):
            same = sent.same_as is not None and self.planner.answers.get(as_query(sent.same_as))
            self.planner.answered(sent.query, same._replace(new=0) if same else sent.answer)
        self.open_queries = []
        queries = self.planner.next_round(budget - self.pages) if self.pages < budget else []
        self.status = RUNNING if queries else FINISHED if self.pages < budget else OVER_BUDGET
        return queries
