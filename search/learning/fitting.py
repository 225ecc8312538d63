"""Fits the weights by pairwise logistic regression, and tests them by cross-validation over queries."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import log, log2, sqrt
from random import Random
from statistics import mean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from scrapy_forager.search.learning.hits import LoggedHit
from scrapy_forager.search.learning.model import DEFAULT
from scrapy_forager.search.matching import PART_WEIGHTS
from scrapy_forager.search.ranking import Candidate, features, rank

_FOLDS = 5
_DEPTH = 10  # of nDCG
_ODDS = 5.0  # the log odds that a lead of 1 in score stands for. It lets relevance stay the unit
_SPREAD = 0.4  # of the normal prior about each default
_SLIGHT = 0.1  # a part with less weight is not worth the time that it adds to each query
_BIAS = "position bias"

Weights = Mapping[str, float]


class Fit(NamedTuple):
    weights: dict[str, float]
    # The power of its position by which a result is looked at less. It is fitted with the weights, so that
    # they get no credit for what the order of the page explains.
    bias: float


class Example(NamedTuple):
    """What is known of one query."""

    query: str
    candidates: list[Candidate]
    gains: list[tuple[str, float, int]]  # each with its URL and the position at which it was earned
    # Each page that was preferred, with those that it beat and the log of its position over theirs.
    preferences: list[tuple[str, dict[str, float]]]


def from_grades(query: str, candidates: list[Candidate], grades: Mapping[str, float]) -> Example:
    graded = {one.url: grades.get(one.url, 0) for one in candidates}
    beaten = {url: {other: 0.0 for other in graded if graded[other] < graded[url]} for url in graded}
    gains = [(url, grade, 1) for url, grade in grades.items() if grade]
    return Example(query, candidates, gains, [(url, others) for url, others in beaten.items() if others])


def from_hits(query: str, candidates: list[Candidate], hits: Sequence[LoggedHit]) -> Example:
    """Hits tell nothing of pages that were not shown, nor of popularity, which is made of them."""
    shown = {url for hit in hits for url in hit.shown}
    pages = {one.url: one._replace(signals=one.signals._replace(hits=0)) for one in candidates}
    gains, preferences = [], []
    for hit in hits:
        others = {url: log(hit.position / at) for at, url in enumerate(hit.shown, 1) if url in pages}
        if others.pop(hit.url, None) is not None and others:
            gains.append((hit.url, 1.0, hit.position))
            preferences.append((hit.url, others))
    # The best match stays, since relevance is measured against it.
    best = max(pages, key=lambda url: pages[url].relevance, default=None)
    return Example(query, [pages[url] for url in pages if url in shown or url == best], gains, preferences)


def ndcg(example: Example, weights: Weights, bias: float, now: float) -> float:
    """A hit counts by the inverse of its propensity to be seen."""
    gains = defaultdict[str, float](float)
    for url, gain, position in example.gains:
        gains[url] += gain * position**bias
    ranked = rank(example.candidates, weights, now)[:_DEPTH]
    ideal = sorted(gains.values(), reverse=True)[:_DEPTH]
    return _dcg(gains[one.candidate.url] for one in ranked) / _dcg(ideal)


def _dcg(gains: Iterable[float]) -> float:
    return sum(gain / log2(position + 1) for position, gain in enumerate(gains, 1))


def likelihood(example: Example, weights: Weights, bias: float, now: float) -> float:
    """The log likelihood of the preferences."""
    rows = _pairs(example, list(weights), now)
    return float(-rows[:, 0] @ np.logaddexp(0, -_ODDS * rows[:, 1:] @ [*weights.values(), bias]))


def is_better(after: Sequence[float], before: Sequence[float]) -> bool:
    """By more than a standard error, since chance alone makes one of two rankings the better."""
    gains = [new - old for new, old in zip(after, before, strict=True)]
    return mean(gains) > stdev(gains) / sqrt(len(gains))


def fit(examples: Sequence[Example], now: float) -> tuple[Fit, list[Fit]]:
    """The fit to all the examples, and for each the fit to the folds that lack its query."""
    parts = {part for example in examples for one in example.candidates for part in one.parts}
    names = [*(name for name in DEFAULT.weights if name != "relevance"), *sorted(parts), _BIAS]
    pairs = [_pairs(example, ["relevance", *names[:-1]], now) for example in examples]
    queries = sorted({example.query for example in examples})
    Random(0).shuffle(queries)
    folds = {query: at % _FOLDS for at, query in enumerate(queries)}
    held_out = [
        _fitted([rows for rows, one in zip(pairs, examples, strict=True) if folds[one.query] != fold], names)
        for fold in range(_FOLDS)
    ]
    return _fitted(pairs, names), [held_out[folds[example.query]] for example in examples]


def _pairs(example: Example, names: Sequence[str], now: float) -> NDArray[np.float64]:
    """A row for each pair: its share of one preference, then the winner's lead in each value."""
    values = {
        one.url: np.array([named.get(name, 0) for name in names])
        for one, named in zip(example.candidates, features(example.candidates, now), strict=True)
    }
    rows = [
        (1 / len(others), *(values[url] - values[other]), -lower / _ODDS)
        for url, others in example.preferences
        for other, lower in others.items()
    ]
    return np.array(rows).reshape(-1, len(names) + 2)


def _fitted(pairs: Sequence[NDArray[np.float64]], names: Sequence[str]) -> Fit:
    rows = np.concatenate(pairs)
    shares, relevance, leads = rows[:, 0], _ODDS * rows[:, 1], _ODDS * rows[:, 2:]
    prior = np.array([(DEFAULT.weights | {_BIAS: 1}).get(name, 0) for name in names])

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds, strayed = relevance + leads @ weights, (weights - prior) / _SPREAD
        value = shares @ np.logaddexp(0, -odds) + strayed @ strayed / 2
        return value, strayed / _SPREAD - (shares * expit(-odds)) @ leads

    # No signal counts against a page, and a part of relevance can at most be taken out of it.
    bounds = [(-PART_WEIGHTS.get(name, 0), None) for name in names]
    best = minimize(loss, prior, jac=True, bounds=bounds).x
    learned = {name: round(float(weight), 3) for name, weight in zip(names, best, strict=True)}
    bias = learned.pop(_BIAS)
    kept = {
        name: weight for name, weight in learned.items() if name in DEFAULT.weights or abs(weight) >= _SLIGHT
    }
    return Fit(DEFAULT.weights | kept, bias)
