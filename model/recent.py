"""A set of bounded size."""

from collections.abc import Collection, Iterator
from typing import TypeVar

_T = TypeVar("_T")


class Recent(Collection[_T]):
    """Holds at least the latest `size` members, and at most twice as many."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._newer: set[_T] = set()
        self._older: set[_T] = set()

    def add(self, member: _T) -> None:
        if len(self._newer) >= self._size:
            self._newer, self._older = set(), self._newer
        self._newer.add(member)
        self._older.discard(member)

    def clear(self) -> None:
        self._newer, self._older = set(), set()

    def __contains__(self, member: object) -> bool:
        return member in self._newer or member in self._older

    def __iter__(self) -> Iterator[_T]:
        return iter(self._newer | self._older)

    def __len__(self) -> int:
        return len(self._newer) + len(self._older)
