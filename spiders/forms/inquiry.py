"""One form's state: its planner, and the queries whose pages are still to come."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy_forager.pages.forms.model import Form, Query
from scrapy_forager.pages.forms.results import MARKS, Record
from scrapy_forager.spiders.forms.answers import Answer
from scrapy_forager.spiders.forms.planner import Planner, as_query

# Kinds of lore. `forms HOST` lists a host's forms; `form NAME` never changes; `inquiry NAME` is the state.
FORMS, FORM, INQUIRY = "forms", "form", "inquiry"
RUNNING, FINISHED = "running", "finished"
OVER_BUDGET = "over-budget: FORAGER_FORMS_BUDGET is used up"

_FEATURED = 3


class Sheet(NamedTuple):
    """A form as it was first met."""

    form: Form
    page: str
    frame: list[int]
    words: list[str]

    @classmethod
    def restore(cls, saved: list[Any]) -> "Sheet":
        return cls(Form.restore(saved[0]), *saved[1:])


@dataclass
class Reading:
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


class Inquiry:
    def __init__(self, sheet: Sheet, seed_words: Sequence[str], saved: Any = None) -> None:
        saved = saved or {}
        self.form = sheet.form
        self.planner = Planner(sheet.form.inputs, seed_words or sheet.words, saved.get("planner"))
        self.readings = [Reading(as_query(query), *rest) for query, *rest in saved.get("readings", ())]
        self.status: str = saved.get("status", RUNNING)
        self.queries: int = saved.get("queries", 0)
        self.pages: int = saved.get("pages", 0)  # that were asked for: each query's first, and further ones
        self.records: int = saved.get("records", 0)

    def saved(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("status", "queries", "pages", "records")}
        readings = [list(vars(reading).values()) for reading in self.readings]
        return counts | {"readings": readings, "planner": self.planner.saved()}

    def awaiting(self, key: int) -> Reading | None:
        return next((reading for reading in self.readings if key in reading.awaited), None)

    def begin(self, query: Query) -> Reading:
        self.readings.append(Reading(query))
        self.queries += 1
        return self.readings[-1]

    def next_round(self, budget: int) -> list[Query]:
        """Nothing while any page of the last round is awaited."""
        if any(reading.awaited for reading in self.readings):
            return []
        for reading in sorted(self.readings, key=lambda reading: reading.same_as is not None):
            same = reading.same_as is not None and self.planner.answers.get(as_query(reading.same_as))
            self.planner.answered(reading.query, same._replace(new=0) if same else reading.answer)
        self.readings = []
        queries = self.planner.next_round(budget - self.pages) if self.pages < budget else []
        self.status = RUNNING if queries else FINISHED if self.pages < budget else OVER_BUDGET
        return queries
