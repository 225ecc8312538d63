"""The committer and the ranking, on a real store."""

from contextlib import closing
from random import Random

import numpy as np
import pytest

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Outlink, Verdict, Visit
from scrapy_forager.policies.ordering import graph as graph_module
from scrapy_forager.policies.ordering.graph import Graph
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.policies.ordering.pagerank import BASE_RANK, DAMPING, changed_ranks, pagerank
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.format import SUBMITTED


@pytest.fixture
def committer(tmp_path):
    with closing(open_for_crawl(str(tmp_path), "spider")) as store:
        committer = Committer(store, order_from("pagerank"))
        committer.commit([outlink(0, seed=True)])
        yield committer


def outlink(key, **values):
    return Outlink(key, f"http://a.test/{key}", "a.test", **values)


def record(committer, key):
    return committer.store.records([key])[key]


def fetch(committer, key, *links, state=State.STORED, target=None, successor=None):
    page = record(committer, key)
    outlinks = [outlink(link, depth=page.depth + 1) for link in links]
    verdict = Verdict(state, read_reason("permanent"), target)
    committer.commit(
        visits=[Visit(page, verdict=verdict, outlinks=outlinks, links=list(links), successor=successor)]
    )


def queue(committer):
    return [found.key for found in committer.store.heads({"a.test": 99})["a.test"][1]]


def ranks(committer):
    graph = Graph(committer.store.nodes, committer.store.edges)
    return dict(zip(graph.keys.tolist(), pagerank(graph).tolist(), strict=True))


def test_links_are_ordered_by_provisional_rank_and_then_as_found(committer):
    fetch(committer, 0, 1, 9, 8, 7)
    fetch(committer, 1, 7, 5)

    assert queue(committer) == [7, 5, 9, 8]
    seven = record(committer, 7)
    assert seven.rank == pytest.approx(ranks(committer)[7], rel=1e-4)
    assert (seven.cash, seven.backlinks, seven.depth) == (1 / 4 + 1 / 8, 2, 1)


def test_ranks_are_those_of_the_linear_system(committer, monkeypatch):
    for name in ("_NODES_A_READ", "_PAGES_A_READ", "_LINKS_A_BLOCK"):
        monkeypatch.setattr(graph_module, name, 10)
    random, size = Random(1), 60
    flow = np.zeros((size, size))
    committer.commit([outlink(key) for key in range(size)])
    for key in range(40):
        links = random.sample([other for other in range(size) if other != key], random.randint(0, 6))
        flow[links, key] = DAMPING / max(len(links), 1)
        fetch(committer, key, *links)

    exact = np.linalg.solve(np.eye(size) - flow, np.full(size, BASE_RANK))
    assert list(ranks(committer).values()) == pytest.approx(exact, rel=0.01)

    for portion in changed_ranks(Graph(committer.store.nodes, committer.store.edges), waiting_only=True):
        committer.set_ranks(portion)
    assert [record(committer, key).rank for key in range(40, size)] == pytest.approx(exact[40:], rel=0.04)


def test_rank_follows_redirects_and_duplicates_to_the_page_that_is_kept(committer):
    fetch(committer, 0, 1, 2, 3, 4)
    fetch(committer, 1, state=State.REDIRECT, target=5, successor=outlink(5, depth=1))
    assert record(committer, 5).rank == record(committer, 4).rank
    fetch(committer, 5, state=State.DUPLICATE, target=3)
    fetch(committer, 2, state=State.DUPLICATE, target=3)

    share = DAMPING * BASE_RANK / 4
    assert (ranks(committer)[3], ranks(committer)[4]) == pytest.approx(
        (BASE_RANK + 3 * share, BASE_RANK + share)
    )


def test_a_loop_of_redirects_ranks_too(committer):
    fetch(committer, 0, 1, 2)
    fetch(committer, 1, state=State.REDIRECT, target=2)
    fetch(committer, 2, state=State.REDIRECT, target=1)
    assert sum(ranks(committer).values()) == pytest.approx(3 * BASE_RANK + DAMPING * BASE_RANK)


def test_a_seed_s_priority_reaches_its_pages_and_the_last_run_s_rank_is_kept(committer):
    committer.commit([outlink(0, seed=True, seed_priority=9), outlink(2, seed=True, seed_priority=1)])
    fetch(committer, 0, 1, 2)
    assert [record(committer, key).seed_priority for key in (1, 2)] == [9, 1]

    rank = record(committer, 1).rank
    committer.store.start_afresh()
    committer.commit([outlink(1)])
    assert (record(committer, 1).past_rank, record(committer, 1).rank) == pytest.approx((rank, BASE_RANK))


def test_a_url_that_is_submitted_during_its_visit_waits_again_with_the_submission_s_priority(tmp_path):
    with closing(open_for_crawl(str(tmp_path / "store"), "forager")) as store:
        committer, outlink = Committer(store, order_from("bfs")), Outlink(1, "http://a.test/", "a.test")
        committer.commit([outlink])
        visit = Visit(store.records([1])[1])
        committer.commit([outlink._replace(again=True, priority=1, metadata={SUBMITTED: 5.0})])

        committer.commit(visits=[visit])

        record = store.records([1])[1]
        assert (record.waiting, record.priority) == (True, 1)
