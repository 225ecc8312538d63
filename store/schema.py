"""The SQLite format. A change to it needs a new VERSION. A migrated file gains new tables, indexes and
triggers from here; a new column needs more.
"""

import sqlite3
from contextlib import closing

from scrapy_forager.store.format import CRAWL_STATE, METADATA, RECORDS, SITE_STATE, VERSION

APPLICATION_ID = int.from_bytes(b"FRGR")
OLDEST_SQLITE = (3, 33)  # for UPDATE FROM and sqlite_schema

SCHEMA = f"""
BEGIN;
CREATE TABLE {CRAWL_STATE} (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE {SITE_STATE} (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE inbox (number INTEGER PRIMARY KEY AUTOINCREMENT, message TEXT NOT NULL);

CREATE TABLE {RECORDS} (
    key INTEGER PRIMARY KEY,
    url_key INTEGER,
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    depth INTEGER NOT NULL,
    number INTEGER NOT NULL,
    rank REAL NOT NULL,
    past_rank REAL NOT NULL,
    cash REAL NOT NULL,
    backlinks INTEGER NOT NULL,
    votes REAL NOT NULL,
    bloat INTEGER NOT NULL,
    shares REAL NOT NULL,
    seed_priority INTEGER NOT NULL,
    promise REAL NOT NULL,
    detours INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    waiting INTEGER NOT NULL,
    trust INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    score REAL NOT NULL,
    via INTEGER,
    target INTEGER,
    similarity REAL,
    due REAL,
    failures INTEGER NOT NULL,
    strikes INTEGER NOT NULL,
    history TEXT,
    {METADATA} TEXT,
    request TEXT
);
CREATE INDEX first_visits ON {RECORDS} (host, priority DESC, score DESC) WHERE waiting AND state = 'queued';
CREATE INDEX returns ON {RECORDS} (host, priority DESC, score DESC) WHERE waiting AND state != 'queued';
CREATE INDEX due ON {RECORDS} (due) WHERE due IS NOT NULL AND NOT waiting;
CREATE INDEX copies ON {RECORDS} (target) WHERE state = 'duplicate';
CREATE INDEX by_url ON {RECORDS} (url_key) WHERE url_key IS NOT NULL;

CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    waiting INTEGER NOT NULL DEFAULT 0,
    priority INTEGER NOT NULL DEFAULT 0,
    score REAL NOT NULL DEFAULT 0,
    resume_at REAL NOT NULL DEFAULT 0,
    {METADATA} TEXT NOT NULL DEFAULT '{{}}'
) WITHOUT ROWID;
CREATE INDEX best_hosts ON hosts (priority DESC, score DESC) WHERE waiting > 0;

CREATE TRIGGER count_new AFTER INSERT ON {RECORDS} WHEN new.waiting BEGIN
    INSERT INTO hosts (name, waiting) VALUES (new.host, 1)
        ON CONFLICT (name) DO UPDATE SET waiting = waiting + 1;
END;
CREATE TRIGGER count_changed AFTER UPDATE OF waiting, host ON {RECORDS}
WHEN new.waiting != old.waiting OR new.host != old.host BEGIN
    UPDATE hosts SET waiting = waiting - old.waiting WHERE name = old.host;
    INSERT INTO hosts (name, waiting) VALUES (new.host, new.waiting)
        ON CONFLICT (name) DO UPDATE SET waiting = waiting + new.waiting;
END;

-- targets: the keys that the page links to, eight bytes each, little-endian
CREATE TABLE links (key INTEGER PRIMARY KEY, targets BLOB NOT NULL);
-- All its links, followed or not. wording: their addresses and texts, as page_links.py packs them
-- Rows are appended: in the order of their keys, most would split a page.
CREATE TABLE page_links (key INTEGER NOT NULL UNIQUE, targets BLOB NOT NULL, wording BLOB NOT NULL);

-- at: microseconds
CREATE TABLE changes (
    key INTEGER NOT NULL,
    url TEXT NOT NULL,
    change TEXT NOT NULL,
    reason TEXT,
    version INTEGER NOT NULL,
    at INTEGER PRIMARY KEY
);
CREATE INDEX changes_by_page ON changes (key);

-- earlier: MessagePack in Zstandard
CREATE TABLE versions (key INTEGER PRIMARY KEY, earlier BLOB NOT NULL);

-- bands: JSON; fields: MessagePack, in Zstandard since format 2
CREATE TABLE documents (
    key INTEGER PRIMARY KEY, source INTEGER NOT NULL, bands TEXT NOT NULL, fields BLOB NOT NULL
);
CREATE TABLE bands (band INTEGER, key INTEGER, PRIMARY KEY (band, key)) WITHOUT ROWID;
-- Bands are random, so in a large table each would rewrite a page. They wait here to join it in runs.
CREATE TABLE new_bands (band INTEGER, key INTEGER, PRIMARY KEY (band, key)) WITHOUT ROWID;

CREATE TRIGGER add_bands AFTER INSERT ON documents BEGIN
    INSERT OR IGNORE INTO new_bands SELECT value, new.key FROM json_each(new.bands);
END;
CREATE TRIGGER drop_bands AFTER DELETE ON documents BEGIN
    DELETE FROM bands WHERE key = old.key AND band IN (SELECT value FROM json_each(old.bands));
    DELETE FROM new_bands WHERE key = old.key AND band IN (SELECT value FROM json_each(old.bands));
END;

PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


def lacking(connection: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """The kind, name and SQL of what a file lacks, and of the triggers that it spells otherwise."""
    listing = "SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL"
    present = {name: sql for _, name, sql in connection.execute(listing)}
    with closing(sqlite3.connect(":memory:")) as model:
        return [
            (kind, name, sql)
            for kind, name, sql in model.executescript(SCHEMA).execute(listing)
            if name not in present or (kind == "trigger" and present[name] != sql)
        ]
