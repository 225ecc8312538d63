"""The log of results that were chosen, one JSON object a line. It lies beside the index."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scrapy_forager.errors import ForagerError
from scrapy_forager.search.files import write_privately

_MOST_BYTES = 5_000_000  # in each of two files


class LoggedHit(NamedTuple):
    query: str
    shown: list[str]  # the URLs on that page of results
    position: int  # of the chosen one among them, from 1

    @property
    def url(self) -> str:
        return self.shown[self.position - 1]


def log_hit(index: Path, hit: LoggedHit) -> None:
    older, newer = _files(index)
    try:
        with open(newer, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            log.write(_line(hit))
            is_full = log.tell() > _MOST_BYTES
        if is_full:
            newer.replace(older)
    except OSError as error:
        raise ForagerError(f"{newer} cannot be written: {error.strerror}.") from error


def read_hits(index: Path) -> list[LoggedHit]:
    return [hit for file in _files(index) for hit in _hits_in(file)]


def forget_hits(index: Path, is_forgotten: Callable[[str], object]) -> None:
    """The whole of a hit goes if it showed such a page, since its query may tell of the page too."""
    for file in filter(Path.exists, _files(index)):
        left = (hit for hit in _hits_in(file) if not any(map(is_forgotten, hit.shown)))
        write_privately(file, "".join(map(_line, left)))


def _files(index: Path) -> tuple[Path, Path]:
    return index.with_suffix(".hits.old.jsonl"), index.with_suffix(".hits.jsonl")


def _line(hit: LoggedHit) -> str:
    return json.dumps(hit._asdict()) + "\n"


def _hits_in(file: Path) -> Iterator[LoggedHit]:
    try:
        lines = file.read_bytes().splitlines() if file.exists() else []
    except OSError as error:
        raise ForagerError(f"{file} cannot be read: {error.strerror}.") from error
    for line in lines:
        with suppress(ValueError, TypeError):  # as when a full disk has cut it short
            hit = LoggedHit(**json.loads(line))
            if hit.position in range(1, len(hit.shown) + 1):
                yield hit
