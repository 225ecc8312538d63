"""The store on SQLite."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import (
    Batch,
    Document,
    HostQueue,
    LogEntry,
    Message,
    PageLinks,
    State,
    UrlRecord,
    Versions,
)
from scrapy_forager.store import page_links
from scrapy_forager.store.base import Edges, HostRater, Nodes, Store, best_alone
from scrapy_forager.store.damage import UNREADABLE, Damage, as_fields
from scrapy_forager.store.database import CorruptError, Database
from scrapy_forager.store.directory import is_locked, lock
from scrapy_forager.store.format import (
    CHANGE_ROW,
    CRAWL_STATE,
    METADATA,
    MIGRATING,
    RECORD_ROW,
    RECORDS,
    SIGNALS_ROW,
    SITE_STATE,
    STATES,
    Layout,
    record_from_row,
)
from scrapy_forager.store.migration import migrate, upgrade
from scrapy_forager.store.packing import compress, decompress, pack, unpack

# Most records are of links that are not followed, which are alike but for these few columns.
_OWN = Layout(key="key", url="url", host="host", depth="depth", number="number", via="via")
_SHARED = RECORD_ROW.without(_OWN)
# JSON cannot hold a BLOB, so one in a damaged row would fail the whole statement.
_TEXTS = ("url", "host", "state", "reason", "request", "history", METADATA)
_READ = ", ".join(f"CAST({name} AS TEXT)" if name in _TEXTS else name for name in RECORD_ROW.names)
_VALUE = "name, CAST(value AS TEXT)"
_HOST = f"name, waiting, CAST({METADATA} AS TEXT)"
_URL_AT, _STATE_AT = map(RECORD_ROW.names.index, ("url", "state"))
# OR ROLLBACK spares SQLite a rollback journal for undoing the one statement.
_SAVE_RECORDS = (
    f"INSERT OR ROLLBACK INTO {RECORDS} ({', '.join(_SHARED.names + _OWN.names)}) {{}}"
    " ON CONFLICT (key) DO UPDATE SET "
    f"{', '.join(f'{name} = excluded.{name}' for name in RECORD_ROW.names if name != 'key')}"
)
_SAVE_ALIKE = _SAVE_RECORDS.format(f"SELECT {'?, ' * len(_SHARED.names)}* FROM ({{}}) WHERE true")
_SAVE_SIGNALS = (
    f"UPDATE OR ROLLBACK {RECORDS} SET "
    + ", ".join(f"{name} = column{at}" for at, name in enumerate(SIGNALS_ROW.names[1:], 2))
    + " FROM ({}) WHERE key = column1"
)
_CHANGE = ", ".join(CHANGE_ROW.names)
_GIVEN = "(SELECT value FROM json_each(?))"
_CODE = "substr(reason, 1, instr(reason || ':', ':') - 1)"
_BEST_FIRST = "ORDER BY priority DESC, score DESC"
_BEST_OF_EACH = " UNION ALL ".join(
    f"SELECT * FROM (SELECT {{0}} FROM {RECORDS} WHERE host = name AND waiting AND state {kind} 'queued'"
    f" {_BEST_FIRST} LIMIT {{1}})"
    for kind in ("=", "!=")
)
_WORTH_A_STATEMENT = 64  # records
_RANK_SCALE = 2**20
_BEFORE_ALL_KEYS = -(2**63)
_MOST_NEW_BANDS = 100_000
_BAND_STRETCH = 2**64 // 32


class SqliteStore(Store):
    def __init__(self, path: Path, *, writable: bool) -> None:
        self._path = path
        self._damage = Damage()
        # One process holds the whole file, so its leases need not outlive it.
        self._leased: set[str] = set()
        self._band_starts = cycle(range(_BEFORE_ALL_KEYS, 2**63, _BAND_STRETCH))
        with ExitStack() as held:
            if writable:
                held.enter_context(lock(path))
            self._db = held.enter_context(closing(Database(path, writable=writable)))
            if writable and self._db.is_earlier_format:
                self._db.begin_migration()
            marked = self._db.run(f"SELECT 1 FROM {CRAWL_STATE} WHERE name = ? AND value = 'true'", MIGRATING)
            if not writable:
                self.is_outdated = self._db.is_earlier_format or bool(marked)
            elif marked:
                migrate(self, str(path))
            self._held = held.pop_all()

    def close(self) -> None:
        self._held.close()

    def in_use(self) -> bool:
        return is_locked(self._path)

    def commit(self, batch: Batch, rate_host: HostRater = best_alone) -> None:
        db = self._db
        hosts = {record.host for record in batch.records}
        whole = {record.key: record for record in batch.records if record.key not in batch.rescored}
        rescored = (record for record in batch.records if record.key in batch.rescored)
        with db.transaction():
            self._save_records(whole)
            db.write(_SAVE_SIGNALS, list(map(SIGNALS_ROW.to_row, rescored)))
            db.write(
                "REPLACE INTO links {}",
                [(key, page_links.pack_targets(links)) for key, links in batch.links.items()],
            )
            self._save_page_links(batch.page_links)
            if batch.documents or batch.dropped_documents:
                self._save_documents(batch)
            db.write(
                f"INSERT INTO hosts (name, resume_at, {METADATA}) {{}} ON CONFLICT (name)"
                f" DO UPDATE SET resume_at = excluded.resume_at, {METADATA} = excluded.{METADATA}",
                [(note.name, note.resume_at, json.dumps(note.metadata)) for note in batch.hosts],
            )
            for table, values in ((CRAWL_STATE, batch.crawl_state), (SITE_STATE, batch.site_state)):
                db.write(f"REPLACE INTO {table} {{}}", [(name, json.dumps(v)) for name, v in values.items()])
            db.write(
                f"INSERT INTO {CRAWL_STATE} {{}}"
                " ON CONFLICT (name) DO UPDATE SET value = value + excluded.value",
                list(batch.tallies.items()),
            )
            if unlearned := [name for name, value in batch.site_state.items() if value is None]:
                db.run(f"DELETE FROM {SITE_STATE} WHERE name IN {_GIVEN}", _listed(unlearned))
            if batch.delivered:
                db.run(f"DELETE FROM inbox WHERE number IN {_GIVEN}", _listed(batch.delivered))
            if hosts:
                self._rate(hosts, rate_host)
            self._write_history(batch)

    def _save_records(self, records: Mapping[int, UrlRecord]) -> None:
        """Passing a value to SQLite costs more than storing it, so what many share is passed once."""
        alike = defaultdict(list)
        for key in sorted(records):
            alike[_SHARED.to_row(records[key])].append(_OWN.to_row(records[key]))
        others = []
        for shared, rows in alike.items():
            if len(rows) >= _WORTH_A_STATEMENT:
                self._db.write(_SAVE_ALIKE, rows, *shared)
            else:
                others += [shared + own for own in rows]
        self._db.write(_SAVE_RECORDS, others)

    def _save_documents(self, batch: Batch) -> None:
        db, rows = self._db, {document.key: _packed(document) for document in batch.documents}
        replaced = _listed([*batch.dropped_documents, *rows])
        # The trigger that drops a document's bands would fail on damaged ones.
        db.run(f"UPDATE documents SET bands = '[]' WHERE key IN {_GIVEN} AND NOT json_valid(bands)", replaced)
        db.run(f"DELETE FROM documents WHERE key IN {_GIVEN}", replaced)
        db.write("INSERT INTO documents {}", list(rows.values()))
        # A stretch of the new bands falls on few pages of the large table.
        while db.run("SELECT count(*) FROM new_bands")[0][0] > _MOST_NEW_BANDS:
            stretch = (start := next(self._band_starts)), start + _BAND_STRETCH - 1
            db.run("INSERT OR IGNORE INTO bands SELECT * FROM new_bands WHERE band BETWEEN ? AND ?", *stretch)
            db.run("DELETE FROM new_bands WHERE band BETWEEN ? AND ?", *stretch)

    def _write_history(self, batch: Batch) -> None:
        db = self._db
        if batch.versions:
            db.run(f"DELETE FROM versions WHERE key IN {_GIVEN}", _listed(batch.versions))
            rows = [(key, compress(pack(earlier))) for key, earlier in batch.versions.items() if earlier]
            db.write("INSERT INTO versions {}", rows)
        if batch.changes:
            [(last,)] = db.run("SELECT ifnull(max(at), 0) FROM changes")
            start = max(time.time_ns() // 1000, last) + 1
            timed = (one._replace(at=one.at or at) for at, one in enumerate(batch.changes, start))
            db.write(f"INSERT OR IGNORE INTO changes ({_CHANGE}) {{}}", list(map(CHANGE_ROW.to_row, timed)))

    def _save_page_links(self, pages: Mapping[int, PageLinks]) -> None:
        rows = [
            (key, page_links.pack_targets(links.keys), compress(page_links.pack_wording(key, links)))
            for key, links in pages.items()
            if links.keys
        ]
        self._db.write("REPLACE INTO page_links {}", rows)
        if emptied := [key for key, links in pages.items() if not links.keys]:
            self._db.run(f"DELETE FROM page_links WHERE key IN {_GIVEN}", _listed(emptied))

    def _rate(self, hosts: set[str], rate_host: HostRater) -> None:
        two_best = _BEST_OF_EACH.format("key, priority, score", 1)
        best = self._db.select(
            "name, hosts.waiting, best.priority, best.score",
            f"hosts JOIN {RECORDS} AS best ON key = (SELECT key FROM ({two_best})"
            f" {_BEST_FIRST} LIMIT 1) WHERE name IN {_GIVEN}",
            _listed(hosts),
        )
        self._db.write(
            "INSERT INTO hosts (name, priority, score) {}"
            " ON CONFLICT (name) DO UPDATE SET priority = excluded.priority, score = excluded.score",
            [(name, priority, rate_host(score, waiting)) for name, waiting, priority, score in best],
        )

    def start_afresh(self) -> None:
        with self._db.transaction():
            # What was unknown throughout the last run is not coming back.
            self._db.run(f"DELETE FROM {RECORDS} WHERE state = ?", State.UNKNOWN)
            self._db.run(
                f"UPDATE {RECORDS} SET state = ?, reason = '', waiting = 0, request = NULL, target = NULL,"
                " similarity = NULL, due = NULL",
                State.UNKNOWN,
            )
            self._db.run("UPDATE documents SET bands = '[]' WHERE NOT json_valid(bands)")
            for table in ("bands", "new_bands", "documents", "links", "page_links"):
                self._db.run(f"DELETE FROM {table}")

    def purge(self, keys: Collection[int]) -> None:
        # Earlier rewrites have left copies in free pages and within pages, so the whole file is written anew.
        self._db.run("PRAGMA temp_store = FILE")
        try:
            self._db.run("VACUUM")
        finally:
            self._db.run("PRAGMA temp_store = MEMORY")

    def empty_log(self) -> None:
        with closing(Database(self._path, writable=True)) as db:
            db.empty_log()

    def crawl_state(self) -> dict[str, Any]:
        return self._damage.decoded("crawl state", self._db.select(_VALUE, CRAWL_STATE))

    def site_state(self, names: Collection[str]) -> dict[str, Any]:
        rows = self._db.select(_VALUE, f"{SITE_STATE} WHERE name IN {_GIVEN}", _listed(names))
        return self._damage.decoded("site state", rows)

    def site_state_from(self, start: str) -> Iterator[tuple[str, Any]]:
        end = f"{start}\U0010ffff"
        for rows in self._db.in_order(_VALUE, SITE_STATE, "name >= ? AND name < ?", start, end):
            yield from self._damage.decoded("site state", rows).items()

    def send(self, messages: Sequence[Message]) -> None:
        with closing(Database(self._path, writable=True)) as db, db.transaction():
            db.write("INSERT INTO inbox (message) {}", [(json.dumps(message),) for message in messages])

    def inbox(self, after: int, limit: int) -> list[tuple[int, Message]]:
        source = "(SELECT * FROM inbox WHERE number > ? ORDER BY number LIMIT ?)"
        while rows := self._db.select("number, CAST(message AS TEXT)", source, after, limit):
            if messages := self._damage.decoded("message", rows):
                return list(messages.items())
            after = rows[-1][0]
        return []

    def lease(self, limit: int, now: float, above: tuple[int, float] | None = None) -> list[HostQueue]:
        rows = self._db.select(
            _HOST,
            f"(SELECT * FROM hosts INDEXED BY best_hosts WHERE waiting > 0 AND (priority, score) > (?, ?)"
            f" AND resume_at <= ? AND name NOT IN {_GIVEN} {_BEST_FIRST} LIMIT ?)",
            *(above or (_BEFORE_ALL_KEYS, 0)),
            now,
            _listed(self._leased),
            limit,
        )
        self._leased.update(row[0] for row in rows)
        return [self._damage.host_queue(*row) for row in rows]

    def release(self, hosts: Collection[str]) -> None:
        self._leased.difference_update(hosts)

    def wake_hosts(self) -> None:
        self._db.run("UPDATE hosts SET resume_at = 0 WHERE resume_at > 0")

    def heads(self, limits: Mapping[str, int]) -> dict[str, tuple[int, list[UrlRecord]]]:
        heads: dict[str, tuple[int, list[UrlRecord]]] = {host: (0, []) for host in limits}
        by_limit = defaultdict(list)
        for host, limit in limits.items():
            # A LIMIT cannot vary by row. Rounding up leaves few statements to run.
            by_limit[1 << (limit - 1).bit_length()].append(host)
        for limit, hosts in by_limit.items():
            rows = self._db.select(
                f"name, waiting, json((SELECT json_group_array(json_array({_READ})) FROM"
                f" ({_BEST_OF_EACH.format('*', '?1')})))",
                f"hosts WHERE name IN {_GIVEN}",
                limit,
                _listed(hosts),
            )
            for host, waiting, best in rows:
                first = [row for row in best if row[_STATE_AT] == State.QUEUED]
                returns, most = best[len(first) :], limits[host]
                heads[host] = waiting, self._records(first[:most] + returns[:most])
        return heads

    def next_resume(self) -> float | None:
        [(soonest,)] = self._db.run(
            f"SELECT min(resume_at) FROM hosts WHERE waiting > 0 AND name NOT IN {_GIVEN}",
            _listed(self._leased),
        )
        return None if soonest is None else float(soonest)

    def due(self, now: float, limit: int) -> list[UrlRecord]:
        return self._where("due <= ? AND NOT waiting ORDER BY due LIMIT ?", now, limit)

    def records(self, keys: Collection[int]) -> dict[int, UrlRecord]:
        found = self._where(f"key IN {_GIVEN}", _listed(keys)) if keys else []
        return {record.key: record for record in found}

    def record_for_url(self, url_key: int) -> UrlRecord | None:
        found = self._where("key = ?1 OR url_key = ?1 ORDER BY number DESC LIMIT 1", url_key)
        return found[0] if found else None

    def copies_of(self, keys: Collection[int]) -> list[UrlRecord]:
        return self._where(f"state = 'duplicate' AND target IN {_GIVEN}", _listed(keys)) if keys else []

    def scan(
        self, states: Collection[State], after: int | None, limit: int, codes: Collection[Code] = ()
    ) -> list[UrlRecord]:
        condition = f"state IN {_GIVEN} AND (? OR {_CODE} IN {_GIVEN}) AND key > ? ORDER BY key LIMIT ?"
        return self._where(condition, _listed(states), not codes, _listed(codes), _cursor(after), limit)

    def _where(self, condition: str, *parameters: Any) -> list[UrlRecord]:
        rows = self._db.select(_READ, f"(SELECT * FROM {RECORDS} WHERE {condition})", *parameters)
        return self._records(rows)

    def _records(self, rows: list[Any]) -> list[UrlRecord]:
        for row in rows:
            if row[_STATE_AT] not in STATES:
                self._damage.name(f"the state of {row[_URL_AT]!r}")
                row[_STATE_AT] = State.UNKNOWN
        records = [self._damage.mended(record_from_row(row)) for row in rows]
        return list(map(upgrade, records)) if self.is_outdated else records

    def links(self, keys: Collection[int]) -> dict[int, list[int]]:
        links = {}
        rows = self._db.select("key, hex(targets)", f"links WHERE key IN {_GIVEN}", _listed(keys))
        for key, targets in rows:
            try:
                links[key] = np.frombuffer(bytes.fromhex(targets), "<i8").tolist()
            except ValueError:
                self._damage.name_links(key)
        return links

    def page_links(self, keys: Collection[int]) -> dict[int, PageLinks]:
        pages = {}
        rows = self._db.run(f"SELECT * FROM page_links WHERE key IN {_GIVEN}", _listed(keys))
        for key, targets, wording in rows:
            try:
                pages[key] = page_links.unpack_links(targets, decompress(wording))
            except UNREADABLE:
                self._damage.name_links(key)
        return pages

    def referrers(self, key: int) -> list[int]:
        found: set[int] = set()
        for table in self._link_tables():
            # Only where the first match is out of step with the keys must they be looked at one by one.
            rows = self._db.run(
                f"SELECT key, iif(instr(targets, ?1) % 8 = 1, NULL, CAST(targets AS BLOB)) FROM {table}"
                " WHERE instr(targets, ?1)",
                page_links.pack_targets([key]),
            )
            found.update(page for page, doubt in rows if not doubt or page_links.has_target(doubt, key))
        return sorted(found)

    def documents(self, keys: Collection[int]) -> dict[int, Document]:
        documents = {}
        try:
            rows = self._db.run(f"SELECT * FROM documents WHERE key IN {_GIVEN} ORDER BY key", _listed(keys))
        except CorruptError:
            if len(keys) > 1:
                return {key: found for one in keys for key, found in self.documents([one]).items()}
            rows = [(key, None, None, None) for key in keys]
        for key, source, bands, fields in rows:
            try:
                documents[key] = Document(
                    key, source, tuple(json.loads(bands)), as_fields(unpack(decompress(fields)))
                )
            except UNREADABLE:
                self._damage.name_page(key, self.records([key]).get(key))
        return documents

    def sharing(self, bands: Collection[int], limit: int) -> list[list[int]]:
        rows = self._db.select(
            "json((SELECT json_group_array(key) FROM (SELECT key FROM bands WHERE band = value"
            " UNION ALL SELECT key FROM new_bands WHERE band = value ORDER BY key LIMIT ?)))",
            "json_each(?)",
            limit,
            _listed(bands),
        )
        return [keys for (keys,) in rows]

    def changes(self, beyond: int | None, limit: int, *, backwards: bool = False) -> list[LogEntry]:
        if backwards:
            return self._changes("at < ifnull(?, 1 << 62) ORDER BY at DESC LIMIT ?", beyond, limit)
        return self._changes("at > ? ORDER BY at LIMIT ?", _cursor(beyond), limit)

    def latest_changes(self, change: str, before: int | None, limit: int) -> list[LogEntry]:
        return self._changes(
            "change = ? AND at < ifnull(?, 1 << 62) ORDER BY at DESC LIMIT ?", change, before, limit
        )

    def changes_of(self, keys: Collection[int]) -> list[LogEntry]:
        return self._changes(f"key IN {_GIVEN} ORDER BY key, at", _listed(keys))

    def _changes(self, condition: str, *parameters: Any) -> list[LogEntry]:
        rows = self._db.run(f"SELECT {_CHANGE} FROM changes WHERE {condition}", *parameters)
        return [CHANGE_ROW.from_row(LogEntry, row) for row in rows]

    def await_commit(self) -> None:
        """A commit takes its times while it has the write lock, which a reader without rights cannot take."""
        if self.in_use():
            with suppress(ForagerError), closing(Database(self._path, writable=True)) as db, db.transaction():
                pass

    def versions(self, keys: Collection[int]) -> dict[int, Versions]:
        versions = {}
        for key, body in self._db.run(f"SELECT * FROM versions WHERE key IN {_GIVEN}", _listed(keys)):
            try:
                versions[key] = list(map(as_fields, unpack(decompress(body))))
            except UNREADABLE:
                self._damage.name_versions(key)
        return versions

    def nodes(self, after: int | None, limit: int) -> Nodes:
        [columns] = self._db.run(
            "SELECT json_group_array(key), json_group_array(host), json_group_array(waiting),"
            # Whole numbers are printed several times faster.
            " json_group_array(CAST(rank * ?1 AS INTEGER)),"
            " json_group_array(json_array(key, target)) FILTER (WHERE target IS NOT NULL)"
            f" FROM (SELECT * FROM {RECORDS} WHERE key > ?2 AND state != ?3"
            " AND (state != ?4 OR history IS NOT NULL) ORDER BY key LIMIT ?5)",
            _RANK_SCALE,
            _cursor(after),
            State.UNKNOWN,
            State.SKIPPED,
            limit,
        )
        keys, hosts, waiting, ranks, moved = map(json.loads, columns)
        return Nodes(
            np.array(keys, np.int64),
            hosts,
            np.array(ranks, np.float32) / np.float32(_RANK_SCALE),
            np.array(waiting, np.bool_),
            np.array(moved, np.int64).reshape(-1, 2),
        )

    def edges(self, after: int | None, limit: int, *, of_page_links: bool = False) -> Edges:
        [(sources, counts, targets, damaged)] = self._db.run(
            "SELECT json_group_array(key), json_group_array(iif(whole, length(targets) / 8, 0)),"
            " group_concat(hex(targets), '') FILTER (WHERE whole),"
            " json_group_array(key) FILTER (WHERE NOT whole)"
            " FROM (SELECT *, typeof(targets) = 'blob' AND length(targets) % 8 = 0 AS whole"
            f" FROM {'page_links' if of_page_links else 'links'} WHERE key > ? ORDER BY key LIMIT ?)",
            _cursor(after),
            limit,
        )
        for key in json.loads(damaged):
            self._damage.name_links(key)
        return Edges(
            np.array(json.loads(sources), np.int64),
            np.array(json.loads(counts), np.int64),
            np.frombuffer(bytes.fromhex(targets or ""), "<i8"),
        )

    def all_documents(self) -> Iterator[Document]:
        for rows in self._db.in_order("key", "documents", "true"):
            yield from self.documents([key for (key,) in rows]).values()

    def counts(self) -> dict[str, dict[State, int]]:
        counts: dict[str, dict[State, int]] = defaultdict(dict)
        for host, state, count in self._db.run(f"SELECT host, state, count(*) FROM {RECORDS} GROUP BY 1, 2"):
            if state in STATES:
                counts[host][STATES[state]] = count
            else:
                self._damage.name(f"the state of a URL on {host!r}")
        return dict(counts)

    def hosts(self) -> list[HostQueue]:
        return [self._damage.host_queue(*row) for row in self._db.select(_HOST, "hosts")]


def _listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def _cursor(after: int | None) -> int:
    return _BEFORE_ALL_KEYS if after is None else after


def _packed(document: Document) -> tuple[int, int, str, bytes]:
    return document.key, document.source, _listed(document.bands), compress(pack(document.fields))
