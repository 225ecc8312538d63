"""What the index knows of each page besides its words.

Ranks and hits change far more often than texts, and tantivy can only replace a whole page, so they are kept
here. A page stays `pending` until tantivy has committed it, which lets an interrupted update be finished.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from scrapy_forager.store import read_only

_FILE = "catalogue.sqlite3"
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE pages (key INTEGER PRIMARY KEY, version, site, rank, quality, hits, tier, dated, url);
CREATE INDEX by_url ON pages (url);
CREATE TABLE sites (site PRIMARY KEY, authority) WITHOUT ROWID;
CREATE TABLE anchors (source, target, label, PRIMARY KEY (source, target, label)) WITHOUT ROWID;
CREATE INDEX by_target ON anchors (target);
CREATE TABLE moves (key INTEGER PRIMARY KEY, target);
CREATE INDEX by_destination ON moves (target);
CREATE TABLE pending (key INTEGER PRIMARY KEY);
"""
_GIVEN = "(SELECT value FROM json_each(?))"
_MOST_REPEATS = 3  # of one anchor
_MOST_ANCHORS = 200


class PageRow(NamedTuple):
    version: float  # when its text last changed
    site: str
    rank: float
    quality: float
    hits: int
    tier: int = 0


class Signals(NamedTuple):
    site: str
    rank: float
    quality: float
    hits: int
    tier: int
    dated: float | None  # when it was published or seen to change
    authority: float


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self._path = path = folder / _FILE
        self._stamp: object = None  # of the file, if it is read without locks
        self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, check_same_thread=False)
        try:
            self._db.execute("PRAGMA user_version")  # the first read opens the side files
        except sqlite3.DatabaseError as error:
            self._db.close()
            if not read_only.is_refusal(error):
                raise
            self._stamp = read_only.stamp(path)
            self._db = read_only.connect(path, check_same_thread=False)
        self._db.execute("PRAGMA mmap_size = 1000000000")  # a query reads rows from all over the file

    def is_outdated(self) -> bool:
        return self._stamp is not None and self._stamp != read_only.stamp(self._path)

    @staticmethod
    def create(folder: Path) -> None:
        (folder / _FILE).touch(mode=0o600)
        catalogue = Catalogue(folder)
        catalogue._db.executescript(_SCHEMA)
        catalogue.close()

    def close(self) -> None:
        self._db.close()

    def commit(self) -> None:
        self._db.commit()

    def signals(self, keys: Collection[int]) -> dict[int, tuple[str, Signals]]:
        """Each page's URL and signals."""
        rows = self._db.execute(
            f"SELECT key, url, {', '.join(Signals._fields)} FROM pages JOIN sites USING (site)"
            f" WHERE key IN {_GIVEN}",
            [json.dumps(list(keys))],
        )
        return {row[0]: (row[1], Signals._make(row[2:])) for row in rows}

    def versions(self, keys: Collection[int]) -> dict[int, float]:
        sql = f"SELECT key, version FROM pages WHERE key IN {_GIVEN}"
        return dict(self._db.execute(sql, [json.dumps(list(keys))]))

    def has(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM pages WHERE url = ?", [url]).fetchall())

    def has_several_sites(self) -> bool:
        return len(self._db.execute("SELECT 1 FROM sites LIMIT 2").fetchall()) > 1

    def rows(self) -> dict[int, PageRow]:
        rows = self._db.execute(f"SELECT key, {', '.join(PageRow._fields)} FROM pages")
        return {row[0]: PageRow._make(row[1:]) for row in rows}

    def put(self, key: int, row: PageRow, dated: float | None, url: str) -> None:
        self._db.execute("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (key, *row, dated, url))
        self.set_pending([key])

    def revise(self, rows: Mapping[int, PageRow]) -> None:
        self._db.executemany(
            "UPDATE pages SET rank = ?, quality = ?, hits = ?, tier = ? WHERE key = ?",
            ((page.rank, page.quality, page.hits, page.tier, key) for key, page in rows.items()),
        )

    def remove(self, key: int) -> None:
        self._db.execute("DELETE FROM pages WHERE key = ?", [key])
        self.set_anchors(key, set())
        self.set_pending([key])

    def set_authorities(self, authorities: Mapping[str, float]) -> None:
        if authorities != dict(self._db.execute("SELECT * FROM sites")):
            self._db.execute("DELETE FROM sites")
            self._db.executemany("INSERT INTO sites VALUES (?, ?)", authorities.items())

    def set_anchors(self, source: int, anchors: set[tuple[int, str]]) -> None:
        before = set(self._db.execute("SELECT target, label FROM anchors WHERE source = ?", [source]))
        if differing := before ^ anchors:
            self._db.execute("DELETE FROM anchors WHERE source = ?", [source])
            self._db.executemany("INSERT INTO anchors VALUES (?, ?, ?)", ((source, *a) for a in anchors))
            self._db.execute(
                "INSERT OR IGNORE INTO pending SELECT pages.key FROM json_each(?) LEFT JOIN moves"
                " ON moves.key = value JOIN pages ON pages.key = coalesce(target, value)",
                [json.dumps([target for target, _ in differing])],
            )

    def set_moves(self, moves: Mapping[int, int]) -> None:
        """Say for which page each redirect and duplicate stands."""
        before, after = set(self._db.execute("SELECT * FROM moves")), set(moves.items())
        self._db.executemany("DELETE FROM moves WHERE key = ? AND target = ?", before - after)
        self._db.executemany("INSERT INTO moves VALUES (?, ?)", after - before)
        self.set_pending(target for _, target in before ^ after)

    def anchors(self, keys: Collection[int]) -> dict[int, list[str]]:
        """The commonest words under which other pages link to each page, by whatever address."""
        rows = self._db.execute(
            "WITH addresses (page, address) AS (SELECT value, value FROM json_each(?1) UNION ALL"
            " SELECT target, moves.key FROM json_each(?1) JOIN moves ON target = value)"
            " SELECT page, label, count(*) FROM addresses JOIN anchors ON target = address"
            " WHERE source != page GROUP BY 1, 2 ORDER BY 3 DESC, 2",
            [json.dumps(list(keys))],
        )
        anchors: dict[int, list[str]] = defaultdict(list)
        for key, text, count in rows:
            if len(anchors[key]) < _MOST_ANCHORS:
                anchors[key] += [text] * min(count, _MOST_REPEATS)
        return anchors

    def links(self, sources: Collection[int], targets: Collection[int]) -> list[tuple[int, int, str]]:
        """The source, target and words of each link from the former to the latter, by whatever address."""
        return self._db.execute(
            "SELECT source, coalesce(moves.target, anchors.target) AS page, label FROM anchors"
            f" LEFT JOIN moves ON key = anchors.target WHERE source IN {_GIVEN} AND page IN {_GIVEN}",
            [json.dumps(list(sources)), json.dumps(list(targets))],
        ).fetchall()

    def pending(self) -> list[tuple[int, int | None]]:
        """Keys with their tiers, which keeps a tier's pages together in the index. None is for removal."""
        sql = "SELECT key, tier FROM pending LEFT JOIN pages USING (key) ORDER BY tier, key"
        return self._db.execute(sql).fetchall()

    def set_pending(self, keys: Iterable[int]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO pending VALUES (?)", zip(keys))

    def settle(self, keys: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM pending WHERE key = ?", zip(keys))
