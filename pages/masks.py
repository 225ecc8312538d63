"""Sets of a page's lines. A page has too few lines for numpy to earn back what each of its calls costs."""

from collections.abc import Iterable
from itertools import accumulate, compress
from operator import mul
from typing import Self

Box = tuple[int, int]  # a range of lines, the end excluded


class Mask(bytearray):
    """1 for each line in the set, and 0 for the others."""

    __slots__ = ()

    @classmethod
    def of(cls, boxes: Iterable[Box], length: int) -> Self:
        mask = cls(length)
        for first, stop in boxes:
            mask[first:stop] = b"\1" * (stop - first)
        return mask

    def __and__(self, other: bytearray) -> "Mask":
        return Mask((int.from_bytes(self) & int.from_bytes(other)).to_bytes(len(self)))

    def __or__(self, other: bytearray) -> "Mask":
        return Mask((int.from_bytes(self) | int.from_bytes(other)).to_bytes(len(self)))

    def __sub__(self, other: bytearray) -> "Mask":
        return Mask((int.from_bytes(self) & ~int.from_bytes(other)).to_bytes(len(self)))

    def drop(self, first: int, stop: int) -> None:
        self[first:stop] = bytes(stop - first)

    def numbers(self) -> Iterable[int]:
        return compress(range(len(self)), self)

    def total(self, by_line: Iterable[int]) -> int:
        return sum(compress(by_line, self))


class Totals:
    """Sums of one number a line over any box, in constant time. Only the lines of the mask count."""

    def __init__(self, by_line: Iterable[int], mask: Mask) -> None:
        self._before = list(accumulate(map(mul, by_line, mask), initial=0))
        self.total = self._before[-1]

    def __call__(self, box: Box) -> int:
        return self._before[box[1]] - self._before[box[0]]
