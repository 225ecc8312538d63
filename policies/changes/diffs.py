"""Unified diffs, in a time that no text can blow up. That of difflib's own matching is cubic at worst."""

import json
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from rapidfuzz.distance import Indel, Levenshtein

from scrapy_forager.model.edits import Edit
from scrapy_forager.pages.parsed import Version

_CONTEXT = 1  # a line is a whole paragraph
_MOST_PAIRS = 10_000**2  # the shortest diff takes a bit of memory for each pair of parts
_MOST_EDITS = 2_000  # beyond that size, time grows with their number


class Matcher(SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        numbers: dict[str, int] = {}
        self._old, self._new = ([numbers.setdefault(s, len(numbers)) for s in parts] for parts in (old, new))

    def get_opcodes(self) -> list[Any]:
        old, new = self._old, self._new
        if len(old) * len(new) <= _MOST_PAIRS:
            blocks = Indel.editops(old, new).as_matching_blocks()
        elif Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS) <= _MOST_EDITS:
            blocks = Levenshtein.editops(old, new, score_hint=_MOST_EDITS).as_matching_blocks()
        else:
            return [("replace", 0, len(old), 0, len(new))]
        self.matching_blocks = blocks
        return super().get_opcodes()


def unified_diff(before: Version, after: Version, overdue: Iterable[Edit] = ()) -> str:
    """Its two headers are the titles. `overdue` edits were taken for noise, so `before` has them."""
    old, new = (version.text.split("\n") if version.text else [] for version in (before, after))
    for edit in overdue:
        if edit.after in old:
            at = old.index(edit.after)
            old[at : at + 1] = filter(None, [edit.before])
    if (before.title, old) == (after.title, new):
        return ""
    lines = [f"--- {before.title}", f"+++ {after.title}"]
    for hunk in Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        lines.append(f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@")
        for tag, old_start, old_end, new_start, new_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[old_start:old_end]]
            if tag != "equal":
                lines += [f"+{line}" for line in new[new_start:new_end]]
    return "\n".join(lines) + "\n"


def field_diff(title: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Of a page that has changed only in fields that a subclass gives it."""
    old, new = (
        "\n".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items())
        for fields in (before, after)
    )
    return unified_diff(Version(title, old), Version(title, new))


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
