"""Outside counts of popularity, read from rows of `URL,count`."""

import csv
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

import numpy as np
from w3lib.encoding import html_to_unicode

from scrapy_forager.errors import ForagerError
from scrapy_forager.pages.urls import resolve, url_key

_DELIMITERS = "\t;,| "
_ADDRESS = re.compile(r"https?://\S.*|[\w-]+(\.[\w-]+)*\.[^\W\d_]{2,}(:\d+)?([/?].*)?", re.IGNORECASE)
# Counts are whole, so a mark before three digits sets off thousands in any locale.
_COUNT = re.compile(r"\+?(\d{1,3}(?:[,.'\u2019\s]\d{3})+|\d{1,18})(?:[.,]0{1,2})?")
# As in `URL,about 1200`, where a space must not be taken for the delimiter.
_WORDY_COUNT = re.compile(r"[\t;,|][^\W\d]+ +\d[^/]*$")


class Shares:
    """Counts by URL key, in 16 bytes each. Of several rows for one page, the highest holds."""

    def __init__(self, location: str) -> None:
        path = Path(location).expanduser()
        keys, counts = array("q"), array("d")
        for key, count in _read(path):
            keys.append(key)
            counts.append(count)
        if not keys:
            raise ForagerError(f"FORAGER_SHARES: {path} holds no rows of URL,count.")
        order = np.lexsort((counts, keys))
        self._keys = array("q", np.asarray(keys)[order].tobytes())
        self._counts = array("d", np.asarray(counts)[order].tobytes())
        self.digest = blake2b(self._keys.tobytes() + self._counts.tobytes(), digest_size=8).hexdigest()

    def get(self, key: int, default: float) -> float:
        at = bisect_right(self._keys, key) - 1
        return self._counts[at] if self._keys[at] == key else default


def _read(path: Path) -> Iterator[tuple[int, float]]:
    try:
        lines = html_to_unicode(None, path.read_bytes())[1].splitlines()
    except OSError as error:
        raise ForagerError(f"FORAGER_SHARES: {path} cannot be read: {error.strerror}.") from error
    delimiter = None
    for number, line in enumerate(lines, 1):
        if not line.strip(_DELIMITERS + '"') or line.lstrip().startswith("#"):
            continue
        for tried in delimiter or _DELIMITERS:
            if tried == " " and not delimiter and _WORDY_COUNT.search(line):
                continue
            if row := _row(line, tried):
                delimiter = tried
                yield from ((url_key(url), row[1]) for url in row[0])
                break
        else:
            # Titles and a header may stand above the first row.
            if delimiter or "://" in line or _ADDRESS.fullmatch(re.split(f"[{_DELIMITERS}]", line)[0]):
                raise ForagerError(
                    f"FORAGER_SHARES: line {number} of {path}, {line[:200]!r},"
                    " is not two columns, a URL and a whole count in digits."
                )


def _row(line: str, delimiter: str) -> tuple[list[str], float] | None:
    """The URLs and the count on a line, which has the two in either order."""
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return None
    cells = [cell.strip() for cell in cells if cell.strip()]
    if len(cells) != 2:
        return None
    for address, count in (cells, cells[::-1]):
        if _ADDRESS.fullmatch(address) and (digits := _COUNT.fullmatch(count)):
            schemes = [""] if re.match("https?://", address, re.IGNORECASE) else ["http://", "https://"]
            if urls := [url for scheme in schemes if (url := resolve(scheme + address))]:
                return urls, float(re.sub(r"\D", "", digits[1]))
    return None
