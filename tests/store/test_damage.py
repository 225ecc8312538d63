"""One damaged record costs no more than itself, in commands and in a crawl."""

import random
import sqlite3
from contextlib import closing

import pytest

from scrapy_forager.model.records import Batch, Document, HostNote, State, UrlRecord
from scrapy_forager.pages.urls import url_key
from scrapy_forager.store import open_for_crawl, open_for_reading
from scrapy_forager.store.format import RECORD_ROW
from scrapy_forager.store.packing import pack, unpack
from scrapy_forager.store.redis.rows import VERSION_SIZE, pack_key
from support.sites import page, paths

NAMED = "Passing over a damaged record"
JUNK = b'\xc1\xff{"'


class OnSqlite:
    def __init__(self, directory):
        self.location = str(directory)
        self.file = directory / "forager.forager.sqlite3"

    def spoil(self, table, column, key, value):
        named = {"lore": "name", "facts": "name", "hosts": "name"}.get(table, "key")
        with closing(sqlite3.connect(self.file)) as db, db:
            assert db.execute(f"UPDATE {table} SET {column} = ? WHERE {named} = ?", (value, key)).rowcount


class OnRedis:
    def __init__(self, server):
        self.location, self._client = server.url, server.client

    def spoil(self, table, column, key, value):
        name = f"forager:forager:{'host_memos' if table == 'hosts' else table}"
        field = pack_key(key) if isinstance(key, int) else key
        row = self._client.hget(name, field)
        assert row is not None
        if table == "entries":
            values = unpack(row[VERSION_SIZE:])
            values[RECORD_ROW.names.index(column)] = value
            value = row[:VERSION_SIZE] + pack(values)
        self._client.hset(name, field, value)


@pytest.fixture(params=["sqlite", "redis"])
def disk(request, project):
    on_redis = request.param == "redis"
    return OnRedis(request.getfixturevalue("redis_server")) if on_redis else OnSqlite(project.store)


def batch(text="text"):
    parts = {
        "state": State.QUEUED,
        "waiting": True,
        "metadata": "{}",
        "history": '[[1, "stored", "fetched"]]',
    }
    return Batch(
        [UrlRecord(f"http://a/{key}", "a", key=key, **parts) for key in (1, 2, 3)],
        links={key: [key, 1] for key in (1, 2, 3)},
        documents=[Document(key, key, (key,), {"text": text}) for key in (1, 2, 3)],
        hosts=[HostNote("a", 0, {})],
        crawl_state={"one": 1, "two": 2},
        site_state={"kind one": 1, "kind two": 2},
    )


CASES = {
    "a page of junk": ("documents", "fields", 2, JUNK, "http://a/2"),
    "an empty page": ("documents", "fields", 2, b"", "http://a/2"),
    "a page that decodes to a number": ("documents", "fields", 2, b"\x01", "http://a/2"),
    "a page's bands": ("documents", "bands", 2, "@[1,", "http://a/2"),
    "metadata that is cut short": ("entries", "memo", 2, '{"etag', "http://a/2"),
    "metadata of bytes": ("entries", "memo", 2, JUNK, "http://a/2"),
    "a history that is cut short": ("entries", "history", 2, "[[1,", "http://a/2"),
    "a history of another shape": ("entries", "history", 2, "7", "http://a/2"),
    "a state": ("entries", "state", 2, "qu#ued", "2"),
    "links": ("links", "targets", 2, JUNK, "key 2"),
    "a host's metadata": ("hosts", "memo", "a", JUNK, "host 'a'"),
    "crawl state": ("facts", "value", "two", JUNK, "two"),
    "site state": ("lore", "value", "kind two", "{", "kind two"),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_damaged_record_is_named_and_can_be_written_anew(disk, caplog, case):
    def read_all(store):
        edges = store.edges(None, 10)
        assert edges.counts.sum() == len(edges.targets) >= 4
        assert {1, 3} <= {document.key for document in store.all_documents()}
        assert {1, 3} <= store.links([1, 2, 3]).keys()
        assert {1, 3} <= {record.key for record in store.each(*State)}
        assert all(record.read_metadata() == {} for record in store.records([1, 2, 3]).values())
        assert store.crawl_state()["one"] == dict(store.all_site_state("kind"))["one"] == 1
        assert store.site_state(["kind one", "kind two"])["kind one"] == 1
        assert [host.metadata for host in store.hosts()] == [{}]
        assert store.counts()["a"][State.QUEUED] >= 2

    with closing(open_for_crawl(disk.location, "forager")) as store:
        store.commit(batch(), max)
    disk.spoil(*case[:4])

    with closing(open_for_crawl(disk.location, "forager")) as store:
        read_all(store)
        assert case[4] in caplog.messages[0]
        waiting, records = store.heads({"a": 5})["a"]
        assert waiting == len(records) >= 2
        store.commit(batch(), max)
    caplog.clear()
    with closing(open_for_reading(disk.location)) as store:
        read_all(store)
        assert len(list(store.all_documents())) == store.counts()["a"][State.QUEUED] == 3
    assert NAMED not in caplog.text


def test_a_bad_sector_under_one_page_spares_the_others(tmp_path, caplog):
    disk, pages = OnSqlite(tmp_path), batch()
    text = pages.documents[1].fields["text"] = random.Random(1).randbytes(
        40_000
    )  # which no compression alters
    with closing(open_for_crawl(disk.location, "forager")) as store:
        store.commit(pages, max)
    content = bytearray(disk.file.read_bytes())
    sector = content.index(text[20_000:20_016]) // 4096 * 4096
    content[sector : sector + 4096] = bytes(4096)
    disk.file.write_bytes(content)

    with closing(open_for_reading(disk.location)) as store:
        assert [document.key for document in store.all_documents()] == [1, 3]
    assert "http://a/2" in caplog.text


def test_commands_and_the_next_crawl_get_past_damaged_records(disk, project, serve, tmp_path):
    names = ["text", "memo", "history", "state", "whole"]
    site = {"/": page("home", *names)} | {f"/{name}": page(name) for name in names}
    server = serve(site)
    settings = {"FORAGER_STORE": disk.location, "FORAGER_SEARCH_DIR": str(tmp_path / "index")}
    project.crawl(seeds=server.url("a.test"), settings=settings)
    url = {name: server.url("a.test", f"/{name}") for name in names}
    disk.spoil("documents", "fields", url_key(url["text"]), JUNK)
    for column in names[1:4]:
        disk.spoil("entries", column, url_key(url[column]), '{"')

    def command(*words):
        return project.start("forager", *words, settings=settings).wait().succeeded()

    listing = command("pages")
    assert len(listing.out.splitlines()) == 5
    assert [NAMED in line and url["text"] in line for line in listing.log.splitlines()] == [True]
    for name in ("memo", "history"):
        answer = command("why", url[name])
        assert ("stored" in answer.out, url[name] in answer.log) == (True, True)
    for words in (["status"], ["report", "-o", "report.html"], ["index"], ["copy", tmp_path / "copy"]):
        command(*words)
    assert url["whole"] in command("search", "whole").out

    site |= {f"/{name}": page(f"{name} anew") for name in names}
    command("submit", *url.values())
    again = project.crawl(settings=settings)

    assert paths(again.items) == sorted(f"/{name}" for name in names)
    assert NAMED in again.log
    healed = command("pages")
    assert (len(healed.out.splitlines()), healed.log, command("report", "-o", "report.html").log) == (
        6,
        "",
        "",
    )
