"""An edit within a block that has noise too, such as the price in "$12, request 8f3a"."""

import re
from unicodedata import category

from scrapy_forager.policies.changes.diffs import Matcher
from scrapy_forager.policies.junk.novelty import without_moments

_PART = re.compile(r"\w+(?:[-.,]\w+)*|\S")
_CLOCK = re.compile(r"\d:\d\d[\d:.]*")
_DIGIT = re.compile(r"\d")
_BORDER = " "  # on both sides of a figure, which so never runs together with the words beside it


def hides_edit(stored: str, first: str, second: str) -> bool:
    """Whether two fetches agree on some part against the stored text, clear of all that they differ in.

    It is the test by which a three-way merge tells an edit from a conflict.
    """
    texts = [text.lower() for text in (stored, first, second)]
    if _CLOCK.findall(first) != _CLOCK.findall(second):  # its date moves too, though more slowly
        texts = list(map(without_moments, texts))
    old, between, new = map(_parts, texts)
    moving = _differing(between, new)
    if not all(_DIGIT.search(part) for start, end in moving for part in new[start:end]):
        moving = [(moving[0][0], moving[-1][1])]  # two sentences share some words by chance
    touched = {at for start, end in moving for at in range(start, end + 1)}
    return any(touched.isdisjoint(range(start, end + 1)) for start, end in _differing(old, new))


def _parts(text: str) -> list[str]:
    parts = []
    for part in _PART.findall(text):
        if _DIGIT.search(part):
            parts += [_BORDER, part, _BORDER]
        elif not category(part[0]).startswith("P"):  # any two sentences share their punctuation
            parts.append(part)
    return parts


def _differing(other: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The spans of `new`."""
    return [(start, end) for tag, _, _, start, end in Matcher(other, new).get_opcodes() if tag != "equal"]
