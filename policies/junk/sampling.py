"""Which of the URLs that a guess would withhold are fetched all the same, to check it.

Samples grow ever rarer and never stop. So a trap ends, however many more URLs each of its pages names.
"""

from collections.abc import Callable

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.patterns import pattern_of

_SMALL = 50
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in step with no period of a site


def is_dense_sample(number: int) -> bool:
    """Every other one of the first 50, and about as many again of all the rest."""
    return number * _GOLDEN % 1 < min(1, _SMALL / number) ** 2 / 2


def is_sparse_sample(number: int, *, is_finite: bool) -> bool:
    """The 8th, the 16th, the 32nd and so on. Where each sample may name many more, every third of those."""
    return number >= 8 and number.bit_count() == 1 and (is_finite or number.bit_length() % 3 == 1)


def one_of_each_family() -> Callable[[UrlRecord], bool]:
    """Picks a new run's samples among the traps and aliases that earlier runs have left unfetched."""
    sampled: set[str] = set()

    def picks(record: UrlRecord) -> bool:
        if record.history is not None or (family := pattern_of(record.url).family) in sampled:
            return False
        sampled.add(family)
        return True

    return picks
