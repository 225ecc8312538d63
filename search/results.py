"""What the index answers. Titles and snippets are crawled text, and nothing in them is escaped."""

from collections.abc import Iterator
from typing import NamedTuple


class Snippet(NamedTuple):
    text: str
    marks: list[tuple[int, int]]  # the ranges of characters that match, in order and apart

    def parts(self) -> Iterator[tuple[str, bool]]:
        """The whole text in pieces, each with whether it is marked."""
        at = 0
        for start, end in self.marks:
            yield self.text[at:start], False
            yield self.text[start:end], True
            at = end
        yield self.text[at:], False


class Hit(NamedTuple):
    url: str
    title: str
    snippet: Snippet
    date: str  # the day by which it is filtered, in ISO 8601
    score: float
    tier: int
    explanation: dict[str, float]  # the parts whose sum is the score


class Results(NamedTuple):
    hits: list[Hit]
    relaxed: bool = False  # no page has all the words, and these have some
    more: bool = False  # there are hits after these
    total: int = 0  # the pages that match
    is_behind: bool = False  # the store has changed since the index was last updated


class Changes(NamedTuple):
    pages: int  # in the index now
    added: int
    changed: int
    removed: int
