"""Full-text search over a store's pages. This module imports without the extra `search`."""

from collections.abc import Callable
from hashlib import blake2b
from importlib.util import find_spec
from os import environ
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.search.files import delete_files, writer_lock
from scrapy_forager.search.results import Changes, Hit, Results, Snippet
from scrapy_forager.store.base import Store

if TYPE_CHECKING:
    from scrapy_forager.search.index import Index

__all__ = ["Changes", "Hit", "Results", "Snippet", "folder_for", "open_index", "purge_index", "update_index"]


def folder_for(location: str, spider: str, options: Options) -> Path:
    """Where the index of a spider's crawl lies. The folder exists once an index does."""
    name = quote(spider, safe="") + ".index"
    if options.search_dir:
        return Path(options.search_dir).expanduser() / name
    if "://" not in location:
        return Path(location).expanduser() / name
    server = blake2b(without_credentials(location).encode(), digest_size=8).hexdigest()
    return Path(environ.get("XDG_CACHE_HOME") or "~/.cache", "scrapy-forager", server, name).expanduser()


def open_index(
    folder: Path, store: Store, options: Options, command: str = "scrapy forager index"
) -> "Index":
    """Raises ForagerError if the extra is missing, or there is no index that can be read.

    `command` is the one that builds the index, for that error.
    """
    require_extra()
    from scrapy_forager.search.index import Index

    return Index(folder, store, options, command)


def update_index(
    folder: Path,
    store: Store,
    *,
    rebuild: bool = False,
    on_wait: Callable[[], None] = lambda: None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Changes:
    """Make the index, or bring it up to date.

    `on_wait` is called before waiting for another writer, and `checkpoint` between short steps. Either may
    raise to break off, which loses nothing.
    """
    require_extra()
    from scrapy_forager.search.updating import update

    return update(folder, store, rebuild=rebuild, on_wait=on_wait, checkpoint=checkpoint)


def purge_index(folder: Path, store: Store) -> None:
    """An update only marks a page as deleted, so the index is built anew; without the extra, just deleted."""
    if not folder.is_dir():
        return
    try:
        with writer_lock(folder):
            delete_files(folder)
    except OSError as error:
        raise ForagerError(f"The index {folder} still holds the pages: {error.strerror}.") from error
    if _has_extra():
        update_index(folder, store)


def _has_extra() -> bool:
    return bool(find_spec("tantivy") and find_spec("rjieba"))


def require_extra() -> None:
    if not _has_extra():
        raise ForagerError("Searching needs the extra `search`: pip install 'scrapy-forager[search]'")
