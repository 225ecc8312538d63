from itertools import count
from stat import S_IMODE

import pytest
from filelock import FileLock

from scrapy_forager import search
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import State
from scrapy_forager.options import Options
from support.searching import address, names


def test_an_open_index_follows_pages_and_their_anchors(collection):
    collection.put("home", "Welcome", links={"old": "rocket"})
    collection.put("old", "apples")
    collection.put("new", "pears")
    assert collection.update() == (3, 3, 0, 0)
    assert collection.update() == (3, 0, 0, 0)
    with collection.open() as index:
        assert names(index.search("rocket")) == ["old"]

        collection.drop("old", State.REDIRECT, target="hop")
        collection.drop("hop", State.DUPLICATE, target="new")
        assert collection.update() == (2, 0, 0, 1)
        assert (names(index.search("rocket")), names(index.search("apples"))) == (["new"], [])

        collection.put("home", "Greetings", links={"old": "glider"})
        assert collection.update() == (2, 0, 1, 0)
        found = [names(index.search(word)) for word in ("rocket", "glider", "welcome", "greetings")]
        assert found == [[], ["new"], [], ["home"]]

        collection.drop("home")
        collection.update()
        assert names(index.search("glider")) == []

        collection.put("later", "plums")
        assert collection.update(rebuild=True) == (2, 2, 0, 0)
        assert names(index.search("plums")) == ["later"]


def test_a_page_that_turns_thin_is_out_until_it_is_read_and_kept_again(collection):
    collection.put("page", "apples")
    collection.update()
    visits = [
        (State.FAILED, "http-503", {}, ["page"]),
        (State.SKIPPED, "thin: the page is empty", {"quality": 0.0}, []),
        (State.STORED, "unchanged: HTTP 304", {"not_modified": 1}, []),
        (State.FAILED, "http-503", {}, []),
        (State.STORED, "unchanged", {"quality": 0.5, "not_modified": None}, ["page"]),
        (State.STORED, "fetched", {"quality": 0.0}, ["page"]),  # with the guess turned off
    ]
    for state, reason, metadata, expected in visits:
        collection.visit("page", state, reason, **metadata)
        collection.update()
        assert names(collection.search("apples")) == expected, reason


def test_a_new_rank_moves_a_page_between_tiers(collection):
    for number in range(10):
        collection.put(str(number), f"page{number}", rank=10 - number)
    collection.update()
    assert collection.search("page9").hits[0].tier == 3
    collection.set_rank("9", 50)
    assert collection.update() == (10, 0, 0, 0)
    assert [hit.tier for hit in collection.search("page9").hits] == [1]


def test_an_update_that_is_broken_off_at_any_step_is_finished_by_the_next(collection):
    for steps in count():
        allowed = [None] * steps
        collection.put(f"page{steps}", "current")
        collection.put("home", f"word{steps}")
        collection.drop(f"page{steps - 1}")
        try:
            collection.update(checkpoint=allowed.pop)
            break
        except IndexError:
            collection.update()
        assert names(collection.search("current")) == [f"page{steps}"]
        assert names(collection.search(f"word{steps}")) == ["home"]
    assert steps > 2


def test_a_second_writer_waits(collection):
    collection.update()
    collection.put("page", "apples")
    with FileLock(collection.folder / "writer.lock") as first:
        assert collection.update(on_wait=first.release).added == 1
        assert not first.is_locked


def test_a_missing_outdated_or_damaged_index_says_what_to_do(collection):
    collection.put("page", "apples")
    with pytest.raises(ForagerError, match=r"does not exist.*scrapy forager index"):
        collection.search("apples")
    collection.update()
    assert S_IMODE(collection.folder.stat().st_mode) == 0o700

    (collection.folder / "version").write_text("0 old")
    with pytest.raises(ForagerError, match="another format"):
        collection.search("apples")
    assert collection.update().added == 1

    for damaged in ("words/meta.json", "catalogue.sqlite3"):
        (collection.folder / damaged).write_text("nonsense" * 100)
        with pytest.raises(ForagerError, match="--rebuild"):
            collection.search("apples")
        collection.update(rebuild=True)
        assert names(collection.search("apples")) == ["page"]


def test_only_a_result_counts_as_a_hit(collection):
    collection.put("page", "apples")
    collection.update()
    with collection.open() as index:
        assert [index.count_hit(url) for url in (address("page"), "http://other.test/")] == [True, False]
    assert [message for _, message in collection.store.inbox(0, 9)] == [
        {"kind": "hit", "url": address("page")}
    ]


def test_the_index_of_a_redis_lies_in_the_cache_whatever_its_password(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    urls = ("redis://:secret@db.test/0", "redis://db.test/0", "redis://db.test/1")
    first, same, other = (search.folder_for(url, "forager", Options()) for url in urls)
    assert first == same != other
    assert first.is_relative_to(tmp_path)
    assert (
        search.folder_for(urls[0], "forager", Options(search_dir="here")).as_posix() == "here/forager.index"
    )
