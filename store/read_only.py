"""Reading a SQLite file in WAL mode where nothing can be written beside it."""

import os
import sqlite3
from pathlib import Path
from typing import Any

_NO_LOCKS = "win32-none" if os.name == "nt" else "unix-none"


def is_refusal(error: sqlite3.Error) -> bool:
    """Whether SQLite could not make the side files that even a reader needs."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def connect(path: Path, **options: Any) -> sqlite3.Connection:
    """It takes no locks, so what it reads holds only while `stamp` stays the same."""
    # `immutable` would overlook the commits that a killed process has left in the log.
    way = f"vfs={_NO_LOCKS}" if _log(path).exists() else "immutable=1"
    connection: sqlite3.Connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=ro&{way}", uri=True, **options
    )
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the log's index in memory
    return connection


def stamp(path: Path) -> list[tuple[int, int] | None]:
    """It changes when the file is written by another way, such as a mount that is not read-only."""
    return [_stamp(path), _stamp(_log(path))]


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _log(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")
