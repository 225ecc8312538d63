"""An index as mere files. This module imports without the extra `search`."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp

from filelock import BaseFileLock, FileLock

from scrapy_forager.errors import ForagerError


def writer_lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "writer.lock", mode=0o600)


def file_stamp(file: Path) -> tuple[int, int, int] | None:
    """What tells one state of a file from the next; None if it is missing."""
    with suppress(FileNotFoundError, NotADirectoryError):
        status = file.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def delete_files(folder: Path) -> None:
    (folder / "version").unlink(missing_ok=True)
    if (folder / "words").exists():
        shutil.rmtree(folder / "words")
    for file in folder.glob("catalogue.*"):
        file.unlink()


def write_privately(file: Path, text: str) -> None:
    """A reader sees the old text or the new one, whole."""
    try:
        handle, draft = mkstemp(dir=file.parent, prefix=f"{file.name}.")
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as opened:
                opened.write(text)
            Path(draft).replace(file)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise ForagerError(f"{file} cannot be written: {error.strerror}.") from error
