"""A document or a page's earlier versions, compressed: in Redis, or in a file that Redis names."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Document
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import url_key
from scrapy_forager.store.damage import UNREADABLE, as_fields
from scrapy_forager.store.packing import compress, decompress, pack, unpack

_IN_A_FILE = b"@"  # no compressed stream starts so
_FILE_NAME = re.compile(_IN_A_FILE + b"[0-9a-f]{24}")
_LONGEST_WRITE = 60.0


def plain(document: Document) -> bytes:
    return pack([document.key, document.source, document.bands, document.fields])


def from_plain(body: bytes) -> Document:
    key, source, bands, fields = unpack(body)
    return Document(key, source, tuple(bands), as_fields(fields))


def _keys_in(body: bytes) -> list[int]:
    """Those that its page may have. Documents and links begin with the key; versions have the URL."""
    first = unpack(decompress(body))[0]
    if isinstance(first, int):
        return [first]
    return [url_key(first["url"]), url_key(without_tracking(first["url"]))]


class Bodies:
    def __init__(self, directory: Path | None) -> None:
        self.directory = directory

    def write(self, packed: bytes) -> bytes:
        """What Redis is to hold. A file is named by its content, so a commit that fails spoils none."""
        body = compress(packed)
        if self.directory is None:
            return body
        value = _IN_A_FILE + blake2b(body, digest_size=12).hexdigest().encode()
        path = self._path(value)
        draft = path.with_suffix(f".{os.urandom(4).hex()}")
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            draft.write_bytes(body)
            draft.replace(path)
        except OSError as error:
            raise ForagerError(f"{self.directory} cannot be written: {error.strerror}.") from error
        return value

    def read(self, value: bytes) -> bytes | None:
        """None if its file is missing, as when another worker has just replaced it."""
        if _FILE_NAME.fullmatch(value):
            try:
                value = self._path(value).read_bytes()
            except OSError as error:
                if isinstance(error, FileNotFoundError) and self._path(value).parent.is_dir():
                    return None
                raise ForagerError(
                    f"The pages' texts are in {self.directory}, which cannot be read here: {error.strerror}."
                ) from error
        return decompress(value)

    def delete(self, values: Iterable[bytes]) -> None:
        for value in values:
            if value and _FILE_NAME.fullmatch(value):
                self._path(value).unlink(missing_ok=True)

    def files_other_than(self, values: Collection[bytes]) -> Iterator[Path]:
        """Drafts are among them."""
        for path in self.directory.glob("??/*") if self.directory else ():
            value = _IN_A_FILE + os.fsencode(path.parent.name + path.stem)
            if _FILE_NAME.fullmatch(value) and (path.suffix or value not in values):
                yield path

    def delete_those_of(self, keys: Collection[int], files: Iterable[Path]) -> None:
        for path in files:
            with suppress(FileNotFoundError):
                try:
                    is_unwanted = any(key in keys for key in _keys_in(path.read_bytes()))
                except UNREADABLE:  # a draft that a kill has cut short, unless it is being written
                    is_unwanted = bool(path.suffix) and path.stat().st_mtime < time.time() - _LONGEST_WRITE
                if is_unwanted:
                    path.unlink()

    def _path(self, value: bytes) -> Path:
        assert self.directory, "the store names it before it holds the first file"
        name = bytes.fromhex(value[1:].decode()).hex()
        return self.directory / name[:2] / name[2:]
