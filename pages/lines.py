"""A line of a page's text, and where it stands."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

_NUMBERED = re.compile(r"\S*\d\S*")


class Line(NamedTuple):
    text: str
    place: int  # a 64-bit digest of the tags and class names around it, the same in every process


@lru_cache(maxsize=8192)
def place_within(outer: int, tag: str, classes: str) -> int:
    """Names with a number, such as `post-17`, vary from page to page and are left out."""
    step = " ".join([str(outer), tag, *sorted(_NUMBERED.sub("", classes).split())])
    return int.from_bytes(blake2b(step.encode(errors="replace"), digest_size=8).digest(), signed=True)
