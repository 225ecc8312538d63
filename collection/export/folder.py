"""A folder of Markdown files that is kept in step with a collection.

Its manifest has a line for each folder that was made, and for each file with the digest of what was written.
A line is added before the deed, so the next export knows all that a killed one did. A file is ours only while
it has one of its digests; anything else is the user's.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from scrapy_forager.collection.export.front_matter import markdown_file
from scrapy_forager.collection.export.names import file_name
from scrapy_forager.collection.page import Page
from scrapy_forager.errors import ForagerError

MANIFEST = ".forager-export"
_FOLDER = "-" * 16  # in place of a digest
_ENTRY = re.compile(r"([-0-9a-f]{16}) ([^\x00-\x1f]+)\n")


def update_folder(
    pages: Iterable[Page], root: Path, source: str, asked: Collection[str]
) -> tuple[int, int, int, list[str]]:
    """Give the numbers of pages, of files written and of files removed, and the names that were skipped."""
    root.mkdir(parents=True, exist_ok=True)
    manifest, lock = root / MANIFEST, root / f"{MANIFEST}.lock"
    if manifest.is_symlink() or lock.is_symlink():
        raise ForagerError(f"{manifest} or its lock is a symbolic link. Remove it.")
    heading = f"scrapy-forager export 1 of {sha256(os.fsencode(source)).hexdigest()}\n"
    try:
        with FileLock(lock, blocking=False):
            known = _read(manifest, heading)
            draft = root / f"{MANIFEST}.next"
            draft.unlink(missing_ok=True)
            with (
                manifest.open("a", buffering=1, encoding="utf-8") as journal,
                draft.open("x", encoding="utf-8") as next_manifest,
            ):
                journal.write("\n" if journal.tell() else heading)  # a kill may have left half a line
                next_manifest.write(heading)
                folder, count = _Folder(root, known, journal, next_manifest), 0
                for page in pages:
                    folder.put(file_name(page.url), markdown_file(page, asked))
                    count += 1
                folder.remove_the_rest()
            draft.replace(manifest)
    except Timeout:
        raise ForagerError(f"Another export is writing to {root}. Wait for it to end.") from None
    return count, folder.written, folder.removed, sorted(folder.skipped)


def _read(manifest: Path, heading: str) -> dict[str, str]:
    """Each name's digests, with spaces between them."""
    known: dict[str, str] = {}
    with suppress(FileNotFoundError), manifest.open(encoding="utf-8-sig", errors="replace") as lines:
        if lines.readline() not in ("", heading):
            raise ForagerError(
                f"{manifest.parent} holds the export of another collection. Name another folder."
                f" If the store has only moved, remove {manifest}: files that match its pages are taken over."
            )
        for entry in filter(None, map(_ENTRY.fullmatch, lines)):
            digest, name = entry.groups()
            known[name] = f"{known[name]} {digest}" if name in known else digest
    return known


class _Folder:
    def __init__(self, root: Path, known: dict[str, str], journal: TextIO, next_manifest: TextIO) -> None:
        self._root, self._known, self._journal, self._next = root, known, journal, next_manifest
        self._draft = root / f"{MANIFEST}.page"
        self._draft.unlink(missing_ok=True)
        self.written = self.removed = 0
        self.skipped: list[str] = []

    def put(self, name: str, content: bytes) -> None:
        digest, earlier = sha256(content).hexdigest()[:16], self._known.pop(name, "").split()
        found = self._digest_at(name)
        if found not in (None, digest, *earlier):
            self._skip(name, earlier)
            return
        if digest not in earlier:
            self._journal.write(f"{digest} {name}\n")
        self._next.write(f"{digest} {name}\n")
        if found != digest:
            self._make_folder(name.rpartition("/")[0])
            with self._draft.open("xb") as file:
                file.write(content)
            self._draft.replace(self._root / name)
            self.written += 1

    def remove_the_rest(self) -> None:
        for name in sorted(self._known, reverse=True):  # a folder comes after all that is in it
            path, digests = self._root / name, self._known[name].split()
            if _FOLDER in digests:
                if self._is_inside(path):
                    self._remove_if_empty(name)
            elif (found := self._digest_at(name)) in digests:
                path.unlink()
                self.removed += 1
            elif found and self._is_inside(path):
                self._skip(name, digests)

    def _skip(self, name: str, digests: Iterable[str]) -> None:
        self.skipped.append(name)
        self._next.writelines(f"{digest} {name}\n" for digest in digests)

    def _make_folder(self, name: str) -> None:
        if not (self._root / name).is_dir():
            self._make_folder(name.rpartition("/")[0])
            self._journal.write(f"{_FOLDER} {name}\n")
            self._known[name] = _FOLDER
            (self._root / name).mkdir()

    def _remove_if_empty(self, name: str) -> None:
        try:
            (self._root / name).rmdir()
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            self._next.write(f"{_FOLDER} {name}\n")

    def _digest_at(self, name: str) -> str | None:
        """None if the name is free."""
        path = self._root / name
        if not self._is_inside(path) or path.is_dir():
            return "in the way"
        if not path.is_file():
            nearest = next(one for one in (path, *path.parents) if one.exists())
            return None if nearest.is_dir() else "in the way"
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()[:16]

    def _is_inside(self, path: Path) -> bool:
        """Whether it is reached from the root without `..` or a symbolic link."""
        return path.is_relative_to(self._root) and Path(os.path.realpath(path)) == path
