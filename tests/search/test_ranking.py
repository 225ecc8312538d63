from collections import Counter
from contextlib import closing

import pytest

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options, SearchWeights
from scrapy_forager.search.catalogue import Catalogue, PageRow
from scrapy_forager.search.matching import PART_WEIGHTS
from scrapy_forager.search.tiers import tiers
from support.searching import names
from support.sites import prose


def test_each_signal_can_decide(collection):
    usual = {"published": "2020-01-01"}
    collection.put("relevance", "A comet comet.", **usual)
    collection.put("freshness", "A comet.", published="2025-05-01")
    collection.put("importance", "A comet.", rank=3, **usual)
    collection.put("richness", "A comet.", metadata={"quality": 0.9}, **usual)
    collection.put("popularity", "A comet.", metadata={"hits": 4}, **usual)
    collection.put("http://big.test/authority", "A comet.", **usual)
    collection.put("http://big.test/", "Home", rank=100)
    collection.update()
    for signal in SearchWeights._fields:
        [best] = collection.search(
            "comet", 1, weights=dict.fromkeys(SearchWeights._fields, 0) | {signal: 2}
        ).hits
        assert best.url.endswith(signal)
        assert {name for name, part in best.explanation.items() if part} == {signal}


def test_a_title_or_a_heading_beats_mentions(collection):
    collection.put("mentions", f"Comets pass. {prose('a')} A comet or two. The comet went.")
    collection.put("title", prose("b"), title="Comet")
    headings = ["Comet", *prose("c").split()]
    collection.put("heading", "\n".join(headings), headings=headings)
    collection.update()
    assert names(collection.search("comet"))[2] == "mentions"


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"freshnes": 1}, "Did you mean freshness"), ('{"richness": -1}', "richness must be")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ForagerError, match=f"FORAGER_SEARCH_WEIGHTS .*{message}"):
        Options.from_settings({"FORAGER_SEARCH_WEIGHTS": weights})


def test_a_crowd_of_matches_hides_no_exact_match_important_page_or_other_site(collection):
    for number in range(1100):
        collection.put(str(number), f"The moon, number {number}, is blue.", rank=1 - number / 2000)
    collection.put("title", "Something else.", title="Moon", rank=0.1)
    collection.put("phrase", "Once in a blue moon.", rank=0.1)
    collection.put("form", "Many moons.", rank=0.1)
    collection.put("http://small.test/", f"The moon is blue. {prose('long', 20)}", rank=0.1)
    collection.update()
    with closing(Catalogue(collection.folder)) as catalogue:
        assert Counter(row.tier for row in catalogue.rows().values()) == {1: 111, 2: 331, 3: 662}
    with collection.open(weights={"importance": 0}) as index:
        for query, exact in (("moon", "title"), ("blue moon", "phrase"), ("moons", "form")):
            results = index.search(query)
            assert (names(results)[0], results.hits[0].tier) == (exact, 3)
            assert "http://small.test/" in names(results)
        assert names(index.search("moon 1099"))[0] == "1099"


def test_pages_of_results_neither_repeat_nor_skip(collection):
    for number in range(260):
        text = "A moon. " * (number % 3 + 1) + "Blue." * (number % 2)
        collection.put(f"http://s{number % 7 % 4}.test/{number}", text, rank=number % 11 + 1)
    collection.update()
    with collection.open() as index:
        whole = index.search("blue moon", 10**9)
        assert (len(set(names(whole))), whole.total, whole.more) == (260, 260, False)
        scores = [hit.score for hit in whole.hits]
        assert scores == sorted(scores, reverse=True)
        for limit in (10, 37):
            pages = [index.search("blue moon", limit, offset) for offset in range(0, 300, limit)]
            assert [name for page in pages for name in names(page)] == names(whole)


def test_a_listing_is_below_what_it_lists(collection):
    listing = {"page_type": "listing"}
    collection.put(
        "list", "Comets\nA comet returns", title="Comets", links={"story": "A comet returns"}, more=listing
    )
    collection.put("story", f"A comet returns. {prose('a')}", title="A comet returns")
    collection.update()
    assert names(collection.search("comets")) == ["story", "list"]
    with collection.open() as index:
        for page in index.training_pools(["comet returns"], {})["comet returns"]:
            weighted = sum(weight * page.parts[name] for name, weight in PART_WEIGHTS.items())
            assert weighted == pytest.approx(page.relevance, abs=1e-4)


def test_a_page_near_a_border_keeps_its_tier():
    pages = {place: PageRow(0, "a.test", 100 - place, 1, 0) for place in range(100)}
    pages |= {place: pages[place]._replace(tier=1) for place in (11, 20)}
    placed = tiers(pages)
    assert [placed[place] for place in (9, 10, 11, 20, 39, 40)] == [1, 2, 1, 2, 2, 3]
