"""An index as mere files. This module imports without the extra `search`."""

import shutil
from pathlib import Path

from filelock import BaseFileLock, FileLock


def writer_lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "writer.lock", mode=0o600)


def delete_files(folder: Path) -> None:
    (folder / "version").unlink(missing_ok=True)
    if (folder / "words").exists():
        shutil.rmtree(folder / "words")
    for file in folder.glob("catalogue.*"):
        file.unlink()
