"""What the answers so far say about the queries that have not been sent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from scrapy_forager.pages.forms.model import Input, Query
from scrapy_forager.policies.forms.templates import Outcome

_NEARLY = 0.9  # an advertisement more or less does not hide that a list is cut off
_PRESENTS = re.compile(r"sort|order|desc\b|view|layout|display|排序", re.IGNORECASE)
_LAYS_OUT = re.compile(r"(?<![a-z])(?:view|layout|display|currency|cur$|显示|顯示)", re.IGNORECASE)
_LAYOUTS = {"list", "grid", "table", "cards", "compact", "brief", "summary", "full", "detailed", "details"}
_NOTICE_SIZE, _NOTICE_REPEATS = 3, 4


class Answer(NamedTuple):
    size: int | None  # the records on all its pages; None if it failed
    signature: int = 0
    new: int = 0  # the records that were not known


def inputs_of(query: Query) -> tuple[int, ...]:
    return tuple(number for number, _ in query)


def is_round(field: Input) -> bool:
    """Whether a menu could set the length of a page."""
    numbers = [
        int(value) for values in field.options for value in values if value.isdecimal() and len(value) < 5
    ]
    return len(numbers) >= len(field.options) - 1 > 0 and all(
        5 <= n <= 1000 and n * (n % 5) % 6 == 0 for n in numbers
    )


def may_present(field: Input) -> bool:
    return field.is_menu and (
        not field.is_filter or bool(_PRESENTS.search(f"{field.name} {field.labels[0]}"))
    )


def lays_out(field: Input) -> bool:
    """Whether its name or its options say so. Such a menu may show other details of the same records."""
    says_so = bool(_LAYS_OUT.search(field.name)) or _LAYOUTS.issuperset(map(str.casefold, field.labels))
    return says_so and not field.is_filter


class Evidence:
    """No page says reliably that its list is cut off. One is taken to be if none is much longer."""

    def __init__(self, inputs: Sequence[Input], answers: Mapping[Query, Answer]) -> None:
        self._filters = {number for number, field in enumerate(inputs) if field.is_filter}
        lengths = {number for number, field in enumerate(inputs) if is_round(field)}
        repeats = Counter(answer.signature for answer in answers.values())
        self._answers, self._bare = answers, answers[()].signature
        repeats[self._bare] += _NOTICE_REPEATS
        # A few lines that come again and again say "nothing found".
        self.sizes = {
            query: 0 if size <= _NOTICE_SIZE and repeats[signature] >= _NOTICE_REPEATS else size
            for query, (size, signature, _) in answers.items()
            if size is not None
        }
        self.has_found = any(map(self.finds, self.sizes))
        kinds = {query: tuple(part for part in query if part[0] in lengths) for query in self.sizes}
        longest: dict[Query, int] = defaultdict(int)
        for query, size in self.sizes.items():
            longest[kinds[query]] = max(longest[kinds[query]], size)
        # Where a template finds nothing, or less than a narrower one, the form is asking for more inputs.
        heeded = {inputs_of(query) for query in self.sizes if self.finds(query)}
        heeded -= {
            inputs_of(wider)
            for query, size in self.sizes.items()
            for wider in self._wider(query)
            if size > 2 * self.sizes.get(wider, size) + _NOTICE_SIZE
        }
        self.whole = {
            query
            for query, size in self.sizes.items()
            if inputs_of(query) in heeded
            and size < _NEARLY * min(longest[kinds[query]] or 1, longest[()] or 1e9)
        }

    def finds(self, query: Query) -> bool:
        """Whether it shows records, and others than the bare form does."""
        return bool(self.sizes.get(query)) and self._answers[query].signature != self._bare

    def outcomes(self, inputs: tuple[int, ...]) -> list[Outcome]:
        """Of a template's queries, in the order in which they were sent."""
        own = {query: answer for query, answer in self._answers.items() if inputs_of(query) == inputs}
        seen = {a.signature for query, a in self._answers.items() if set(inputs_of(query)) < set(inputs)}
        repeats, outcomes = Counter(answer.signature for answer in own.values()), []
        for query, (_, signature, new) in own.items():
            # Some sites fill the page with suggestions when they find nothing.
            is_stock = repeats[signature] >= _NOTICE_REPEATS and (len(repeats) > 1 or not self.has_found)
            filled = bool(self.sizes.get(query)) and not is_stock
            outcomes.append(Outcome(filled, filled and signature not in seen, new))
            seen.add(signature)
        return outcomes

    def is_covered(self, query: Query) -> bool:
        """Whether a wider query has shown all its records, and so all of this one's."""
        return not self.whole.isdisjoint(self._wider(query))

    def _wider(self, query: Query) -> Iterator[Query]:
        """The query with some of its filters left open."""
        needed = {part for part in query if part[0] not in self._filters}
        for size in range(1, len(query)):
            yield from filter(needed.issubset, combinations(query, size))

    def promise(self, query: Query) -> int:
        """0 if a query with one input less was empty, 1 if one was whole, else 2."""
        known = [wider for wider in combinations(query, len(query) - 1) if wider in self.sizes]
        return min((bool(self.sizes[wider]) * (1 + (wider not in self.whole)) for wider in known), default=0)
