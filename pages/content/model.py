"""The fitted model. `benchmarks/fit_content.py` makes its file from the WCXB pages (CC-BY-4.0)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from io import BytesIO
from math import sqrt

import numpy as np

from scrapy_forager.pages.content.features import Features
from scrapy_forager.pages.layout import Numbers

FILE = "model.npz"

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_SHORTEST_HALF = 3
_BATCH = 16  # lines; BLAS would start threads for a larger product, and they cost more than they save


@dataclass(frozen=True, slots=True)
class Network:
    """One hidden layer. The last row of each matrix is its bias."""

    hidden: Numbers
    output: Numbers

    def __call__(self, inputs: Numbers) -> Numbers:
        """A chance for each column of squashed features."""
        width, count = inputs.shape
        rows = np.zeros((count + -count % _BATCH, width), np.float32)
        rows[:count] = inputs.T
        sums = (rows.reshape(-1, _BATCH, width) @ self.hidden[:-1]) + self.hidden[-1]
        scores = (np.maximum(sums, 0) @ self.output[:-1]).ravel()[:count] + self.output[-1]
        chances: Numbers = 0.5 + 0.5 * np.tanh(scores / 2)
        return chances


class Model:
    def __init__(self, arrays: Mapping[str, Numbers]) -> None:
        self.lines, self.listing = (
            Network(arrays[f"{name}_hidden"].astype(np.float32), arrays[f"{name}_output"].astype(np.float32))
            for name in ("lines", "listing")
        )
        self._weights: dict[str, float] = dict(
            zip(arrays["words"].tolist(), arrays["weights"].tolist(), strict=True)
        )
        self._weighed = lru_cache(maxsize=8192)(self._with_weight)
        self._score = lru_cache(maxsize=8192)(self._score_of)

    def names(self, features: Features) -> Numbers:
        """What the names of each box say for it: below zero for frame."""
        return np.fromiter(map(self._score, features.names), np.float32)

    def chances(self, features: Features, names: Numbers) -> Numbers:
        """That each line is content."""
        return self.lines(np.vstack([features.of_structure, features.of_names(names)]))

    def _score_of(self, names: str) -> float:
        known = list(filter(None, dict(map(self._weighed, _WORD.findall(names))).values()))
        return sum(known) / sqrt(len(known) or 1)

    def _with_weight(self, written: str) -> tuple[str, float]:
        word = _singular(written)
        return word, self._weight_of(word)

    def _weight_of(self, word: str) -> float:
        """A word that it has not met may be two that it has, as `navfooter` is."""
        weights = self._weights
        if word in weights:
            return weights[word]
        halves = ((word[:at], word[at:]) for at in range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1))
        return next(
            ((weights[a] + weights[b]) / sqrt(2) for a, b in halves if a in weights and b in weights), 0
        )


@cache
def fitted() -> Model:
    return Model(np.load(BytesIO(files(__package__).joinpath(FILE).read_bytes())))


def words_of(names: str) -> list[str]:
    """Class names and ids as lower-case words in the singular: `side`, `bar` and `ad` for `sideBar_ads`."""
    return list(dict.fromkeys(map(_singular, _WORD.findall(names))))


def _singular(word: str) -> str:
    return word.lower().removesuffix("s")
