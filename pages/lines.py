"""A line of a page's text, and where it stands."""

from typing import NamedTuple


class Line(NamedTuple):
    text: str
    place: int  # a 64-bit digest of the tags and class names around it, the same in every process
