"""Decides which queries to send to a form, a round at a time.

Single menus come first. Informative templates are then extended, the cheapest first, and only beneath the
queries whose lists were cut off. Text boxes come last, unless the menus find nothing without them.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product, takewhile
from operator import attrgetter
from statistics import geometric_mean
from typing import Any
from zlib import crc32

from scrapy_forager.pages.forms.model import Input, Query, as_query
from scrapy_forager.policies.forms.answers import Answer, Evidence, inputs_of, is_round, lays_out, may_present
from scrapy_forager.policies.forms.templates import SAMPLE, Status, Template
from scrapy_forager.policies.forms.words import Vocabulary
from scrapy_forager.store.format import FORM_ANSWER_ROW, TEMPLATE_KEYS, VOCABULARY_KEYS

MOST_INPUTS = 3

_FEW_TEMPLATES = 4
_MOST_MENUS, _MOST_BOXES = 12, 4
_LARGEST_ROUND, _ROUND_OF_WORDS = 32, 8
_MOST_CANDIDATES, _MOST_EXAMINED = 10_000, 50_000

Inputs = tuple[int, ...]
Offer = tuple[Inputs, list[Query]]  # a template, and its queries


class Planner:
    def __init__(self, inputs: Sequence[Input], first_words: Sequence[str], saved: Any = None) -> None:
        saved = saved or {}
        self._inputs = inputs
        self._first_words = first_words
        self._menus = [number for number, field in enumerate(inputs) if field.is_menu][:_MOST_MENUS]
        self._boxes = [number for number, field in enumerate(inputs) if field.is_box][:_MOST_BOXES]
        self.answers = {as_query(q): FORM_ANSWER_ROW.from_row(Answer, a) for q, a in saved.get("answers", ())}
        self._todo = [as_query(query) for query in saved.get("todo", ())]  # of the last template
        # For each menu, a query whose list was whole, and the same with other values of that menu.
        self._trials = {menu: list(map(as_query, queries)) for menu, queries in saved.get("trials", ())}
        self.templates = [TEMPLATE_KEYS.load(Template, template) for template in saved.get("templates", ())]
        self.words = VOCABULARY_KEYS.load(Vocabulary, saved.get("words", {}))

    def saved(self) -> dict[str, Any]:
        return {
            "answers": [(query, FORM_ANSWER_ROW.to_row(answer)) for query, answer in self.answers.items()],
            "todo": self._todo,
            "trials": list(self._trials.items()),
            "templates": list(map(TEMPLATE_KEYS.save, self.templates)),
            "words": VOCABULARY_KEYS.save(self.words),
        }

    @property
    def idle(self) -> list[int]:
        """The menus that only change how records are shown."""
        alike = {
            t.inputs[0] for t in self.templates if len(t.inputs) == 1 and t.status == Status.UNINFORMATIVE
        }
        for menu, queries in self._trials.items():
            answers = (self.answers.get(query) for query in queries)
            same = attrgetter("size" if lays_out(self._inputs[menu]) else "signature")
            shown = {a and same(a) for a in answers if a is None or a.size is not None}
            alike = alike | {menu} if len(shown) == 1 else alike - {menu}
        return [menu for menu in self._menus if menu in alike]

    def answered(self, query: Query, answer: Answer) -> None:
        """Take in a query, once all its pages are read."""
        self.answers[query] = answer
        if len(query) == 1 and isinstance(word := query[0][1], str):
            self.words.credit(word, answer.new)

    def next_round(self, room: int) -> list[Query]:
        """Up to `room` queries, which must all be answered before the next call. None are left at the end."""
        if () not in self.answers:
            return [()]
        evidence = Evidence(self._inputs, self.answers)
        while True:
            if self.templates and self.templates[-1].status == Status.RUNNING:
                if queries := self._send_next(self.templates[-1], evidence, room):
                    return queries
            elif queries := self._try_menus(evidence, room):
                return queries
            elif not self._open_template(evidence):
                return []

    def _send_next(self, template: Template, evidence: Evidence, room: int) -> list[Query]:
        template.count(evidence.outcomes(tuple(template.inputs)))
        by_words = template.inputs[0] in self._boxes and len(template.inputs) == 1
        size = min(max(SAMPLE, template.queries // 4), _ROUND_OF_WORDS if by_words else _LARGEST_ROUND, room)
        if by_words:
            self._todo = self._next_words(template.inputs[0], evidence, size)
        others = (query for query in self.answers if list(inputs_of(query)) != template.inputs)
        is_last_resort = (by_words or len(template.inputs) > 1) and not any(map(evidence.finds, others))
        is_last_resort |= not any(self._inputs[number].is_filter for number in template.inputs)
        template.status = template.judge(
            has_more=bool(self._todo), by_words=by_words, is_last_resort=is_last_resort
        )
        if template.status != Status.RUNNING:
            self._todo = []
        queries, self._todo = self._todo[:size], self._todo[size:]
        return queries

    def _next_words(self, box: int, evidence: Evidence, number: int) -> list[Query]:
        tried = {str(query[0][1]) for query in self.answers if inputs_of(query) == (box,)}
        first = [word for word in self._first_words if word not in tried]
        # The first few are always sent, since each may open a part that the others do not lead to.
        words = [word for word in self._first_words[:_ROUND_OF_WORDS] if word in first][:number]
        words += self.words.draw(number - len(words), tried.union(words))
        if len(words) < number:
            # A record may have only words whose lists are cut off. Two of them together reach further down.
            cut = [
                w
                for w in tried
                if " " not in w and evidence.finds(q := ((box, w),)) and q not in evidence.whole
            ]
            cut.sort(key=lambda word: (-self.words.counts.get(word, 0), word))
            pairs = (f"{word} {other}" for at, other in enumerate(cut) for word in cut[:at])
            words += islice((pair for pair in pairs if _spellings(pair).isdisjoint(tried)), number)
        words += [word for word in first if word not in words]
        return [((box, word),) for word in words[:number]]

    def _try_menus(self, evidence: Evidence, room: int) -> list[Query]:
        """Sorting alters a list that is cut off. Only on a whole one does it show that it adds nothing."""
        whole = [query for query in evidence.whole if evidence.sizes[query] and len(query) < MOST_INPUTS]
        whole.sort(key=lambda query: (-evidence.sizes[query], _shuffle_key(query)))
        for menu in self._menus:
            base = next((query for query in whole if menu not in inputs_of(query)), None)
            if base and menu not in self._trials and not self._is_selective(menu, evidence):
                field = self._inputs[menu]
                last = len(field.options) - 1
                choices = {last} if is_round(field) else {1, last}
                self._trials[menu] = [base, *(_with(base, menu, choice) for choice in sorted(choices))]
        unsent = (query for trial in self._trials.values() for query in trial if query not in self.answers)
        return list(islice(unsent, room))

    def _is_selective(self, menu: int, evidence: Evidence) -> bool:
        """Whether its values alone give lists of several lengths, which no sorting does."""
        sizes = {size for query, size in evidence.sizes.items() if inputs_of(query) == (menu,)}
        return len(sizes) > 2 and not is_round(self._inputs[menu])

    def _open_template(self, evidence: Evidence) -> bool:
        opened = {tuple(template.inputs) for template in self.templates}
        idle = self.idle if evidence.has_found else []
        menus = [menu for menu in self._menus if menu not in idle]
        menus.sort(key=lambda menu: -len(self._inputs[menu].options))
        box = next(((box,) for box in self._boxes if (box,) not in opened), None)
        chosen: Offer | None = None
        if single := next(((menu,) for menu in menus if (menu,) not in opened), None):
            chosen = single, list(self._all_queries(single))
        elif evidence.has_found or not box:
            chosen = self._extension(sorted(menus + self._boxes), opened, evidence)
        if not (chosen := chosen or (box and (box, []))):
            return False
        self.templates.append(Template(list(chosen[0])))
        self._todo = sorted(chosen[1], key=lambda query: (-evidence.promise(query), _shuffle_key(query)))
        return True

    def _extension(self, usable: list[int], opened: set[Inputs], evidence: Evidence) -> Offer | None:
        """After a few templates in vain the widest gets a chance, and after a few more none does."""
        latest = takewhile(lambda template: not template.records, reversed(self.templates))
        in_vain = sum(len(template.inputs) > 1 for template in latest)
        # A form that shows the same list whatever is asked seldom waits for more inputs.
        if in_vain >= _FEW_TEMPLATES * (2 if evidence.has_found else 0.5 if evidence.sizes.get(()) else 1):
            return None
        offers = [
            (inputs, queries)
            for size in range(2, MOST_INPUTS + 1)
            for inputs in combinations(usable, size)
            if inputs not in opened and (queries := self._candidates(inputs, evidence))
        ]
        if not evidence.has_found:  # it needs several inputs at once, and seldom its small menus
            return max(offers, key=lambda offer: self._mean_size(offer[0]), default=None)
        sign = 1 if in_vain < _FEW_TEMPLATES else -1
        return min(offers, key=lambda o: (self._doubts(o[0], evidence), sign * len(o[1])), default=None)

    def _candidates(self, inputs: Inputs, evidence: Evidence) -> list[Query]:
        queries = (
            _with(base, menu, choice)
            for menu in inputs
            if menu in self._menus
            for base in self._bases(tuple(other for other in inputs if other != menu), menu, evidence)
            for choice in range(1, len(self._inputs[menu].options))
        )
        fresh = (
            query for query in dict.fromkeys(islice(queries, _MOST_EXAMINED)) if query not in self.answers
        )
        return list(islice((query for query in fresh if not evidence.is_covered(query)), _MOST_CANDIDATES))

    def _bases(self, inputs: Inputs, menu: int, evidence: Evidence) -> list[Query]:
        """The queries of a template that are worth extending by a menu."""
        template = next((t for t in self.templates if tuple(t.inputs) == inputs), None)
        if template is None:
            return []
        narrows = self._inputs[menu].is_filter
        if template.is_informative and (template.records or len(inputs) == 1):
            sent = [query for query in self.answers if inputs_of(query) == inputs]
            return [query for query in sent if not (narrows and query in evidence.whole)]
        # It may have found nothing only because the menu was left as it was.
        is_blind = not any(evidence.finds(query) for query in self.answers if inputs_of(query) == inputs)
        is_needed = not evidence.has_found or not any(
            self._inputs[number].is_filter for number in (*inputs, menu)
        )
        if is_blind and is_needed and set(inputs).isdisjoint(self._boxes):
            return sorted(islice(self._all_queries(inputs), _MOST_EXAMINED), key=_shuffle_key)
        return []

    def _all_queries(self, menus: Inputs) -> Iterator[Query]:
        return product(*([(menu, at) for at in range(1, len(self._inputs[menu].options))] for menu in menus))

    def _mean_size(self, inputs: Inputs) -> float:
        return geometric_mean(len(self._inputs[number].options) for number in inputs)

    def _doubts(self, inputs: Inputs, evidence: Evidence) -> int:
        """A menu that may only sort waits until other templates have found a whole list to try it on."""
        untried = [
            menu for menu in inputs if menu not in self._trials and not self._is_selective(menu, evidence)
        ]
        return sum(may_present(self._inputs[menu]) for menu in untried)


def _with(query: Query, menu: int, choice: int) -> Query:
    return tuple(sorted([*query, (menu, choice)]))


def _spellings(pair: str) -> set[str]:
    return {pair, " ".join(reversed(pair.split()))}


def _shuffle_key(query: Query) -> int:
    """An order that is as good as random, and the same in every process."""
    return crc32(ascii(query).encode()) * 2654435761 % 2**32
