"""The ledger and the ranking, on a real store."""

from contextlib import closing
from random import Random

import numpy as np
import pytest

from scrapy_forager.scheduler_ext.ordering import graph as graph_module
from scrapy_forager.scheduler_ext.ordering.graph import Graph
from scrapy_forager.scheduler_ext.ordering.orders import order_from
from scrapy_forager.scheduler_ext.ordering.pagerank import BASE_RANK, DAMPING, changed_ranks, pagerank
from scrapy_forager.scheduler_ext.outcomes import Lead, Verdict, Visit
from scrapy_forager.scheduler_ext.recording.ledger import Ledger
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.format import SUBMITTED
from scrapy_forager.store.records import State


@pytest.fixture
def ledger(tmp_path):
    with closing(open_for_crawl(str(tmp_path), "spider")) as store:
        ledger = Ledger(store, order_from("pagerank"))
        ledger.record([lead(0, seed=True)])
        yield ledger


def lead(key, **values):
    return Lead(key, f"http://a.test/{key}", "a.test", **values)


def entry(ledger, key):
    return ledger.store.entries([key])[key]


def fetch(ledger, key, *links, state=State.STORED, target=None, successor=None):
    page = entry(ledger, key)
    leads = [lead(link, depth=page.depth + 1) for link in links]
    verdict = Verdict(state, "permanent", target)
    ledger.record(visits=[Visit(page, verdict=verdict, leads=leads, links=list(links), successor=successor)])


def queue(ledger):
    return [found.key for found in ledger.store.heads({"a.test": 99})["a.test"][1]]


def ranks(ledger):
    graph = Graph(ledger.store.nodes, ledger.store.edges)
    return dict(zip(graph.keys.tolist(), pagerank(graph).tolist(), strict=True))


def test_links_are_ordered_by_provisional_rank_and_then_as_found(ledger):
    fetch(ledger, 0, 1, 9, 8, 7)
    fetch(ledger, 1, 7, 5)

    assert queue(ledger) == [7, 5, 9, 8]
    seven = entry(ledger, 7)
    assert seven.rank == pytest.approx(ranks(ledger)[7], rel=1e-4)
    assert (seven.cash, seven.backlinks, seven.depth) == (1 / 4 + 1 / 8, 2, 1)


def test_ranks_are_those_of_the_linear_system(ledger, monkeypatch):
    for name in ("_NODES_A_READ", "_PAGES_A_READ", "_LINKS_A_BLOCK"):
        monkeypatch.setattr(graph_module, name, 10)
    random, size = Random(1), 60
    flow = np.zeros((size, size))
    ledger.record([lead(key) for key in range(size)])
    for key in range(40):
        links = random.sample([other for other in range(size) if other != key], random.randint(0, 6))
        flow[links, key] = DAMPING / max(len(links), 1)
        fetch(ledger, key, *links)

    exact = np.linalg.solve(np.eye(size) - flow, np.full(size, BASE_RANK))
    assert list(ranks(ledger).values()) == pytest.approx(exact, rel=0.01)

    for portion in changed_ranks(Graph(ledger.store.nodes, ledger.store.edges), waiting_only=True):
        ledger.set_ranks(portion)
    assert [entry(ledger, key).rank for key in range(40, size)] == pytest.approx(exact[40:], rel=0.04)


def test_rank_follows_redirects_and_duplicates_to_the_page_that_is_kept(ledger):
    fetch(ledger, 0, 1, 2, 3, 4)
    fetch(ledger, 1, state=State.REDIRECT, target=5, successor=lead(5, depth=1))
    assert entry(ledger, 5).rank == entry(ledger, 4).rank
    fetch(ledger, 5, state=State.DUPLICATE, target=3)
    fetch(ledger, 2, state=State.DUPLICATE, target=3)

    share = DAMPING * BASE_RANK / 4
    assert (ranks(ledger)[3], ranks(ledger)[4]) == pytest.approx((BASE_RANK + 3 * share, BASE_RANK + share))


def test_a_loop_of_redirects_ranks_too(ledger):
    fetch(ledger, 0, 1, 2)
    fetch(ledger, 1, state=State.REDIRECT, target=2)
    fetch(ledger, 2, state=State.REDIRECT, target=1)
    assert sum(ranks(ledger).values()) == pytest.approx(3 * BASE_RANK + DAMPING * BASE_RANK)


def test_a_seed_s_priority_reaches_its_pages_and_the_last_run_s_rank_is_kept(ledger):
    ledger.record([lead(0, seed=True, seed_priority=9), lead(2, seed=True, seed_priority=1)])
    fetch(ledger, 0, 1, 2)
    assert [entry(ledger, key).seed_priority for key in (1, 2)] == [9, 1]

    rank = entry(ledger, 1).rank
    ledger.store.forget()
    ledger.record([lead(1)])
    assert (entry(ledger, 1).past_rank, entry(ledger, 1).rank) == pytest.approx((rank, BASE_RANK))


def test_a_url_that_is_submitted_during_its_visit_waits_again_with_the_submission_s_priority(tmp_path):
    with closing(open_for_crawl(str(tmp_path / "store"), "forager")) as store:
        ledger, lead = Ledger(store, order_from("bfs")), Lead(1, "http://a.test/", "a.test")
        ledger.record([lead])
        visit = Visit(store.entries([1])[1])
        ledger.record([lead._replace(again=True, priority=1, memo={SUBMITTED: 5.0})])

        ledger.record(visits=[visit])

        entry = store.entries([1])[1]
        assert (entry.waiting, entry.priority) == (True, 1)
