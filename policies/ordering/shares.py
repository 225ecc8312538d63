"""Outside counts of popularity, read from rows of `URL,count`."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

import numpy as np

from scrapy_forager.errors import ForagerError
from scrapy_forager.options.sheets import Table, columns_named, read_tables
from scrapy_forager.pages.urls import resolve, url_key

_ADDRESS = re.compile(r"https?://\S.*|[\w-]+(\.[\w-]+)*\.[^\W\d_]{2,}(:\d+)?([/?].*)?", re.IGNORECASE)
# Counts are whole, so a mark before three digits sets off thousands in any locale.
_COUNT = re.compile(r"\+?(\d{1,3}(?:[,.'\u2019\s]\d{3})+|\d{1,18})(?:[.,]0{1,2})?")
_NAMES = [("url", r".*(?:url|link|page|address)s?")]


class Shares:
    """Counts by URL key, in 16 bytes each. Of several rows for one page, the highest holds."""

    def __init__(self, location: str) -> None:
        path = Path(location).expanduser()
        keys, counts = array("q"), array("d")
        try:
            for key, count in (row for table in read_tables(path, _fits) for row in _read(table)):
                keys.append(key)
                counts.append(count)
        except ForagerError as error:
            raise ForagerError(f"FORAGER_SHARES: {error}") from error
        if not keys:
            raise ForagerError(f"FORAGER_SHARES: {path} holds no rows of URL,count.")
        order = np.lexsort((counts, keys))
        self._keys = array("q", np.asarray(keys)[order].tobytes())
        self._counts = array("d", np.asarray(counts)[order].tobytes())
        self.digest = blake2b(self._keys.tobytes() + self._counts.tobytes(), digest_size=8).hexdigest()

    def get(self, key: int, default: float) -> float:
        at = bisect_right(self._keys, key) - 1
        return self._counts[at] if self._keys[at] == key else default


def _fits(cells: list[str]) -> bool:
    is_header = len(cells) > 1 and columns_named(cells, _NAMES) and not any(map(_ADDRESS.search, cells))
    return bool(is_header or _row(cells))


def _read(table: Table) -> Iterator[tuple[int, float]]:
    has_begun = False  # titles and a header may stand above the first row
    for number, cells in table.rows.items():
        line = " ".join(cells).strip()
        if line.startswith("#"):
            continue
        if row := _row(cells) or _row([table.links.get((number, at), c) for at, c in enumerate(cells)]):
            has_begun = True
            yield from ((url_key(url), row[1]) for url in row[0])
        elif has_begun or "://" in line or _ADDRESS.fullmatch(line.split()[0]):
            raise ForagerError(
                f"line {number} of {table.name}, {line[:200]!r},"
                " is not two columns, a URL and a whole count in digits."
            )


def _row(cells: list[str]) -> tuple[list[str], float] | None:
    """The URLs and the count in a row, which has the two in either order."""
    cells = list(filter(None, cells))
    if len(cells) != 2:
        return None
    for address, count in (cells, cells[::-1]):
        if _ADDRESS.fullmatch(address) and (digits := _COUNT.fullmatch(count)):
            schemes = [""] if re.match("https?://", address, re.IGNORECASE) else ["http://", "https://"]
            if urls := [url for scheme in schemes if (url := resolve(scheme + address))]:
                return urls, float(re.sub(r"\D", "", digits[1]))
    return None
