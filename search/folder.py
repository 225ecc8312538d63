"""An index on disk: tantivy's files, the catalogue, and the format's version. All of it is derived data."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import tantivy

from scrapy_forager.errors import ForagerError
from scrapy_forager.search.analysis import ENGLISH, FORMS, stemmer
from scrapy_forager.search.catalogue import Catalogue
from scrapy_forager.search.files import delete_files
from scrapy_forager.store.base import Store

# Raise it with any change to the fields, the analysis or the catalogue.
VERSION = 3

FIRST_WORDS = "leads"
# Tantivy multiplies a score by log2(2 + weight), so a listing counts half in the choice of candidates.
CONTENT_WEIGHT, LISTING_WEIGHT = 2, 0
AS_OF = "as-of"  # the file with the time of the latest change that the index has


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("key", indexed=True, fast=True)
    builder.add_integer_field("tier", indexed=True, stored=True)
    builder.add_integer_field("day", fast=True)
    builder.add_integer_field("adult", indexed=True)
    builder.add_unsigned_field("weight", fast=True)
    builder.add_bytes_field("page", stored=True)
    for name in ("title", "headings", "keywords", "anchors", "text"):
        builder.add_text_field(name, tokenizer_name="stems")
    # The forms in the short fields, those that open an entry of a list or a table, and all in the text.
    for name in ("names", FIRST_WORDS, "words"):
        builder.add_text_field(name, tokenizer_name="forms", index_option="freq")
    for name in ("labels", "site", "within", "language"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="freq")
    return builder.build()


SCHEMA = _schema()


def build_of(folder: Path) -> str | None:
    """What tells one build of the index from the next; None unless there is one in today's format."""
    try:
        version, _, build = (folder / "version").read_text(errors="replace").partition(" ")
    except FileNotFoundError:
        return None
    return build if version == str(VERSION) else None


def is_current(folder: Path) -> bool:
    if build_of(folder) is None:
        return False
    with readable(folder) as seen_in:
        return tantivy.Index.is_compatible(str(seen_in / "words"))


def start_afresh(folder: Path) -> None:
    delete_files(folder)
    (folder / "words").mkdir(mode=0o700)
    tantivy.Index(SCHEMA, str(folder / "words"))
    Catalogue.create(folder)
    (folder / "version").write_text(f"{VERSION} {uuid4().hex}")


def latest_change(store: Store) -> str:
    return "".join(str(entry.at) for entry in store.changes(None, 1, backwards=True))


def is_behind(folder: Path, store: Store) -> bool:
    return not (folder / AS_OF).exists() or (folder / AS_OF).read_text() != latest_change(store)


def open_words(folder: Path) -> tantivy.Index:
    index = tantivy.Index.open(str(folder / "words"))
    index.register_tokenizer("stems", stemmer(ENGLISH))
    index.register_tokenizer("forms", FORMS)
    return index


@contextmanager
def readable(folder: Path) -> Iterator[Path]:
    """A folder in which the words can be opened. Even to read them, tantivy writes a lock beside them."""
    if os.access(folder / "words", os.W_OK) or not (folder / "words").is_dir():
        yield folder
        return
    with TemporaryDirectory(prefix="forager-index-") as links:
        Path(links, "words").mkdir()
        for file in (folder / "words").absolute().iterdir():
            if file.suffix != ".lock":
                Path(links, "words", file.name).symlink_to(file)
        yield Path(links)


@contextmanager
def index_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ForagerError(f"The index {folder} cannot be used: {error.strerror or error}.") from error
    except (ValueError, sqlite3.DatabaseError) as error:  # tantivy raises nothing but the former
        raise ForagerError(
            f"The index {folder} cannot be used: {str(error).rstrip('.')}."
            " If it is damaged, run `scrapy forager index --rebuild`."
        ) from error
