"""FORAGER_SEARCH_WEIGHTS."""

from typing import Any, NamedTuple

from scrapy_forager.options import values


class Weights(NamedTuple):
    relevance: float = 1.0
    authority: float = 0.05
    freshness: float = 0.1
    importance: float = 0.25
    richness: float = 0.1
    popularity: float = 0.15


def read_weights(value: Any) -> Weights:
    """Those that are not named keep their defaults."""
    given = {}
    for name, weight in values.mapping(value).items():
        values.one_of(name, Weights._fields)
        try:
            given[name] = values.number(0, 1e6)(weight)
        except ValueError as error:
            raise ValueError(f"has a weight for {name} that {error}") from None
    return Weights(**given)
