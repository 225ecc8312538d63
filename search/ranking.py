"""Orders the pages that match. A score is a weighted sum of signals, each from 0 to 1."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from scrapy_forager.search.catalogue import Signals

# The values at which a signal is one half.
_HALF_RANK = 2.0
_HALF_AGE = 180 * 86400.0
_HALF_HITS = 5

_UNCROWDED = 2  # hits from one site
_CROWDING = 0.5


class Candidate(NamedTuple):
    key: int
    relevance: float
    signals: Signals
    url: str
    parts: Mapping[str, float]  # of relevance, as matching.PART_WEIGHTS names them; empty unless asked for


class Ranked(NamedTuple):
    score: float
    candidate: Candidate
    explanation: dict[str, float]


def _scaled(page: Signals, relevance: float, now: float) -> dict[str, float]:
    return {
        "relevance": relevance,
        "authority": page.authority,
        "freshness": 0.5 if page.dated is None else _HALF_AGE / (_HALF_AGE + max(now - page.dated, 0)),
        "importance": page.rank / (page.rank + _HALF_RANK),
        "richness": page.quality,
        "popularity": page.hits / (page.hits + _HALF_HITS),
    }


def features(candidates: list[Candidate], now: float) -> list[dict[str, float]]:
    """The signals of each page, and the parts of its relevance on the same scale as that."""
    best = max((candidate.relevance for candidate in candidates), default=0) or 1
    return [
        _scaled(one.signals, one.relevance / best, now)
        | {name: part / best for name, part in one.parts.items()}
        for one in candidates
    ]


def rank(candidates: list[Candidate], weights: Mapping[str, float], now: float) -> list[Ranked]:
    """A learned weight for a part of relevance adds that much more of the part."""
    candidates, ranked = sorted(candidates), []
    for candidate, values in zip(candidates, features(candidates, now), strict=True):
        learned = sum(weights.get(name, 0) * values.pop(name) for name in candidate.parts)
        values["relevance"] = max(values["relevance"] + learned, 0)
        parts = {name: weights[name] * value for name, value in values.items()}
        ranked.append(Ranked(sum(parts.values()), candidate, parts))
    ranked.sort(key=_best_first)
    several_sites = len({candidate.signals.site for candidate in candidates}) > 1
    return sorted(_spread(ranked), key=_best_first) if several_sites else ranked


def _spread(ranked: list[Ranked]) -> list[Ranked]:
    """The more better hits its site has, the more a hit loses."""
    seen: Counter[str] = Counter()
    spread = []
    for score, candidate, parts in ranked:
        seen[candidate.signals.site] += 1
        crowd = max(seen[candidate.signals.site] - _UNCROWDED, 0)
        left = score / (1 + _CROWDING * crowd)
        spread.append(Ranked(left, candidate, (parts | {"crowding": left - score}) if crowd else parts))
    return spread


def _best_first(ranked: Ranked) -> float:
    return -ranked.score
