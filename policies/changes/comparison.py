"""Compares a page with its stored version, and after a second fetch with both that and the first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from scrapy_forager.model.edits import Edit, Evidence
from scrapy_forager.pages.lines import Line
from scrapy_forager.pages.parsed import ParsedPage, Version
from scrapy_forager.policies.changes.blocks import Blocks, blocks_of, run_on
from scrapy_forager.policies.changes.parts import hides_edit
from scrapy_forager.policies.changes.places import place_of

_LONGEST_NOISE = 200  # characters in a block
MOST_NOISE = 30  # blocks


class Difference(NamedTuple):
    changed: bool
    edits: Sequence[Edit] = ()  # none where the difference is more than noise could be


def compare(
    stored: Version,
    title: str,
    lines: Iterable[Line],
    passed_over: Sequence[Edit] = (),
    first: Version | None = None,
) -> Difference:
    """`passed_over` is of the last visit. With `first`, the title and the lines are a second fetch's."""
    before, now = _blocks(stored), blocks_of(title, lines)
    new, between = now.texts, _blocks(first).texts if first else None
    old = _with_stayers_undone(before.texts, between or new, passed_over)
    pairs = zip(before.counters_and_times, now.counters_and_times, strict=False)
    plain = [Edit(a, b, evidence=Evidence.COUNTER_OR_TIME) for a, b in pairs if a != b][:MOST_NOISE]
    if run_on(old) == run_on(new):
        back = (between and _edits(between, now)) or []  # what alternates may be at its stored text again
        return Difference(False, plain + [replace(edit, evidence=Evidence.SECOND_FETCH) for edit in back])
    if (edits := _edits(old, now, between)) is None:
        return Difference(True)
    return Difference(not all(edit.evidence for edit in edits), plain + edits)


def is_same_page(first: ParsedPage, second: ParsedPage) -> bool:
    """Whether a second fetch has brought the page again, and no notice in its stead."""
    if not second.reading or second.reading.fault != (first.reading and first.reading.fault):
        return False
    return second.title == first.title or not set(first.text.split("\n")).isdisjoint(second.text.split("\n"))


def _blocks(version: Version) -> Blocks:
    return blocks_of(version.title, (Line(text, 0) for text in version.text.split("\n") if text))


def _with_stayers_undone(old: list[str], new: list[str], passed_over: Sequence[Edit]) -> list[str]:
    """What was passed over and is still there, even in part, may have been an edit, and is judged anew."""
    old = old.copy()
    for edit in passed_over:
        if 0 < old.count(edit.after) <= new.count(edit.after):
            old[old.index(edit.after)] = edit.before
        elif edit.evidence is Evidence.NOISY_PLACE and edit.after in old and len(old) == len(new):
            at = old.index(edit.after)
            if len(new[at]) <= _LONGEST_NOISE and hides_edit(edit.before, edit.after, new[at]):
                old[at] = edit.before
    return list(filter(None, old))


def _edits(old: list[str], now: Blocks, other: list[str] | None = None) -> list[Edit] | None:
    """None unless they are few and short. Those that differ in the `other` version too are noise."""
    new = now.texts
    gone, come = _differing(old, new)
    texts = [*(old[at] for at in gone), *(new[at] for at in come)]
    if max(len(gone), len(come)) > MOST_NOISE or any(len(text) > _LONGEST_NOISE for text in texts):
        return None
    if _without(old, gone) != _without(new, come):  # blocks have moved
        return None
    pairs = list(zip_longest(gone, come))
    noisy = _noisy(pairs, old, new, other) if other else ()
    return [
        Edit(
            "" if a is None else old[a],
            "" if b is None else new[b],
            place_of(old[a], now, b, come) if len(old) == len(new) else None,
            Evidence.SECOND_FETCH if (a, b) in noisy else None,
        )
        for a, b in pairs
    ]


def _noisy(
    pairs: list[tuple[int, int]], old: list[str], new: list[str], other: list[str]
) -> list[tuple[int, int]]:
    if len(old) > max(len(other), len(new)) or len(new) > max(len(other), len(old)):
        return []  # a block that only the one has may hide among those that differ each time
    gone, come = {None, *_differing(old, other)[0]}, {None, *_differing(new, other)[0]}
    moving = [(a, b) for a, b in pairs if a in gone and b in come]
    if not len(old) == len(new) == len(other):
        return moving
    return [(a, b) for a, b in moving if not hides_edit(old[a], other[b], new[b])]


def _differing(old: list[str], new: list[str]) -> tuple[list[int], list[int]]:
    """Where each has blocks of its own. A true diff would take quadratic time over a long table."""
    if len(old) == len(new):
        both = [at for at, text in enumerate(old) if text != new[at]]
        return both, both
    shared = set(old).intersection(new)
    gone, come = ([at for at, text in enumerate(texts) if text not in shared] for texts in (old, new))
    return gone, come


def _without(texts: list[str], positions: list[int]) -> list[str]:
    return [text for at, text in enumerate(texts) if at not in positions]
