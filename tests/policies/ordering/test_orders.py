from contextlib import closing

import pytest

from scrapy_forager import ForagerError, Link, Order
from scrapy_forager.crawling.commit import Committer
from scrapy_forager.crawling.ranks import revisions
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Outlink, Verdict, Visit
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.store import open_for_crawl
from support.ordered import Faulty, Longest, Unsure

SITE = "http://a.test/"


@pytest.fixture
def store(tmp_path):
    with closing(open_for_crawl(str(tmp_path), "spider")) as opened:
        yield opened


def visit_all(store, order, pages):
    """Record a visit to each page, the first being the seed, and then a round of ranking."""
    committer, seed = Committer(store, order), next(iter(pages))
    committer.commit([Outlink(url_key(seed), seed, host_of(seed), seed=True)])
    for url, links in pages.items():
        (record,) = store.records([url_key(url)]).values()
        outlinks = [
            Outlink(url_key(to), to, host_of(to), depth=record.depth + 1, via=record.key) for to in links
        ]
        keys, verdict = [outlink.key for outlink in outlinks], Verdict(State.STORED, read_reason("fetched"))
        committer.commit(visits=[Visit(record, 0, verdict=verdict, outlinks=outlinks, links=keys)])
    for write in revisions(Graph(store.nodes, store.edges), committer, waiting_only=True):
        write()


# Each way to be important has one waiting page that is so.
PAGES = {
    "": ["x/early", "a", "b", "c", "d"],
    "a": ["x/cited", "a2", "top", "x/a-long-address"],
    "a2": ["a3"],
    "a3": ["a4"],
    "a4": ["x/endorsed"],
    "b": ["x/cited", "b2", "x/1"],
    "b2": ["x/cited", "b3", "x/2"],
    "b3": ["b4", "x/3"],
    "b4": ["b5", "x/4"],
    "b5": ["x/deep", "x/5"],
    "c": ["x/rich"],
    "d": ["x/rich"],
}
FIRST = {
    "bfs": ("bfs", "x/early"),
    "dfs": ("dfs", "x/deep"),
    "backlinks": ("backlinks", "x/cited"),
    "opic": ("opic", "x/rich"),
    "pagerank": ("pagerank", "x/endorsed"),
    "shallow": ("shallow", "top"),
    "big-site is breadth-first within a host": ("big-site", "x/early"),
    "shares without counts go as found": ("shares", "x/early"),
    "blend takes what is both well linked and near": ("blend", "x/rich"),
    "a name as people type it": (" PageRank ", "x/endorsed"),
    "weights, one leading": ({"backlinks": 10, "dfs": 1}, "x/cited"),
    "weights, the other leading": ({"backlinks": 1, "dfs": 10}, "x/deep"),
    "a negative weight": ({"bfs": -1}, "x/deep"),
    "weights from the command line": ('{"opic": 2, "dfs": 0}', "x/rich"),
    "blend and more": ({"blend": 1, "shallow": 10}, "top"),
    "a user's class": (Longest, "x/a-long-address"),
    "a user's instance": (Longest(), "x/a-long-address"),
    "a user's import path": ("support.ordered.Longest", "x/a-long-address"),
}


@pytest.mark.parametrize(("setting", "first"), FIRST.values(), ids=FIRST)
def test_what_goes_first(store, setting, first):
    pages = {SITE + path: [SITE + link for link in links] for path, links in PAGES.items()}
    visit_all(store, order_from(setting), pages)
    _, head = store.heads({"a.test": 1})["a.test"]
    assert head[0].url == SITE + first


FIRST_HOST = {"bfs": "early.test", "big-site": "big.test", "short-queue": "new.test", "blend": "new.test"}


@pytest.mark.parametrize(("setting", "first"), FIRST_HOST.items())
def test_which_host_goes_first(store, setting, first):
    sizes = {"early.test": 3, "big.test": 9, "new.test": 1}
    links = [f"http://{host}/{number}" for host, size in sizes.items() for number in range(size)]
    visit_all(store, order_from(setting), {SITE: links})
    assert [queue.name for queue in store.lease(1, 0, None)] == [first]


HINTS = {"shares": 100, "seed_priority": 8, "past_rank": 2.0, "promise": 0.3}


@pytest.mark.parametrize(("hint", "value"), HINTS.items())
def test_a_hint_outweighs_twice_the_links_in_blend(hint, value):
    hinted = Link(SITE, "a.test", rank=0.16, votes=0.05, backlinks=1, **{hint: value})
    linked = Link(SITE, "a.test", rank=0.17, votes=0.1, backlinks=2)
    plain = Link(SITE, "a.test", rank=0.16, votes=0.05, backlinks=1)
    score = order_from("blend").score
    assert score(hinted) > score(linked) > score(plain)


REFUSED = {
    "a misspelt name": ("pagernak", "pagerank"),
    "a misspelt weight": ({"backlink": 1}, "backlinks"),
    "a weight that is no number": ({"bfs": "high"}, "has a weight for bfs"),
    "no weight": ({"bfs": 0}, "at least one weight"),
    "a path to nothing": ("support.ordered.Missing", "cannot be imported"),
    "another kind of class": (dict, "subclass of scrapy_forager.Order"),
    "no score": (Order, "has no method score"),
    "a score that is no number": (Unsure, f"Unsure.score must return a finite number.*{SITE}"),
    "a score that raises": (Faulty, f"Faulty.score raised AttributeError.*{SITE}"),
}


@pytest.mark.parametrize(("setting", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(setting, message):
    with pytest.raises(ForagerError, match=f"FORAGER_ORDER.*{message}"):
        order_from(setting).score(Link(SITE, "a.test"))
