import re
from random import Random

import pytest

from scrapy_forager.model.edits import Edit
from scrapy_forager.pages.parsed import Version
from scrapy_forager.policies.changes.diffs import unified_diff

CASES = {
    "no difference": ("a", "T", "a", ""),
    "a title alone": ("a", "U", "a", "--- T\n+++ U\n"),
    "a line among others": (
        "a\nb\nc\nd",
        "T",
        "a\nb\nx\nd",
        "--- T\n+++ T\n@@ -2,3 +2,3 @@\n b\n-c\n+x\n d\n",
    ),
    "from nothing": ("", "T", "a", "--- T\n+++ T\n@@ -0,0 +1,1 @@\n+a\n"),
    "to nothing": ("a", "T", "", "--- T\n+++ T\n@@ -1,1 +0,0 @@\n-a\n"),
}


@pytest.mark.parametrize(("before", "title", "after", "diff"), CASES.values(), ids=CASES)
def test_a_diff(before, title, after, diff):
    assert unified_diff(Version("T", before), Version(title, after)) == diff


def test_an_edit_that_was_first_taken_for_noise_is_shown():
    stored = Version("T", "Shut")
    assert unified_diff(stored, stored, [Edit("Open", "Shut")]).endswith("-Open\n+Shut\n")


def diff_of(old, new):
    return unified_diff(Version("T", "\n".join(old)), Version("T", "\n".join(new))).splitlines()[2:]


def patched(old, diff):
    new, at = [], 0
    for line in diff:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            new, at = new + old[at:start], start
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        if line[0] != "-":
            new.append(line[1:])
    return new + old[at:]


@pytest.mark.parametrize(("longest", "rounds"), [(12, 500), (60_000, 3)])
def test_a_diff_leads_from_any_text_to_any_other(longest, rounds):
    random = Random(1)
    for _ in range(rounds):
        old, new = (random.choices("abc-+", k=random.randrange(longest)) for _ in range(2))
        assert patched(old, diff_of(old, new)) == new


def test_a_few_edits_in_a_huge_table_give_a_short_diff():
    old = [f"row {number % 50}" for number in range(100_000)]
    new = ["first", *old[1:50_000], *old[50_001:], "last"]
    diff = diff_of(old, new)
    assert patched(old, diff) == new
    assert sum(line[0] in "+-" for line in diff) == 4
