"""A collection's pages as a file, or as a folder of Markdown files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from scrapy_forager.collection.export.files import write_file
from scrapy_forager.collection.export.folder import update_folder
from scrapy_forager.collection.page import Page
from scrapy_forager.collection.rows import Row
from scrapy_forager.errors import ForagerError
from scrapy_forager.options import Options
from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.store import is_redis

_BY_SUFFIX = {".jl": "jl", ".jsonl": "jl", ".csv": "csv", ".parquet": "parquet", "": "markdown"}


@dataclass(frozen=True, eq=False)
class Export(Row):
    """What an export did."""

    path: str
    format: str
    pages: int
    written: int  # files that are new or have changed
    removed: int = 0
    skipped: Sequence[str] = ()  # names in the folder that hold the user's own work, and were left alone


def export_pages(
    pages: Iterable[Page],
    path: str | os.PathLike[str],
    format: str | None,
    *,
    location: str,
    spider: str,
    options: Options,
) -> Export:
    """Write the pages, which are those of this spider in the store at `location`."""
    given = os.fspath(path)
    if given in ("", "-") or "://" in given or "\0" in given:
        raise ForagerError("An export needs the path of a file or a folder on this machine.")
    target, redis = _real(given), is_redis(location)
    for own in filter(None, [None if redis else location, options.text_dir, options.search_dir]):
        if target.is_relative_to(_real(own)):
            raise ForagerError(f"{given} is among the store's own files. Export to a place outside {own}.")
    try:
        format = _checked_format(given, target, format)
        if format != "markdown":
            return Export(str(target), format, write_file(pages, target, format, options.fields), written=1)
        source = f"{spider} in {without_credentials(location) if redis else _real(location)}"
        return Export(str(target), format, *update_folder(pages, target, source, options.fields))
    except OSError as error:
        raise ForagerError(f"{given} cannot be written: {error.strerror or error}.") from error


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111  Path's raises on `~name`


def _checked_format(given: str, target: Path, format: str | None) -> str:
    is_folder = given.endswith(("/", os.sep)) or target.is_dir()
    format = format or _BY_SUFFIX.get(Path(given).suffix.lower(), "markdown" if is_folder else None)
    format = "jl" if format == "jsonl" else format
    if format is None:
        raise ForagerError(
            f"The name {given} tells no format. End it with .jl, .csv or .parquet,"
            " or with / for a folder of Markdown files, or give --format."
        )
    if format not in _BY_SUFFIX.values():
        raise ForagerError(f"There is no format {format!r}. Choose jl, csv, parquet or markdown.")
    if format == "markdown":
        if target.exists() and not is_folder:
            raise ForagerError(f"{given} is a file, and Markdown is exported to a folder.")
    elif is_folder or (target.exists() and not target.is_file()):
        what = "a folder" if is_folder else "not an ordinary file"
        raise ForagerError(f"{given} is {what}. Name a file, such as pages.{format}.")
    if format == "parquet" and not find_spec("pyarrow"):
        raise ForagerError("Parquet needs the extra `parquet`: pip install 'scrapy-forager[parquet]'")
    return format
