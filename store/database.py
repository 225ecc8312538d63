"""One SQLite file: opening it safely, and moving many rows in one step.

Python's sqlite3 gives up the GIL for every row, and a thread beside a busy event loop waits up to
5 ms to get it back. So rows go in by the hundred and come out as one JSON value.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from scrapy_forager.errors import ForagerError
from scrapy_forager.store.schema import APPLICATION_ID, SCHEMA, VERSION

_MOST_ROWS = 256
_BUSY_TIMEOUT = 60.0  # a command and the crawl take turns at writing


class Database:
    def __init__(self, path: Path, *, writable: bool) -> None:
        self._path = path
        with self._errors():
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(writable=writable)
        except ForagerError:
            self._connection.close()
            raise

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
            self.run("PRAGMA query_only = ON")
            return
        with self._errors():
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -20000;"
                " PRAGMA wal_autocheckpoint = 8000; PRAGMA temp_store = MEMORY;" + ("" if tables else SCHEMA)
            )

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, *parameters: Any) -> list[Any]:
        with self._errors():
            return self._connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, *parameters: Any) -> Iterator[Any]:
        with self._errors():
            yield from self._connection.execute(sql, parameters)

    def select(self, columns: str, source: str, *parameters: Any) -> list[Any]:
        """The rows of `SELECT columns FROM source`, as lists."""
        [(rows,)] = self.run(f"SELECT json_group_array(json_array({columns})) FROM {source}", *parameters)
        result: list[Any] = json.loads(rows)
        return result

    def write(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        """Run a statement with `rows` in the place of its `{}`."""
        placeholder = f"({','.join('?' * len(rows[0]))})" if rows else ""
        start = 0
        while left := len(rows) - start:
            # Powers of two make few different statements, which then stay compiled.
            size = min(1 << (left.bit_length() - 1), _MOST_ROWS)
            values = "VALUES " + ",".join([placeholder] * size)
            self.run(sql.format(values), *chain.from_iterable(rows[start : start + size]))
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
            foreign = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB
            problem = "is not a forager store" if foreign else "cannot be used"
            raise ForagerError(f"{self._path} {problem}: {error}.") from error
