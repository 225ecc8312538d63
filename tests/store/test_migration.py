"""From format 1: what changes, who may migrate and when, and kills. test_kept_stores.py reads the result."""

import json
import logging
import multiprocessing
import os
import shutil
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from signal import SIGKILL

import pytest
from redis import ResponseError

from scrapy_forager import Collection, ForagerError
from scrapy_forager.model.reasons import read_reason
from scrapy_forager.model.records import Batch, State, UrlRecord
from scrapy_forager.store import base, is_redis, migration, open_for_crawl, open_for_reading, schema
from scrapy_forager.store.database import Database
from scrapy_forager.store.directory import file_for, lock
from scrapy_forager.store.format import VERSION
from scrapy_forager.store.redis import store as on_redis
from scrapy_forager.store.redis.connection import Connection
from scrapy_forager.store.runs import open_for_run
from support import kept
from support.permissions import obey_permissions, protect

FIRST = kept.FOLDER / "1"
WORKERS = "forager:forager:workers"
processes = multiprocessing.get_context("fork")


class Files:
    def __init__(self, folder):
        self.location = str(folder)

    def restore(self):
        shutil.rmtree(self.location, ignore_errors=True)
        shutil.copytree(FIRST / "sqlite", self.location)

    def run(self, sql, spider="forager"):
        with closing(sqlite3.connect(file_for(self.location, spider))) as db, db:
            return db.execute(sql).fetchall()

    def version(self, spider="forager"):
        return self.run("PRAGMA user_version", spider)[0][0]

    def set_run(self, run):
        self.run(f"UPDATE facts SET value = '{json.dumps(run)}' WHERE name = 'run'", "orders")

    def contents(self):
        with closing(sqlite3.connect(file_for(self.location, "forager"))) as db:
            return self.version(), list(db.iterdump())


class Keys:
    def __init__(self, server):
        self.location, self.client = server.url, server.client

    def restore(self):
        self.client.flushall()
        kept.load_redis(self.client, json.loads((FIRST / "redis.json").read_text()))

    def version(self, spider="forager"):
        return int(self.client.hget("forager:spiders", spider))

    def set_run(self, run):
        self.client.hset("forager:orders:facts", "run", json.dumps(run))

    def contents(self):
        return [(name, key, sorted(rest)) for name, key, *rest in kept.dump_redis(self.client)]


@pytest.fixture
def files(tmp_path):
    (made := Files(tmp_path / "kept")).restore()
    return made


@pytest.fixture
def keys(redis_server):
    (made := Keys(redis_server)).restore()
    return made


@pytest.fixture(params=["files", "keys"])
def old(request):
    """A copy of the kept store of format 1."""
    return request.getfixturevalue(request.param)


def migrate(old, spider="forager"):
    open_for_crawl(old.location, spider).close()


def is_outdated(location):
    with closing(open_for_reading(location)) as store:
        return store.is_outdated


TAGS = {"etag": '"1"', "modified": "Sat, 29 Feb 2020 00:00:00 GMT"}
RECORDS = {
    "an HTTP redirect": ("redirect", "permanent: HTTP 308 redirect to http://a/", {}, {"hop": "HTTP 308"}),
    "a middleware's": (
        "redirect",
        "temporary: a middleware's redirect to http://a/",
        {},
        {"hop": "a middleware's"},
    ),
    "a target that reads like a reason": (
        "redirect",
        "temporary: js redirect to http://a/ redirect to b",
        {},
        {"hop": "js"},
    ),
    "a dead end": ("dead", "soft-404: it redirects to http://a/", {}, {"hop": "dead end"}),
    "the page that dead ends lead to": (
        "dead",
        "soft-404: it is the page that made-up addresses redirect to",
        {},
        {},
    ),
    "a kept page that redirects": (
        "stored",
        "kept: the last visit gave temporary: meta redirect to http://a/",
        TAGS,
        {"hop": "meta"},
    ),
    "a page loses its validators alone": (
        "stored",
        "unchanged",
        TAGS | {"not_modified": 2},
        {"not_modified": 2},
    ),
    "a sitemap keeps them": ("skipped", "sitemap", TAGS, TAGS),
}


@pytest.mark.parametrize(("state", "reason", "before", "after"), RECORDS.values(), ids=RECORDS)
def test_a_record(state, reason, before, after):
    record = UrlRecord("", "", state=State(state), reason=read_reason(reason), metadata=json.dumps(before))

    assert migration.upgrade(record).read_metadata() == after
    assert migration.upgrade(replace(record)) == record


RUNS = {
    "finished, with a host that rests": ("finished", True, True),
    "closed by the spider, with a queue": ("stopped", True, False),
    "closed by the spider, with none": ("stopped", False, True),
    "cut short": ("closespider_timeout", False, False),
    "killed": (None, False, None),
}


@pytest.mark.parametrize(("reason", "has_queue", "finished"), RUNS.values(), ids=RUNS)
def test_whether_the_last_run_has_finished(old, monkeypatch, reason, has_queue, finished):
    def empty_the_queue(store):
        yield Batch([replace(record, waiting=False) for record in store.each(State.QUEUED)])

    old.set_run({"started": 1, "ended": 2, "reason": reason})
    if not has_queue:
        monkeypatch.setattr(migration, "STEPS", (empty_the_queue, *migration.STEPS))

    with closing(open_for_crawl(old.location, "orders")) as store:
        run = store.crawl_state()["run"]
    assert (run["reason"], run.get("finished")) == (reason, finished)


def test_a_spider_migrates_its_own_store_once_and_says_so(old, caplog):
    caplog.set_level(logging.INFO)
    for _ in range(2):
        open_for_run(old.location, "orders", "arguments")[1].close()

    assert (old.version("orders"), old.version("forager")) == (VERSION, 1)
    assert caplog.text.count("Migrating") == 1


def test_a_migrated_file_has_the_schema_of_a_new_one(files, monkeypatch):
    added = (
        "CREATE TABLE later (key INTEGER PRIMARY KEY, at REAL); CREATE INDEX by_time ON later (at); COMMIT;"
    )
    listing = "SELECT name, sql FROM sqlite_master ORDER BY name"
    monkeypatch.setattr(schema, "SCHEMA", schema.SCHEMA.replace("COMMIT;", added))
    before = files.contents()

    with closing(Database(file_for(files.location, "forager"), writable=False)) as reader:
        assert reader.run("SELECT * FROM later") == []
    assert files.contents() == before
    migrate(files)
    with closing(sqlite3.connect(":memory:")) as new:
        assert files.run(listing) == new.executescript(schema.SCHEMA).execute(listing).fetchall()


def test_commands_leave_a_store_in_format_1_and_its_messages_outlast_the_migration(old, project):
    def ask(*words):
        return project.ask(*words, "--store", old.location)

    before = old.contents()
    for words in (
        ["status"],
        ["pages"],
        ["why", "http://news.test/old"],
        ["seeds", "list"],
        ["copy", "copied"],
    ):
        assert ask(*words)
    assert old.contents() == before
    (project.directory / "seeds.txt").write_text("http://more.test/")
    ask("seeds", "import", "seeds.txt")
    ask("submit", "http://news.test/more")
    assert old.version() == 1

    with closing(open_for_crawl(old.location, "forager")) as store:
        assert [message["kind"] for _, message in store.inbox(0, 9)] == ["fetch", "seeds", "fetch"]


@pytest.mark.skipif(sys.platform != "linux", reason="root's rights are given up in Linux's way")
def test_format_1_is_read_on_a_read_only_disk(files, project):
    project.ask("index", "--store", files.location)
    protect(Path(files.location))
    answers = {
        ("pages",): "/story",
        ("why", "http://news.test/old"): "redirect",
        ("search", "story"): "/story",
    }

    for words, answer in answers.items():
        run = project.start("forager", *words, "--store", files.location, prepare=obey_permissions)
        assert answer in run.wait().succeeded().out


def test_a_copy_is_migrated_as_its_source_would_be(old, project, tmp_path):
    copied = Files(tmp_path / "copied")
    project.ask("copy", copied.location, "--store", old.location)
    for store in (old, copied):
        migrate(store)
        migrate(store, "orders")

    ours, theirs = kept.records(copied.location), kept.records(old.location)
    for spider in ("forager", "orders"):
        assert ours[spider]["facts"] == theirs[spider]["facts"] | {"unfinished_copy": None}
        assert ours[spider]["documents"] == theirs[spider]["documents"]
        assert [r["memo"] for r in ours[spider]["entries"].values()] == [
            r["memo"] for r in theirs[spider]["entries"].values()
        ]


def history(location):
    with Collection(location) as collection:
        changes = list(collection.changes())
        pages = sorted(page.url for page in collection.pages(at=changes[len(changes) // 2].at))
        return changes, pages, collection.latest_changes(2, changes[-1].at)


def test_each_page_has_the_same_change_before_and_after(old):
    changes, pages, latest = before = history(old.location)
    migrate(old)
    migrate(old, "orders")

    assert history(old.location) == before
    assert (pages, latest) == (sorted(one.url for one in changes[: len(changes) // 2 + 1]), changes[-2:-4:-1])
    with Collection(old.location) as collection, Collection(old.location, "orders") as orders:
        fetched = {page.url: page.fetched_at[:19] for page in collection.pages()}
        assert sorted((one.url, one.at[:19]) for one in changes) == sorted(fetched.items())
        with pytest.raises(ForagerError, match="Only a crawl by the forager spider"):
            orders.changes()


def migrate_until_killed(old, calls):
    """Die after so many statements or scripts, so also in the middle of a transaction."""
    owner, numbers = Connection if is_redis(old.location) else Database, count(1)
    run = owner.run

    def run_and_die(*arguments):
        result = run(*arguments)
        if next(numbers) == calls:
            os.kill(os.getpid(), SIGKILL)
        return result

    owner.run = run_and_die
    migrate(old)


def test_a_kill_at_any_point_leaves_format_1_or_is_made_good(old, monkeypatch):
    monkeypatch.setattr(base, "PORTION", 10)
    untouched, read_before = old.contents(), kept.records(old.location)["forager"]["entries"]
    migrate(old)
    whole, log, left = kept.records(old.location), history(old.location), set()

    for calls in count(1):
        old.restore()
        (process := processes.Process(target=migrate_until_killed, args=(old, calls))).start()
        process.join()
        if process.exitcode == 0:
            break
        assert process.exitcode == -SIGKILL
        left.add((old.version(), is_outdated(old.location)))
        assert old.version() == VERSION or old.contents() == untouched
        assert kept.records(old.location)["forager"]["entries"] == read_before
        if is_redis(old.location):
            old.client.pexpire("forager:forager:migration", 1)  # spares the test the wait
        migrate(old)
        assert (kept.records(old.location), history(old.location)) == (whole, log)

    assert left == {(1, True), (VERSION, True), (VERSION, False)}


def test_of_processes_that_open_it_at_once_one_migrates(old, monkeypatch):
    def tally(store):
        time.sleep(0.1)  # the others arrive meanwhile
        yield Batch(tallies={"migrations": 1})

    def open_with_the_others():
        together.wait()
        try:
            with closing(open_for_crawl(old.location, "forager")) as store:
                assert not store.crawl_state()["migrating"]
        except ForagerError as error:
            if "in use by another crawl" not in str(error):  # a file is for one crawl at a time
                raise

    monkeypatch.setattr(migration, "STEPS", (tally, *migration.STEPS))
    together = processes.Barrier(3)
    started = [processes.Process(target=open_with_the_others) for _ in range(3)]
    for process in started:
        process.start()
    for process in started:
        process.join()

    assert [process.exitcode for process in started] == [0, 0, 0]
    assert kept.records(old.location)["forager"]["facts"]["migrations"] == 1


def test_a_worker_that_stalls_beyond_its_lock_writes_no_more(keys, monkeypatch):
    def stall(store):
        time.sleep(0.1)
        yield Batch(crawl_state={"late": True})

    monkeypatch.setattr(on_redis, "_LOCK_LIFE", 0.05)
    monkeypatch.setattr(migration, "STEPS", (stall, *migration.STEPS))

    with pytest.raises(ForagerError, match="no longer owned"):
        migrate(keys)
    assert is_outdated(keys.location)
    assert not keys.client.hexists("forager:forager:facts", "late")


def test_a_file_is_not_migrated_under_a_crawl(files):
    before = files.contents()

    with lock(file_for(files.location, "forager")), pytest.raises(ForagerError, match="in use"):
        migrate(files)
    assert files.contents() == before


def test_redis_is_not_migrated_under_a_worker_that_renews_its_lease(keys):
    before = keys.contents()
    keys.client.zadd(WORKERS, {"earlier": time.time() + 30})

    with ThreadPoolExecutor() as threads:
        opening = threads.submit(migrate, keys)
        while not opening.done():
            keys.client.zadd(WORKERS, {"earlier": time.time() + 30})
    with pytest.raises(ForagerError, match="Workers of an earlier scrapy-forager"):
        opening.result()
    migrate(keys, "orders")
    keys.client.delete(WORKERS)

    assert (keys.version(), keys.version("orders")) == (1, VERSION)
    own = [
        [part for part in parts if part[1].startswith("forager:forager:")]
        for parts in (before, keys.contents())
    ]
    assert own[0] == own[1]


def test_a_silent_worker_is_waited_for_and_cannot_join_again(keys):
    keys.client.zadd(WORKERS, {"earlier": time.time() + 0.5})
    keys.client.hset("forager:forager:worker:earlier", "serial", 7)

    migrate(keys)

    assert (keys.version(), keys.client.exists(WORKERS, "forager:forager:worker:earlier")) == (VERSION, 0)
    with pytest.raises(ResponseError, match="WRONGTYPE"):
        keys.client.hget("forager:forager:duties", "opening")  # as format 1's script does to join


def test_what_format_1_had_stopped_as_a_trap_is_judged_anew(tmp_path):
    reasons = ["trap: a run of pages brought nothing new", "out-of-scope"]
    records = [
        UrlRecord(f"http://a.test/{key}", "a.test", key=key, state=State.SKIPPED, reason=read_reason(reason))
        for key, reason in enumerate(reasons)
    ]
    with closing(open_for_crawl(str(tmp_path), "forager")) as store:
        store.commit(Batch(records), lambda *_: 0.0)

        migration.migrate(store, "the store")

        assert [(one.state, one.waiting) for one in store.each(State.QUEUED, State.SKIPPED)] == [
            (State.QUEUED, True),
            (State.SKIPPED, False),
        ]
