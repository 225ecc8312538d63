from itertools import permutations

from scrapy_forager.policies.scope.seeds import Seed
from scrapy_forager.policies.scope.spec import CrawlSpec, SeedRecord
from scrapy_forager.spiders.arguments import read_arguments

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"


def test_edits_come_to_the_same_in_any_order():
    edits = [
        SeedRecord(A, 0, "site", 3),
        SeedRecord(A, 1),
        SeedRecord(B, 0, "host"),
        SeedRecord(B, 1),
        SeedRecord(B, 2, "any"),
    ]
    for order in permutations(edits):
        spec = CrawlSpec()
        spec.take(order)
        assert (spec.seeds, spec.priorities) == ({B: "any"}, {})


def test_an_empty_cell_clears_and_a_missing_column_keeps():
    spec = CrawlSpec()
    spec.take([SeedRecord(A, 0, "host", 3, "LOGIN")])
    assert spec.edit_for(Seed(A)) is None
    assert spec.edit_for(Seed(A, 0, "", "")) == SeedRecord(A, 1, "site")


def test_arguments_come_after_what_waits_in_the_inbox():
    removals = [SeedRecord(A, 1), SeedRecord(B, 1)]
    last = CrawlSpec({A: "site", B: "site"})
    spec = last.amended(removals, read_arguments(A, "host", None, None, None), [0, 0], None)
    assert not spec.take(removals)
    assert spec.seeds == {A: "host"}


def test_new_addresses_go_and_return_with_their_seed():
    spec = CrawlSpec({A: "site"}, {C: "site", B: "site"}, limits=[0, 0], moved_from={C: B, B: A})
    assert C in spec.rules().scopes
    spec.take([SeedRecord(A, 1)])
    assert not any(url in spec.rules().scopes for url in (A, B, C))
    spec.take([SeedRecord(A, 2, "site")])
    assert C in spec.rules().scopes
