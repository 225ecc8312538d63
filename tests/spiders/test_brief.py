from itertools import permutations

from scrapy_forager.spiders.brief import Arguments, Brief, Standing
from scrapy_forager.spiders.seeds import Seed

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"


def test_edits_come_to_the_same_in_any_order():
    edits = [
        Standing(A, 0, "site", 3),
        Standing(A, 1),
        Standing(B, 0, "host"),
        Standing(B, 1),
        Standing(B, 2, "any"),
    ]
    for order in permutations(edits):
        brief = Brief()
        brief.take(order)
        assert (brief.seeds, brief.priorities) == ({B: "any"}, {})


def test_an_empty_cell_clears_and_a_missing_column_keeps():
    brief = Brief()
    brief.take([Standing(A, 0, "host", 3, "LOGIN")])
    assert brief.edit_for(Seed(A)) is None
    assert brief.edit_for(Seed(A, 0, "", "")) == Standing(A, 1, "site")


def test_arguments_come_after_what_waits_in_the_inbox():
    removals = [Standing(A, 1), Standing(B, 1)]
    last = Brief({A: "site", B: "site"})
    brief = last.amended(removals, Arguments.read(A, "host", None, None, None), [0, 0], None)
    assert not brief.take(removals)
    assert brief.seeds == {A: "host"}


def test_new_addresses_go_and_return_with_their_seed():
    brief = Brief({A: "site"}, {C: "site", B: "site"}, limits=[0, 0], moved_from={C: B, B: A})
    assert C in brief.rules().territory
    brief.take([Standing(A, 1)])
    assert not any(url in brief.rules().territory for url in (A, B, C))
    brief.take([Standing(A, 2, "site")])
    assert C in brief.rules().territory
