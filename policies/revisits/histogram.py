"""A site's pages in bands, so that sums over all of them need no page to be read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log2

_BANDS_A_DOUBLING = 2


@dataclass
class Histogram:
    """Pages by some positive value. Each band has their number, and the sums of their values and times."""

    bands: dict[str, list[float]] = field(default_factory=dict)

    def add(self, value: float, at: float = 0.0, count: int = 1) -> None:
        band = str(round(_BANDS_A_DOUBLING * log2(value)))
        pages, values, times = self.bands.get(band, (0, 0.0, 0.0))
        if pages + count > 0:
            self.bands[band] = [pages + count, values + count * value, times + count * at]
        else:
            self.bands.pop(band, None)

    def remove(self, value: float, at: float = 0.0) -> None:
        self.add(value, at, -1)

    def include(self, other: "Histogram") -> None:
        for band, sums in other.bands.items():
            self.bands[band] = [a + b for a, b in zip(sums, self.bands.get(band, (0, 0, 0)), strict=True)]

    def __iter__(self) -> Iterator[tuple[float, float, float]]:
        """For each band: its pages, their mean value and their mean time."""
        return ((pages, values / pages, times / pages) for pages, values, times in self.bands.values())

    def __len__(self) -> int:
        return int(sum(pages for pages, _, _ in self.bands.values()))
