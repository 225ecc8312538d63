import pytest

from scrapy_forager.model.edits import Edit
from scrapy_forager.pages.lines import Line
from scrapy_forager.policies.changes.blocks import blocks_of
from scrapy_forager.policies.changes.places import after_second_fetch, is_known_noise, place_of

PARAGRAPH, BOX = 1, 2


def place(*lines):
    """Of the one line that is given as (before, after, place). The others are paragraphs."""
    [(at, (before, after, where))] = [(n, line) for n, line in enumerate(lines, 1) if isinstance(line, tuple)]
    placed = [Line(line, PARAGRAPH) if isinstance(line, str) else Line(after, where) for line in lines]
    return place_of(before, blocks_of("Title", placed), at, [at])


TIP, OTHER_TIP = ("Drink water", "Sleep well"), ("Walk", "Read more")
PLACES = {
    "a box of its own, on two pages": (["A", (*TIP, BOX)], ["B", "C", (*OTHER_TIP, BOX)], True),
    "a paragraph with steady words": (
        ["A", ("Request 8f", "Request 1c", PARAGRAPH)],
        ["B", "C", ("Request 77", "Request a0-3", PARAGRAPH)],
        True,
    ),
    "one with a label": (
        ["A", ("Tip: walk", "Tip: read", PARAGRAPH)],
        ["B", ("Tip: sleep", "Tip: eat", PARAGRAPH)],
        True,
    ),
    "one under the same heading": (["A", "Tips", (*TIP, PARAGRAPH)], ["Tips", (*OTHER_TIP, PARAGRAPH)], True),
    "any other paragraph": (["A", (*TIP, PARAGRAPH)], ["B", (*TIP, PARAGRAPH)], False),
    "other steady words in the box": (
        [("Request 1", "Request 2", BOX)],
        [("Price 1", "Price 2", BOX)],
        False,
    ),
    "a notice in place of an id": ([("Request 1", "Request 2", BOX)], [("Request 2", "Closed", BOX)], False),
    "the same column of another row": (
        ["In stock", ("1", "2", PARAGRAPH), "In stock", "5"],
        ["In stock", "2", "In stock", ("5", "6", PARAGRAPH)],
        False,
    ),
}


@pytest.mark.parametrize(("one", "other", "expected"), PLACES.values(), ids=PLACES)
def test_two_edits_are_at_the_same_place(one, other, expected):
    assert (place(*one) == place(*other)) is expected


EDIT, LAST = Edit("b", "c", place=7), Edit("a", "b", place=7)
# For page 1: the place's tally, the page's returns so far, and what its last visit passed over.
KNOWN = {
    "an unknown place": ([], 0, [], False),
    "two other pages are too few": ([2, 3], 0, [], False),
    "three agree": ([2, 3, 4], 0, [], True),
    "the page's own second fetch": ([1], 1, [LAST], True),
    "it was steady on this page": ([2, 3, 4], 1, [], False),
    "it has stayed": ([2, 3, 4], 1, [EDIT], False),
    "a part of it has stayed": ([2, 3, 4], 1, [Edit("b", "x", place=7)], False),
    "it was withdrawn": ([], 1, [LAST], False),
    "it is time to check": ([2, 3, 4], 7, [LAST], False),
}


@pytest.mark.parametrize(("pages", "returns", "passed_over", "expected"), KNOWN.values(), ids=KNOWN)
def test_known_noise(pages, returns, passed_over, expected):
    assert is_known_noise(EDIT, pages, 1, returns, passed_over) is expected


def test_a_tally_counts_each_page_once_and_one_edit_withdraws_it():
    assert after_second_fetch([1, 2], 1, is_noise=True) == [2, 1]
    assert after_second_fetch([1, 2, 3], 4, is_noise=True) == [2, 3, 4]
    assert after_second_fetch([1, 2, 3], 4, is_noise=False) == []
