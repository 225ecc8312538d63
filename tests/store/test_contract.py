"""What every back end must do."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from scrapy_forager import ForagerError
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import (
    NO_LINKS,
    Batch,
    Document,
    HostNote,
    LogEntry,
    PageLinks,
    State,
    UrlRecord,
)
from scrapy_forager.store import open_for_crawl, open_for_reading
from scrapy_forager.store.cluster import WorkerStatus
from scrapy_forager.store.format import SIGNALS_ROW


@pytest.fixture(params=["sqlite", "redis"])
def location(request, tmp_path):
    return request.getfixturevalue("redis_url") if request.param == "redis" else str(tmp_path / "store")


@pytest.fixture
def store(location):
    with closing(open_for_crawl(location, "spider")) as opened:
        if opened.cluster:
            opened.cluster.join(60, WorkerStatus())
        yield opened


def record(key, host="a", **values):
    return UrlRecord(
        f"http://{host}/{key}", host, key=key, **{"state": State.QUEUED, "waiting": True} | values
    )


def commit(store, *records, **parts):
    known = store.records([new.key for new in records])
    for new in records:
        new.as_read = known.get(new.key, new).as_read
    store.commit(Batch(list(records), **parts), lambda best, waiting: best)


def head(store, host, limit=10):
    waiting, records = store.heads({host: limit})[host]
    return waiting, [found.key for found in records]


def test_everything_comes_back_as_it_went_in_and_to_a_reader_too(store, location):
    text = "'); DROP TABLE entries; -- \0 \ud800 地铁"
    whole = record(
        -(2**63) + 1, reason="'\" 地铁", request="[1]", history="[[1]]", via=2**63 - 1, due=1.5, rank=0.25
    )
    document = Document(7, 8, (-1, 2**62), {"text": text})
    commit(
        store, whole, links={7: [-5, 2**63 - 1]}, documents=[document], crawl_state={"seeds": {"x": [text]}}
    )

    with closing(open_for_reading(location)) as reader:
        assert reader.records([whole.key, 99]) == {whole.key: whole}
        assert reader.links([7, 99]) == {7: [-5, 2**63 - 1]}
        assert list(reader.all_documents()) == [document] == list(reader.documents([7, 99]).values())
        assert reader.crawl_state() == {"seeds": {"x": [text]}}
        assert reader.in_use()


def test_a_head_has_the_highest_priority_and_then_the_best_score(store):
    commit(
        store,
        record(1, score=1),
        record(2, score=3),
        record(3, score=0, priority=1),
        record(4, score=2),
        record(5, "b"),
    )
    assert head(store, "a", 3) == head(store, "a", 3) == (4, [3, 2, 4])

    commit(store, record(3, waiting=False), record(1, score=9), record(4, "b"))
    assert (head(store, "a"), head(store, "b")[0], head(store, "c")) == ((2, [1, 2]), 2, (0, []))


def test_the_best_hosts_are_leased_once_each_and_not_while_they_rest(store):
    records = [record(score, host, score=score) for score, host in enumerate("abcd")]
    commit(store, *records, record(9, "e", waiting=False), hosts=[HostNote("d", 50, {"paused": 1})])

    def lease(limit, now, above=None):
        return [host.name for host in store.lease(limit, now, above)]

    assert (lease(1, 0), lease(9, 0, above=(0, 0.5)), lease(9, 0), lease(9, 0)) == (["c"], ["b"], ["a"], [])
    assert store.next_resume() == 50
    assert store.lease(9, 50) == [("d", 1, {"paused": 1})]
    assert store.next_resume() is None
    store.release(["a", "d"])
    store.wake_hosts()
    assert lease(9, 0) == ["d", "a"]


def test_a_batch_that_fails_leaves_no_trace(store):
    parts = {"links": {1: [2]}, "documents": [Document(1, 1, (5,), {})], "crawl_state": {"x": 1}}
    with pytest.raises(TypeError):
        commit(store, record(1), **parts, site_state={"no JSON": object()})

    assert (store.records([1]), store.links([1]), store.sharing([5], 9), store.crawl_state()) == (
        {},
        {},
        [[]],
        {},
    )


def test_bands_come_and_go_with_their_documents(store):
    commit(store, documents=[Document(1, 1, (10, 11), {}), Document(2, 2, (11, 12), {})])
    assert [sorted(keys) for keys in store.sharing([10, 11, 13], 9)] == [[1], [1, 2], []]
    assert len(store.sharing([11], 1)[0]) == 1

    commit(store, documents=[Document(1, 1, (13,), {})], dropped_documents=[2])
    assert store.sharing([10, 11, 12, 13], 9) == [[], [], [], [1]]


def test_due_records_are_those_that_do_not_wait_yet(store):
    commit(store, record(1, due=5, waiting=False), record(2, due=5), record(3, due=6, waiting=False))
    assert [found.key for found in store.due(5, 9)] == [1]


def test_the_graph_is_read_in_stretches_without_links_that_were_never_followed(store):
    skipped = {"state": State.SKIPPED, "waiting": False}
    records = [
        record(-3, rank=2),
        record(1, target=-3),
        record(2, **skipped),
        record(4, **skipped, history="[]"),
    ]
    commit(store, *records, links={-3: [1, 2], 1: [], 4: [1]})

    first = store.nodes(None, 2)
    assert (first.keys.tolist(), first.moved.tolist(), first.ranks.tolist()) == ([-3, 1], [[1, -3]], [2, 0])
    assert (first.hosts, first.waiting.tolist()) == (["a", "a"], [True, True])
    assert store.nodes(1, 2).keys.tolist() == [4]
    assert [part.tolist() for part in store.edges(None, 2)] == [[-3, 1], [2, 0], [1, 2]]
    assert [part.tolist() for part in store.edges(4, 2)] == [[], [], []]
    assert [found.key for found in store.scan([State.SKIPPED], 2, 9)] == [4]


def test_a_scan_can_choose_by_the_code_of_the_reason(store):
    reasons = [Reason(Code.THIN), Reason(Code.DENIED, "thin"), Reason(Code.THIN, "a: b"), Reason(Code.TRAP)]
    commit(store, *(record(key, reason=reason) for key, reason in enumerate(reasons)))
    assert [found.key for found in store.each(State.QUEUED, codes=[Code.THIN, Code.ALIAS])] == [0, 2]


def test_records_that_are_alike_are_written_and_replaced_whole(store):
    commit(store, *(record(key, depth=key, via=-key) for key in range(100)))
    alike = {key: replace(one, waiting=False, rank=2.0) for key, one in store.records(range(90)).items()}
    commit(store, *alike.values())
    assert store.records(range(91)) == alike | {90: record(90, depth=90, via=-90)}
    assert store.heads({"a": 1})["a"][0] == 10


def test_a_request_is_found_by_its_url(store):
    commit(store, record(1, url_key=7, number=1), record(2, url_key=7, number=2), record(3))
    assert [found and found.key for found in map(store.record_for_url, (7, 3, 9))] == [2, 3, None]


def test_forgetting_keeps_only_ranks(store):
    commit(store, record(1, rank=3, request="x"), links={1: [1]}, documents=[Document(1, 1, (5,), {})])
    store.start_afresh()

    assert store.records([1]) == {1: record(1, rank=3, state=State.UNKNOWN, waiting=False)}
    assert (store.lease(9, 0), store.links([1]), store.sharing([5], 9)) == ([], {}, [[]])
    assert store.counts() == {"a": {State.UNKNOWN: 1}}


def test_tallies_add_up_and_site_state_is_found_by_its_kind(store):
    commit(store, tallies={"found": 2}, site_state={"form a": 1, "form b": [2], "forms c": 3, "[f]orm d": 4})
    commit(store, tallies={"found": 3}, site_state={"form a": None})

    assert store.crawl_state() == {"found": 5}
    assert (dict(store.all_site_state("form")), dict(store.all_site_state("[f]orm"))) == (
        {"b": [2]},
        {"d": 4},
    )
    assert store.site_state(["form a", "form b"]) == {"form b": [2]}
    assert len(list(store.site_state_from(""))) == 3


def test_messages_wait_in_order_until_they_are_delivered(store, location):
    with closing(open_for_reading(location)) as reader:
        reader.send([{"kind": "a"}, {"kind": "a"}, {"kind": "b"}])
    commit(store, delivered=[1])

    assert store.inbox(0, 9) == [(2, {"kind": "a"}), (3, {"kind": "b"})]
    assert store.inbox(2, 9) == [(3, {"kind": "b"})]


def test_returns_have_a_head_of_their_own_and_copies_are_found_by_their_original(store):
    copy = record(5, state=State.DUPLICATE, target=3, waiting=False)
    commit(store, record(1, score=-2), record(2, score=-1), record(3, state=State.STORED, score=5), copy)

    assert head(store, "a", 1) == (3, [2, 3])
    assert (store.copies_of([3]), store.copies_of([1])) == ([copy], [])
    assert [(host.name, host.waiting) for host in store.hosts()] == [("a", 3)]


def test_a_large_batch(store):
    commit(store, *(record(key, f"h{key % 3}", score=key) for key in range(6000)))
    assert head(store, "h2", 2) == (2000, [5999, 5996])


def test_spiders_share_nothing(store, location):
    commit(store, record(1))
    with closing(open_for_crawl(location, "other/spider")) as other:
        assert other.records([1]) == {}
    with pytest.raises(ForagerError, match="other/spider, spider"):
        open_for_reading(location)


def test_a_rescored_record_keeps_all_its_signals_and_moves_in_its_queue(store):
    commit(store, record(1, score=1), record(2, score=2))
    rescored = record(1, **dict.fromkeys(SIGNALS_ROW.attributes[1:], 3))

    commit(store, rescored, rescored={1})

    assert store.records([1]) == {1: rescored}
    assert head(store, "a") == (2, [1, 2])


def worded(*keys):
    return PageLinks(
        [*keys], [f"http://a/{key}" for key in keys], ["地铁 \ud800"] * len(keys), [True] * len(keys)
    )


def test_page_links_are_replaced_deleted_and_forgotten(store):
    commit(store, record(1), record(2), record(3), page_links={1: worded(5, -6), 2: worded(5), 3: worded(7)})
    commit(store, page_links={2: NO_LINKS, 3: worded(8)})

    assert store.page_links([1, 2, 3, 4]) == {1: worded(5, -6), 3: worded(8)}
    assert [edges.targets.tolist() for edges in store.all_edges(1, of_page_links=True)] == [[5, -6], [8]]
    store.start_afresh()
    assert (store.page_links([1, 3]), store.referrers(5)) == ({}, [])


def test_referrers_have_the_key_itself_and_not_its_bytes_across_two_others(store):
    key, across = 0x0102030405060708, (0x05060708 << 32, 0x01020304)
    pages = {1: worded(*across), 2: worded(*across, key), -3: worded(key, key)}
    commit(store, page_links=pages, links={4: [9, key], 5: [*across], -3: [key]})

    assert store.referrers(key) == [-3, 2, 4]


def test_the_log_is_in_the_order_of_commits_and_is_read_from_any_place(store):
    began = time.time_ns() // 1000
    entries = [LogEntry(-5, "http://a/", "new", None, 2**60), LogEntry(6, "http://b/", "new")]
    entries.append(LogEntry(-5, "http://a/", "gone", "removed"))
    commit(store, changes=entries[:2])
    commit(store, changes=entries[2:])
    store.await_commit()
    first, second, third = log = list(store.change_log())
    assert [entry._replace(at=0) for entry in log] == entries
    assert began < first.at < second.at < third.at
    assert store.changes(first.at, 1) == [second]
    assert store.changes(None, 2, backwards=True) == [third, second]
    assert store.changes(second.at, 9, backwards=True) == [first]
    assert store.changes_of([-5, 99]) == [first, third]


def test_a_given_time_is_kept_once_and_a_clock_that_is_behind_it_does_no_harm(store):
    ahead = LogEntry(1, "http://a/", "new", at=4_000_000_000_000_001)
    for entry in (ahead, ahead, LogEntry(1, "http://a/", "changed")):
        commit(store, changes=[entry])
    assert [entry.at for entry in store.changes_of([1])] == [ahead.at, ahead.at + 1]


def test_versions_are_replaced_and_erased(store):
    commit(store, versions={1: [{"text": "a"}], 2: [{"text": "b"}]})
    commit(store, versions={1: [{"text": "\ud800"}, {"text": "a"}], 2: []})
    assert store.versions([1, 2, 3]) == {1: [{"text": "\ud800"}, {"text": "a"}]}
