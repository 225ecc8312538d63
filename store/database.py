"""One SQLite file: opening it safely, and moving many rows in one step.

Python's sqlite3 gives up the GIL for every row, and a thread beside a busy event loop waits up to
5 ms to get it back. So rows go in by the hundred and come out as one JSON value.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from scrapy_forager.errors import ForagerError
from scrapy_forager.store import read_only
from scrapy_forager.store.format import CRAWL_STATE, MIGRATING, VERSION
from scrapy_forager.store.schema import APPLICATION_ID, OLDEST_SQLITE, SCHEMA, lacking

_MOST_ROWS = 256
_BUSY_TIMEOUT = 60.0  # a command and the crawl take turns at writing
_OPTIONS: dict[str, Any] = {"timeout": _BUSY_TIMEOUT, "isolation_level": None, "check_same_thread": False}


class CorruptError(ForagerError):
    """A statement has met a damaged part of the file. Others may still work."""


class Database:
    def __init__(self, path: Path, *, writable: bool) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise ForagerError(
                "A store in a directory needs SQLite {}.{} or later,".format(*OLDEST_SQLITE)
                + f" and this Python has {sqlite3.sqlite_version}. Use a newer Python, or a store on Redis."
            )
        self._path = path
        self._writable = writable
        self._stamp: object = None  # of the file, while it is read without locks
        with self._errors():
            self._connect()
        try:
            self._prepare(writable=writable)
        except ForagerError:
            self._connection.close()
            raise

    def _connect(self) -> None:
        self._stamp = None
        try:
            self._adopt(sqlite3.connect(self._path, **_OPTIONS))
        except sqlite3.OperationalError as error:
            if self._writable or not read_only.is_refusal(error):
                raise
            self._stamp = read_only.stamp(self._path)
            self._adopt(read_only.connect(self._path, **_OPTIONS))

    def _adopt(self, connection: sqlite3.Connection) -> None:
        connection.text_factory = lambda text: text.decode(errors="replace")  # a damaged one spoils no other
        try:
            [(version,)] = connection.execute("PRAGMA user_version")  # the first read opens the side files
            self.is_earlier_format = 0 < version < VERSION
            if self.is_earlier_format and _cannot_parse_format_1():
                connection.execute("PRAGMA writable_schema = ON")  # passes over what it cannot parse
            if self.is_earlier_format and not self._writable:
                connection.execute("PRAGMA temp_store = MEMORY")
                for kind, _, sql in lacking(connection):
                    if kind == "table":
                        connection.execute(sql.replace("TABLE", "TEMP TABLE", 1))
            connection.execute(f"PRAGMA query_only = {not self._writable}")
        except sqlite3.Error:
            connection.close()
            raise
        self._connection = connection

    def _prepare(self, *, writable: bool) -> None:
        [(application, version, tables)] = self.run(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and (application != APPLICATION_ID or version < 1):
            raise ForagerError(f"{self._path} is not a forager store. It was left untouched.")
        if version > VERSION:
            raise ForagerError(
                f"{self._path} has format version {version}, which is newer than this scrapy-forager"
                f" reads ({VERSION}). It was left untouched; upgrade scrapy-forager to open it."
            )
        if not writable:
            if not tables:
                raise ForagerError(f"{self._path} holds no crawl yet.")
            return
        with self._errors():
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -20000;"
                " PRAGMA wal_autocheckpoint = 8000; PRAGMA temp_store = MEMORY;" + ("" if tables else SCHEMA)
            )

    def begin_migration(self) -> None:
        with self.transaction(), self._errors():
            for kind, name, sql in lacking(self._connection):
                self.run(f"DROP {kind} IF EXISTS {name}")
                if _cannot_parse_format_1():  # nor can it drop a trigger that it has passed over
                    self.run("DELETE FROM sqlite_master WHERE name = ?", name)
                self.run(sql)
            self.run(f"REPLACE INTO {CRAWL_STATE} VALUES (?, 'true')", MIGRATING)
            self.run(f"PRAGMA user_version = {VERSION}")
        self.run("PRAGMA writable_schema = OFF")

    def empty_log(self) -> None:
        """It tries in short turns, since a crawl cannot write while it waits for a reader."""
        self.run("PRAGMA busy_timeout = 1000")
        deadline = time.monotonic() + _BUSY_TIMEOUT
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise ForagerError(
                    f"Another program is reading {self._path}, so its files still hold what was deleted."
                    " Close that program, and run the same command again."
                )
            time.sleep(0.2)

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, *parameters: Any) -> list[Any]:
        """All rows at once. A cursor that waited for its reader would keep the log from being reused."""
        with self._errors():
            while True:
                try:
                    rows = self._connection.execute(sql, parameters).fetchall()
                    if not self._is_outdated():
                        return rows
                except sqlite3.DatabaseError:
                    if not self._is_outdated():
                        raise
                self.close()
                self._connect()

    def _is_outdated(self) -> bool:
        return self._stamp is not None and self._stamp != read_only.stamp(self._path)

    def in_order(self, columns: str, table: str, condition: str, *parameters: Any) -> Iterator[list[Any]]:
        """Rows in portions, by their first column, which is unique. Nothing is held between portions."""
        first = columns.partition(",")[0]
        sql = f"SELECT {columns} FROM {table} WHERE {{}} {condition} ORDER BY {first} LIMIT {_MOST_ROWS}"
        rows = self.run(sql.format(""), *parameters)
        while rows:
            yield rows
            rows = self.run(sql.format(f"{first} > ? AND"), rows[-1][0], *parameters)

    def select(self, columns: str, source: str, *parameters: Any) -> list[Any]:
        """The rows of `SELECT columns FROM source`, as lists."""
        [(rows,)] = self.run(f"SELECT json_group_array(json_array({columns})) FROM {source}", *parameters)
        result: list[Any] = json.loads(rows)
        return result

    def write(self, sql: str, rows: Sequence[Sequence[Any]], *parameters: Any) -> None:
        """Run a statement with `rows` in the place of its `{}`, which follows its other parameters."""
        placeholder = f"({','.join('?' * len(rows[0]))})" if rows else ""
        start = 0
        while left := len(rows) - start:
            # Powers of two make few different statements, which then stay compiled.
            size = min(1 << (left.bit_length() - 1), _MOST_ROWS)
            values = "VALUES " + ",".join([placeholder] * size)
            self.run(sql.format(values), *parameters, *chain.from_iterable(rows[start : start + size]))
            start += size

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            problem = "is not a forager store" if code == sqlite3.SQLITE_NOTADB else "cannot be used"
            kind = CorruptError if code == sqlite3.SQLITE_CORRUPT else ForagerError
            raise kind(f"{self._path} {problem}: {str(error).rstrip('.')}.") from error


def _cannot_parse_format_1() -> bool:
    """Two of its triggers name no conflict target."""
    return sqlite3.sqlite_version_info < (3, 35)
