"""Two workers' stores on one Redis."""

import time
from contextlib import ExitStack, closing

import pytest
from hypothesis import given, strategies

from scrapy_forager import ForagerError
from scrapy_forager.model.records import Batch, Document, State, UrlRecord
from scrapy_forager.scheduler_ext.cluster.shared_limits import fair_permits
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.cluster import INITIALISER, LeaseLostError, WorkerStatus
from scrapy_forager.store.redis.rows import pack_score, unpack_score


@pytest.fixture
def join(redis_url):
    def joined(lease=60):
        store = stores.enter_context(closing(open_for_crawl(redis_url, "spider")))
        store.cluster.join(lease, WorkerStatus())
        store.cluster.end_role(INITIALISER)
        return store

    with ExitStack() as stores:
        yield joined


def queued(key, host="a", **values):
    return UrlRecord(
        f"http://{host}/{key}", host, key=key, **{"state": State.QUEUED, "waiting": True} | values
    )


def commit(store, *records, **parts):
    store.commit(Batch(list(records), **parts), lambda best, waiting: best)


def test_a_late_commit_is_refused_and_the_host_comes_with_the_end_of_the_lease(join):
    silent, other = join(lease=0.2), join()
    commit(silent, queued(1))
    assert [host.name for host in silent.lease(9, 0)] == ["a"]
    assert other.lease(9, 0) == []
    visited = silent.records([1])[1]
    visited.waiting = False

    time.sleep(0.25)
    other.cluster.heartbeat(WorkerStatus(), {}, [])
    [taken] = other.lease(9, 0)

    with pytest.raises(LeaseLostError), silent.cluster.holding({"a"}):
        commit(silent, visited)
    assert other.records([1])[1].waiting
    assert 0 < time.time() - taken.metadata["held_until"] < 60


@pytest.mark.parametrize("visit_first", [True, False])
def test_a_link_and_a_visit_at_the_same_time_both_count(join, visit_first):
    holder, finder = join(), join()
    commit(holder, queued(1, backlinks=1, depth=5))
    visited, linked = holder.records([1])[1], finder.records([1])[1]
    visited.state, visited.waiting, visited.history = State.STORED, False, "[[1]]"
    visited.update_metadata({"etag": "x"})
    linked.backlinks, linked.depth = 2, 3
    linked.update_metadata({"hits": 1})

    for store, record in [(holder, visited), (finder, linked)][:: 1 if visit_first else -1]:
        commit(store, record)

    found = holder.records([1])[1]
    assert (found.state, found.waiting, found.backlinks, found.depth) == (State.STORED, False, 2, 3)
    assert found.read_metadata() == {"etag": "x", "hits": 1}
    assert (holder.counts(), holder.lease(9, 0)) == ({"a": {State.STORED: 1}}, [])


def test_a_url_that_two_find_is_queued_if_either_may_follow_it_and_never_again_once_fetched(join):
    one, other = join(), join()
    skipped = {"state": State.SKIPPED, "waiting": False}
    commit(
        one, queued(1, **skipped), queued(2), queued(3, state=State.STORED, waiting=False, history="[[1]]")
    )
    commit(other, queued(1), queued(2, **skipped), queued(3))

    assert [record.waiting for record in one.records([1, 2, 3]).values()] == [True, True, False]
    assert one.heads({"a": 9})["a"][0] == 2


@pytest.mark.parametrize("visit_first", [True, False])
def test_a_page_that_is_submitted_just_as_its_visit_is_committed_waits_again(join, visit_first):
    holder, submitter = join(), join()
    commit(holder, queued(1))
    visited, submitted = holder.records([1])[1], submitter.records([1])[1]
    visited.state, visited.waiting, visited.history = State.STORED, False, "[[1]]"
    submitted.priority = 1

    for store, record in [(holder, visited), (submitter, submitted)][:: 1 if visit_first else -1]:
        commit(store, record)

    _, [found] = holder.heads({"a": 9})["a"]
    assert (found.state, found.priority, found.history) == (State.STORED, 1, "[[1]]")


def test_a_host_counts_as_taken_over_only_when_another_held_it_last(join):
    one, other = join(), join()
    commit(one, queued(1))
    for store in (one, one, other, one):
        assert len(store.lease(9, 0)) == 1
        store.release(["a"])
        store.lease(0, 0)
    assert (one.cluster.takeovers, other.cluster.takeovers) == (1, 1)


def test_a_worker_that_has_given_up_on_redis_does_not_wait_again(join, redis_server):
    store, answers = join(), [True, False]
    store.cluster.wait_out_faults(lambda so_far: answers.pop(0))
    redis_server.client.config_set("maxmemory", 1)
    for _ in range(2):
        with pytest.raises(ForagerError, match="maxmemory"):
            commit(store, queued(1))
    assert not answers


def test_a_commit_whose_reply_was_lost_is_not_applied_again(join):
    store = join()
    commit(store, tallies={"found": 1})
    store.cluster._serial -= 1
    commit(store, tallies={"found": 1})
    assert store.crawl_state() == {"found": 1}


def test_only_the_later_of_two_claims_meets_the_other(join):
    early, late = join(), join()
    first, second = Document(1, 1, (5, 6), {"text": "x"}), Document(2, 2, (6, 7), {})
    early.cluster.claim(1, first, 9)
    _, [[ticket], none] = late.cluster.claim(1, second, 9)

    assert (none, early.cluster.claim(1, first, 9)[1]) == ([], [[], []])
    assert late.cluster.claims([ticket]) == [(first, False)]
    early.cluster.settle(1, kept=True)
    early.cluster.workers()
    assert late.cluster.claims([ticket]) == [(first, True)]
    early.cluster.leave({})
    assert late.cluster.claims([ticket]) == [None]


def test_permits_and_roles_pass_on_when_they_are_given_up(join):
    one, other = join(), join()

    def ask(store, permits):
        return (
            store.cluster.heartbeat(WorkerStatus(), {"limiter": (permits, 4)}, []).permits["limiter"].granted
        )

    assert [ask(one, 4), ask(other, 2), ask(one, 2), ask(other, 3)] == [4, 0, 2, 2]
    assert [one.cluster.take_role("x"), other.cluster.take_role("x")] == [True, False]
    one.cluster.leave({"run": "ended"})
    assert (ask(other, 4), other.cluster.take_role("x"), other.crawl_state()) == (4, True, {})
    other.cluster.leave({"run": "ended"})
    assert other.crawl_state() == {"run": "ended"}


def test_a_redis_that_was_emptied_stops_the_worker(join, redis_server):
    store = join()
    redis_server.client.flushdb()
    with pytest.raises(ForagerError, match="lost the store"):
        commit(store, queued(1))


@given(strategies.integers(1, 40), strategies.integers(1, 9), strategies.integers(0, 99))
def test_permits_add_up_to_the_limit(limit, sharers, turn):
    assert sum(fair_permits(limit, place, sharers, turn) for place in range(sharers)) == limit


@given(strategies.lists(strategies.floats(allow_nan=False)))
def test_packed_scores_sort_with_the_highest_first(scores):
    assert list(map(unpack_score, sorted(map(pack_score, scores)))) == sorted(scores, reverse=True)
