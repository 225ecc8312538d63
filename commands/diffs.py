"""A diff as people read it, in the terminal or in the console: the words that differ stand out."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from scrapy_forager.commands.common import printable
from scrapy_forager.policies.changes.diffs import Matcher

# A number or a word of a script with spaces, or else one character.
_WORD = re.compile(r"[0-9]+(?:[.,][0-9]+)*|[^\W\d\u0e00-\U0010ffff]+|.")
_AROUND = 50  # characters that are shown on each side of an edit


class Line(NamedTuple):
    sign: str  # "-", "+", or empty for a line of the diff that is no edit
    parts: list[tuple[str, bool]]  # texts, and whether each stands out


def diff_lines(diff: str, longest: int | None = None) -> Iterator[Line]:
    """With `longest`, only about so many characters of each edit are compared and given."""
    old_title, new_title, *lines = diff.removesuffix("\n").split("\n")
    if old_title[4:] != new_title[4:]:
        yield from _edited([f"Title: {old_title[4:]}"], [f"Title: {new_title[4:]}"], longest)
    for is_edit, group in groupby(lines, lambda line: line[:1] in ("-", "+")):
        if is_edit:
            edited = list(group)
            old, new = ([line[1:] for line in edited if line[0] == sign] for sign in "-+")
            yield from _edited(old, new, longest)
        else:
            yield from (Line("", [(printable(_abridged(line)), False)]) for line in group)


def _edited(old: list[str], new: list[str], longest: int | None) -> Iterator[Line]:
    """Lines that were replaced. Long stretches between the words that differ are cut."""
    texts = ["\0".join(map(printable, lines)) for lines in (old, new)]  # no printable line has a NUL
    words = [_WORD.findall(text) for text in (_cut(texts[0], texts[1], longest) if longest else texts)]
    opcodes = Matcher(*words).get_opcodes()
    for side, sign in enumerate("-+"):
        lines = [Line(sign, [])]
        for tag, *bounds in opcodes:
            stretch = "".join(words[side][bounds[2 * side] : bounds[2 * side + 1]])
            for number, part in enumerate(stretch.split("\0")):
                lines += [Line(sign, [])] if number else []
                shown = (_abridged(part), False) if tag == "equal" else (part, bool(old and new))
                lines[-1].parts.extend([shown] if part else [])
        yield from (line for line in lines if line.parts)


def _cut(old: str, new: str, longest: int) -> list[str]:
    """What both begin and end with goes first, so that one number in a megabyte is still found."""
    if max(len(old), len(new)) <= longest:
        return [old, new]
    start = max(Prefix.similarity(old, new) - _AROUND, 0)
    tail = max(Postfix.similarity(old[start:], new[start:]) - _AROUND, 0)
    ends = [(text, min(len(text) - tail, start + longest)) for text in (old, new)]
    return ["… " * bool(start) + text[start:end] + " …" * (end < len(text)) for text, end in ends]


def _abridged(text: str) -> str:
    return text if len(text) < 3 * _AROUND else f"{text[:_AROUND]} … {text[-_AROUND:]}"
