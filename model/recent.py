"""A set of bounded size."""

from typing import TypeVar

from cachetools import LRUCache

_T = TypeVar("_T")


class Recent(LRUCache[_T, None]):
    """Holds the `maxsize` members that were added last."""

    def add(self, member: _T) -> None:
        self[member] = None
