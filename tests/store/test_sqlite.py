"""What is peculiar to a store in a file: old libraries, and readers beside a crawl."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from scrapy_forager import ForagerError
from scrapy_forager.model.records import Batch, Document, State, UrlRecord
from scrapy_forager.store import open_for_crawl, open_for_reading

PACKAGE = Path(__file__).parents[2]


def pretend(monkeypatch, *version):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    monkeypatch.setattr(sqlite3, "sqlite_version", ".".join(map(str, version)))


@pytest.mark.parametrize(
    "source", ["store/schema.py", "store/database.py", "store/sqlite.py", "search/catalogue.py"]
)
def test_no_statement_uses_what_came_after_sqlite_3_33(source):
    later = ["ON CONFLICT DO", "RETURNING", "MATERIALIZED", "DROP COLUMN", "STRICT", "->>", "unixepoch("]
    later += ["RIGHT JOIN", "FULL JOIN", "DISTINCT FROM", "unhex(", "jsonb"]
    assert [words for words in later if words in (PACKAGE / source).read_text()] == []


def test_too_old_a_sqlite_is_named(monkeypatch, tmp_path):
    pretend(monkeypatch, 3, 31, 1)
    with pytest.raises(ForagerError, match=r"needs SQLite 3\.33 or later, and this Python has 3\.31\.1"):
        open_for_crawl(str(tmp_path), "spider")


def test_sqlite_3_34_reads_and_writes_a_store_whose_triggers_it_cannot_parse(monkeypatch, tmp_path):
    location = str(shutil.copytree(PACKAGE / "tests/stores/1/sqlite", tmp_path / "store"))
    file = Path(location, "forager.forager.sqlite3")
    before = file.read_bytes()
    pretend(monkeypatch, 3, 34, 1)

    with closing(open_for_reading(location)) as reader:
        assert list(reader.all_documents())
    assert file.read_bytes() == before
    with closing(open_for_crawl(location, "forager")) as store:
        queued = [
            UrlRecord("http://new/", "new", key=key, state=State.QUEUED, waiting=True) for key in (1, 2)
        ]
        store.commit(Batch(queued), max)
        assert store.heads({"new": 5})["new"][0] == 2

    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not db.execute("SELECT 1 FROM sqlite_master WHERE sql LIKE '%ON CONFLICT DO%'").fetchall()


READS = {
    "documents": lambda store: store.all_documents(),
    "site state": lambda store: store.all_site_state("kind"),
    "records": lambda store: store.each(State.STORED),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_stalled_reader_does_not_keep_the_log_from_being_emptied(tmp_path, read):
    keys = [-(2**63) + 1, *range(600), 2**63 - 1]
    batch = Batch(
        [UrlRecord(f"http://a/{key}", "a", key=key, state=State.STORED) for key in keys],
        documents=[Document(key, key, (), {}) for key in keys],
        site_state={f"kind {key}": 1 for key in keys} | {"kinds 1": 1, "a 1": 1},
    )
    with closing(open_for_crawl(str(tmp_path), "spider")) as store:
        store.commit(batch, max)
        with closing(open_for_reading(str(tmp_path))) as reader:
            next(stalled := read(reader))
            store.commit(batch, max)

            with closing(sqlite3.connect(tmp_path / "spider.forager.sqlite3", timeout=0)) as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            assert (tmp_path / "spider.forager.sqlite3-wal").stat().st_size == 0
            assert len(list(stalled)) == len(keys) - 1


def test_bands_are_found_and_dropped_whether_or_not_they_have_joined_the_large_table(tmp_path, monkeypatch):
    monkeypatch.setattr("scrapy_forager.store.sqlite._MOST_NEW_BANDS", 4)
    bands = (-(2**63), 0, 2**63 - 1)
    with closing(open_for_crawl(str(tmp_path), "spider")) as store:
        for key in (5, 4, 3, 2, 1):
            store.commit(Batch(documents=[Document(key, key, bands, {})]))
        assert store.sharing(bands, 4) == [[1, 2, 3, 4]] * 3
        store.commit(Batch(dropped_documents=[1, 5]))
        assert store.sharing(bands, 9) == [[2, 3, 4]] * 3
