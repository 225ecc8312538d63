import time
from contextlib import closing

import pytest

from scrapy_forager.collection import snapshot_cache
from scrapy_forager.collection.listings import Links, Urls
from scrapy_forager.collection.near import near
from scrapy_forager.collection.snapshot import take_snapshot
from scrapy_forager.model.records import Batch, PageLinks, State, UrlRecord
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.store import open_for_crawl

A, B, C, D = (f"https://a.test/{name}" for name in ("about/team", "blog/", "contact?x=1", "docs"))


@pytest.fixture
def store(tmp_path):
    with closing(open_for_crawl(str(tmp_path), "forager")) as opened:
        yield opened


def add(store, *urls, state=State.STORED, **more):
    store.commit(
        Batch([UrlRecord(url, host_of(url), key=url_key(url), state=state) for url in urls], **more), max
    )


NEAR = {
    "another scheme": ("http://a.test/docs", [D]),
    "www": ("https://www.a.test/docs", [D]),
    "case": ("https://a.test/About/Team", [A]),
    "the last slash": ("https://a.test/blog", [B]),
    "another query": ("https://a.test/contact?y=2", [C]),
    "a slip in the path": ("https://a.test/abuot/team", [A]),
    "a slip in the host": ("https://a.tset/docs", [D]),
    "nothing like it": ("https://a.test/zzzzzz", []),
    "no host like it": ("https://elsewhere.example/docs", []),
}


@pytest.mark.parametrize(("url", "expected"), NEAR.values(), ids=NEAR)
def test_near_matches(store, url, expected):
    add(store, A, B, C, D)
    assert near(take_snapshot(store, 0), url) == expected


def test_a_page_is_one_referrer_however_it_links_and_a_dead_one_is_none(store):
    twice = PageLinks([url_key(A)] * 2, [A] * 2, ["us", "team"], [True] * 2)
    add(
        store, A, B, C, page_links={url_key(A): twice, url_key(B): twice}, links={url_key(C): [url_key(A), 7]}
    )
    add(store, D, state=State.DEAD, links={url_key(D): [url_key(A)]})

    links = Links(take_snapshot(store, 0), store, {"to": A})

    assert len(links.ids) == 2
    assert [(link.source, link.text) for link in links.read(store, links.ids)] == [(B, "us | team"), (C, "")]


def test_a_place_in_a_list_holds_while_rows_come_before_it(store):
    add(store, C, D)
    before = Urls(take_snapshot(store, 0), store, {})
    add(store, A, B)
    after = Urls(take_snapshot(store, 0), store, {})

    rest = after.ids[after.place(before.mark(before.ids[1])) :]

    assert [row["url"] for row in after.read(store, rest)] == [D]


def test_a_small_store_is_current_and_a_large_one_is_renewed_meanwhile(store, tmp_path):
    with closing(snapshot_cache.SnapshotCache(str(tmp_path), "forager", {})) as snapshots:
        add(store, A)
        assert snapshots.latest(store).urls == [A]

        add(store, *(f"{B}{number}" for number in range(snapshot_cache.SMALL)))
        snapshots.invalidate()
        assert snapshots.latest(store).urls == [A]
        deadline = time.monotonic() + 60
        while len(snapshots.latest(store).urls) == 1 and time.monotonic() < deadline:
            time.sleep(0.05)
        assert len(snapshots.latest(store).urls) == snapshot_cache.SMALL + 1


def test_a_large_store_is_not_waited_for_at_the_start(store, tmp_path):
    add(store, *(f"{B}{number}" for number in range(snapshot_cache.SMALL + 1)))
    with closing(snapshot_cache.SnapshotCache(str(tmp_path), "forager", {})) as snapshots:
        snapshots.warm_up(store)
        with pytest.raises(snapshot_cache.NotReadyError):
            snapshots.latest(store)


def test_an_empty_store_has_no_links_and_nothing_near(store):
    snapshot = take_snapshot(store, 0)
    for filters in ({"to": A}, {"from": A}, {"broken": "1"}):
        assert len(Links(snapshot, store, filters).ids) == 0
    assert near(snapshot, A) == []
