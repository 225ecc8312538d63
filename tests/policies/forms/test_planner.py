"""The planner against tables in memory. Its state is saved and restored between any two rounds."""

import json
from math import prod
from random import Random

import pytest

from scrapy_forager.pages.forms.model import Input
from scrapy_forager.policies.forms.answers import Answer
from scrapy_forager.policies.forms.planner import MOST_INPUTS, Planner
from support import hidden

PRESENTATION = [
    Input("o", [["new"], ["old"], ["name"]], [""] * 3),
    Input("v", [["list"], ["grid"]], [""] * 2),
    Input("n", [["20"], ["50"], ["100"]], [""] * 3),
]


def explore(inputs, ask, words=(), restore=False):
    """Give the planner at the end, and the records that it has seen."""
    planner, seen = Planner(inputs, words), set()
    while queries := planner.next_round(5000):
        for query in queries:
            assert query not in planner.answers
            assert len(query) <= MOST_INPUTS
            shown = ask(dict(query))
            new = [record for record in shown if record not in seen]
            seen.update(new)
            planner.words.read(record for record in new if isinstance(record, str))
            planner.answered(query, Answer(len(shown), hash(frozenset(shown)), len(new)))
        if restore:
            planner = Planner(inputs, words, json.loads(json.dumps(planner.saved())))
    return planner, seen


def table(sizes, count, seed=0, closed=(), required=(), nothing=(), power=0.8, cells=None):
    """Value 0 is "any", unless a menu is closed. An empty result shows `nothing`, or else a random link."""
    random = Random(seed)
    values = [range(menu not in closed, size + 1) for menu, size in enumerate(sizes)]
    rows = [[hidden.skewed(random, some, power=power)[0] for some in values] for _ in range(cells or count)]
    rows = random.choices(rows, k=count) if cells else rows
    menus = [
        Input(
            f"m{menu}", [[f"v{n}"] for n in range(size + 1)], [""] * (size + 1), is_filter=menu not in closed
        )
        for menu, size in enumerate(sizes)
    ]

    def ask(query):
        found = range(count) if all(menu in query for menu in required) else []
        for menu in range(len(sizes)):
            if menu in query or menu in closed:
                found = [n for n in found if rows[n][menu] == query.get(menu, 0)]
        order = [None, lambda n: -n, lambda n: n * 7919 % 101][query.get(len(sizes), 0)]
        return sorted(found, key=order)[: (20, 50, 100)[query.get(len(sizes) + 2, 0)]] or (
            [random.random()] if nothing is None else list(nothing)
        )

    return menus + PRESENTATION, ask


TABLES = {
    "one menu is enough": ((40, 6), 200, {"power": 0}),
    "two large menus": ((20, 20, 3), 900, {}),
    "every single list is cut off": ((8, 6, 5, 4), 900, {"power": 0.3}),
    "many small menus": ((6, 5, 5, 4, 3, 3), 400, {}),
    "radio buttons without any": ((20, 12, 2), 600, {"closed": [2]}),
    "two menus are required": ((20, 20, 7), 300, {"required": [0, 1], "cells": 50, "power": 0.2}),
    "an empty result has a changing link": (
        (20, 20, 7),
        400,
        {"required": [0, 1], "cells": 30, "nothing": None},
    ),
    "an empty result has a notice": ((20, 20, 7), 300, {"required": [0, 1], "cells": 50, "nothing": [-1]}),
    "an empty result has suggestions": (
        (20, 20, 7),
        300,
        {"required": [0, 1], "cells": 50, "nothing": range(-6, 0)},
    ),
}


@pytest.mark.parametrize(("sizes", "count", "options"), TABLES.values(), ids=TABLES)
def test_menus(sizes, count, options):
    inputs, ask = table(sizes, count, **options)
    planner, seen = explore(inputs, ask)
    assert len(seen & set(range(count))) >= 0.95 * count
    assert len(planner.answers) < 0.05 * prod(len(field.options) for field in inputs)
    assert [inputs[menu].name for menu in planner.idle] == ["o", "v", "n"]
    assert sum(any(menu >= len(sizes) for menu, _ in query) for query in planner.answers) <= 12


def test_a_view_that_shows_other_details_is_only_presentation():
    inputs, ask = table((12, 10), 250, closed=[0, 1])
    inputs[3] = inputs[3]._replace(name="view")
    planner, seen = explore(inputs, lambda query: [(n, query.get(3)) for n in ask(query)])
    assert len({n for n, _ in seen}) >= 0.95 * 250
    assert sum(3 in dict(query) for query in planner.answers) <= 2


@pytest.mark.parametrize("seed", range(8))
def test_a_lucky_start_does_not_end_a_sparse_template(seed):
    inputs, ask = table((10, 10), 60, seed, required=[0, 1], cells=6, power=0)
    assert len(explore(inputs[:2], ask)[1]) == 60


def test_restoring_changes_nothing():
    inputs, ask = table((10, 8, 3), 300)
    assert list(explore(inputs, ask, restore=True)[0].answers) == list(explore(inputs, ask)[0].answers)


def test_a_form_that_ignores_its_inputs_is_given_up():
    planner, _ = explore(table((50, 30), 1)[0], lambda query: list(range(20)))
    assert len(planner.answers) < 400


@pytest.mark.parametrize("chinese", [False, True])
def test_words(chinese):
    site = hidden.library(200, chinese=chinese)

    def ask(query):
        return [record["title"] for record in site.matches({"q": query.get(0, "")})]

    words = hidden.seed_words(site)
    planner, seen = explore([Input("q", [[""]], [""], is_box=True, is_filter=True)], ask, words, restore=True)
    assert len(seen) >= 0.9 * len(site.records)
    assert [query[0][1] for query in list(planner.answers)[1:6]] == words
    assert len(planner.answers) < 2 * len(site.records)
