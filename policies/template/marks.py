"""A line as one number: its place, whether it is short, and its text. Marks are stored, and fit a double."""

import re
from collections.abc import Collection
from zlib import crc32

from scrapy_forager.pages.lines import Line

_SHORT = 60  # columns; a label or a value is seldom longer
_WIDE = re.compile("[\u2e80-\ud7ff]")
_IS_SHORT = 1 << 32
_PLACES = 1 << 20


def mark_of(line: Line) -> int:
    return bare_place(line) | _IS_SHORT * is_narrow(line.text, _SHORT) | digest(line.text)


def bare_place(line: Line) -> int:
    """The mark of a line whose text does not matter."""
    return line.place % _PLACES << 33


def place_in(mark: int) -> int:
    return mark >> 33 << 33


def is_short(mark: int) -> bool:
    return bool(mark & _IS_SHORT)


def text_in(mark: int) -> int:
    return mark % _IS_SHORT


def digest(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def width(text: str) -> int:
    """A Chinese, Japanese or Korean character takes two columns, and says at least as much as two letters."""
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def is_narrow(text: str, columns: int) -> bool:
    return len(text) < columns and width(text) < columns


def without(text: str, marks: Collection[int]) -> str:
    """A text less the lines that were cut from another, so that the two can be compared."""
    if not marks:
        return text
    cut = set(map(text_in, marks))
    return "\n".join(line for line in text.split("\n") if digest(line) not in cut)
