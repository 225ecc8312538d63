import json
from collections import Counter

import pytest

from scrapy_forager.policies.rendering.sampling import Choice, SiteRenderings, owes_passed_pages

USUAL = {1, 2}


def visit(site, name, added=(), traits=USUAL):
    pattern = site.pattern(name)
    choice = site.choose(pattern, traits)
    if choice is not Choice.PASS:
        site.learn(pattern, traits, added)
    return choice


def rendered(choices):
    return sum(choice is not Choice.PASS for choice in choices)


ADDITIONS = {
    "nothing": (lambda number: [], [8]),
    "the same button on every page": (lambda number: [-1], [11]),
    "a text of each page's own": (lambda number: [-1, number], [300]),
    "a text on every fifth page": (lambda number: [number] * (number % 5 == 0), range(290, 301)),
}


@pytest.mark.parametrize(("adds", "expected"), ADDITIONS.values(), ids=ADDITIONS)
def test_renderings_among_300_pages_of_a_pattern(adds, expected):
    site = SiteRenderings()
    assert rendered(visit(site, "/a/*", adds(number)) for number in range(300)) in expected


@pytest.mark.parametrize("patterns", [1, 10, 400])
def test_a_site_that_needs_no_browser_is_sampled_at_two_pages_in_a_hundred_at_most(patterns):
    site = SiteRenderings()
    choices = [visit(site, f"/{number % patterns}/*") for number in range(2_100)]
    assert 1 <= rendered(choices[100:]) <= 40


def test_a_late_pattern_is_sampled_before_the_known_ones_again():
    site = SiteRenderings()
    for number in range(300):
        visit(site, f"/{number % 10}/*")
    assert visit(site, "/new/*") is Choice.SAMPLE


def test_a_late_page_with_another_script_is_sampled_at_once():
    site = SiteRenderings()
    for number in range(120):
        visit(site, f"/{number % 30}/*")
    assert visit(site, "/new/*") is Choice.PASS
    assert visit(site, "/1/*", [7], {*USUAL, 3}) is Choice.SAMPLE
    assert visit(site, "/1/*", [8], {*USUAL, 3}) is Choice.RENDER


def test_a_script_of_its_own_on_every_page_does_not_have_them_all_rendered():
    site = SiteRenderings()
    assert rendered(visit(site, "/a/*", traits={number}) for number in range(1_000)) < 25


def test_pages_wait_for_their_pattern_s_sample():
    site = SiteRenderings()
    first, other = site.pattern("/a/*"), site.pattern("/b/*")
    assert [site.choose(one, USUAL) for one in (first, first, other)] == [
        Choice.SAMPLE,
        Choice.WAIT,
        Choice.SAMPLE,
    ]


def test_a_pattern_that_starts_to_pay_owes_the_pages_that_it_has_passed_once():
    site = SiteRenderings()
    owed = Counter()
    for number in range(600):
        visit(site, "/a/*", [number] * (number >= 150))
        owed[number >= 150] += owes_passed_pages(site.pattern("/a/*"))
    assert owed == {False: 0, True: 1}


def test_what_was_learned_outlasts_the_run():
    site = SiteRenderings()
    for number in range(10):
        visit(site, "/paying/*", [number], {9})
        visit(site, "/idle/*")
    later = SiteRenderings(json.loads(json.dumps(site.saved())))
    assert [visit(later, "/paying/*", traits={9}), visit(later, "/idle/*")] == [Choice.RENDER, Choice.PASS]
