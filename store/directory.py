"""A local store's directory: one SQLite file and one lock for each spider, private to their owner."""

from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import BaseFileLock, FileLock, Timeout

from scrapy_forager.errors import ForagerError

_SUFFIX = ".forager.sqlite3"


def file_for(location: str, spider: str) -> Path:
    return _directory(location) / (quote(spider, safe="") + _SUFFIX)


def spiders_in(location: str) -> list[str]:
    files = _directory(location).glob(f"*{_SUFFIX}")
    return sorted(unquote(file.name.removesuffix(_SUFFIX)) for file in files)


def create(location: str, spider: str) -> Path:
    """Make the spider's file if it is missing, but never among somebody else's files."""
    file = file_for(location, spider)
    try:
        if file.parent.exists() and not file.parent.is_dir():
            raise ForagerError(
                f"{location} is not a forager store: it is a file, and a store is a directory."
            )
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        others = (path for path in file.parent.iterdir() if not path.name.startswith((".", "lost+found")))
        if any(others) and not spiders_in(location):
            raise ForagerError(
                f"{location} is not a forager store: it holds other files. Name a new or empty directory."
            )
        if not file.exists():
            file.touch(mode=0o600)  # SQLite gives its side files the same mode
    except OSError as error:
        raise _unwritable(location, error) from error
    return file


def lock(file: Path) -> AbstractContextManager[object]:
    """Claim a spider's file. The system frees the claim when the process ends, however it does."""
    try:
        return _lock_for(file).acquire(timeout=0.5)  # `is_locked` holds it for an instant
    except Timeout:
        raise ForagerError(
            f"The store {file.parent} is in use by another crawl of this spider."
            " Wait for that one to end, or name another FORAGER_STORE."
        ) from None
    except OSError as error:
        raise _unwritable(str(file.parent), error) from error


def is_locked(file: Path) -> bool:
    try:
        with _lock_for(file).acquire(blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a copy on a read-only disk
        return False


def _lock_for(file: Path) -> BaseFileLock:
    return FileLock(file.with_suffix(".lock"), mode=0o600, thread_local=False)


def _directory(location: str) -> Path:
    if "://" in location:
        # Only the scheme is named, since the rest may hold a password.
        raise ForagerError(
            f"A store is a directory or a redis:// URL, not a {location.partition(':')[0]}:// URL."
        )
    return Path(location).expanduser()


def _unwritable(location: str, error: OSError) -> ForagerError:
    return ForagerError(f"The store {location} cannot be written: {error.strerror}.")
