"""A form as plain values, and the address that each way of filling it in leads to."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from scrapy_forager.model.reasons import Reason

Choice = int | str  # the number of one of a menu's options, or a word for a text box
Query = tuple[tuple[int, Choice], ...]  # the inputs that leave their defaults, by number and in order


def as_query(saved: Sequence[Sequence[Any]]) -> Query:
    return tuple((number, choice) for number, choice in saved)


class Input(NamedTuple):
    """A menu, a group of radio buttons or checkboxes, a text box, or a value that is sent as it is."""

    name: str
    options: list[list[str]]  # the values that each one sends. The first is the default
    labels: list[str]
    is_box: bool = False
    is_filter: bool = False  # its default leaves all records in, so any other value narrows the results

    @property
    def is_menu(self) -> bool:
        return len(self.options) > 1

    def values(self, choice: Choice) -> list[str]:
        return [choice] if isinstance(choice, str) else self.options[choice]


class Form(NamedTuple):
    action: str  # without a query
    inputs: list[Input]
    encoding: str = "utf-8"
    exclusion: Reason | None = None  # the reason never to send it

    @property
    def varied(self) -> list[Input]:
        return [field for field in self.inputs if field.is_menu or field.is_box]

    def url(self, query: Query = ()) -> str:
        chosen = dict(query)
        pairs = [
            (field.name, value)
            for number, field in enumerate(self.inputs)
            for value in field.values(chosen.get(number, 0))
        ]
        encoded = urlencode(pairs, safe="*", encoding=self.encoding, errors="xmlcharrefreplace")
        return f"{self.action}?{encoded}" if encoded else self.action

    def echoes(self, query: Query) -> list[str]:
        """What a result page may repeat of its query."""
        chosen, texts = dict(query), []
        for number, field in enumerate(self.inputs):
            if field.is_menu or field.is_box:
                choice = chosen.get(number, 0)
                texts += (
                    [choice] if isinstance(choice, str) else [*field.options[choice], field.labels[choice]]
                )
        return texts
