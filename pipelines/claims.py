"""The documents that are on their way to the store, so that two copies in flight do not both pass."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from scrapy_forager.crawling.visit import OpenVisit
from scrapy_forager.model.records import Document
from scrapy_forager.policies.duplicates.comparison import likeliest
from scrapy_forager.scheduler_ext.waiting import Condition

_FILTER_WORDS = 2**20
_MASKS = 4093


@dataclass(slots=True, eq=False)
class Claim:
    document: Document
    visit: OpenVisit
    kept: bool | None = None
    decided: Condition = field(default_factory=Condition)

    async def holds(self) -> bool:
        """Whether its item got through the later pipelines, once that is known."""
        if self.kept is None:
            await self.decided.wait()
        return bool(self.kept)


class BandsMet:
    """A Bloom filter of a fixed size. As it fills, more new texts are taken for possible copies.

    A band's four bits lie in one word, so it costs one step. After 200,000 texts, one in twenty is mistaken.
    """

    def __init__(self) -> None:
        self._words = array("Q", [0]) * _FILTER_WORDS
        bits = np.random.default_rng(0).random((_MASKS, 64)).argpartition(4)[:, :4].astype(np.uint64)
        self._masks: list[int] = (1 << bits).sum(axis=1).tolist()

    def meet(self, bands: Iterable[int]) -> bool:
        """Note the bands. False if none of them has been met before."""
        words, masks, met = self._words, self._masks, False
        for band in bands:
            at, mask = (band >> 32) % _FILTER_WORDS, masks[band % _MASKS]
            met |= words[at] & mask == mask
            words[at] |= mask
        return met


class Claims:
    def __init__(self) -> None:
        self._claims: dict[int, Claim] = {}  # by the identity of the document
        self._by_band: dict[int, list[int]] = {}

    def enter(self, document: Document, visit: OpenVisit) -> None:
        self._claims[id(document)] = Claim(document, visit)
        for band in document.bands:
            self._by_band.setdefault(band, []).append(id(document))

    def rivals(self, document: Document) -> list[Claim]:
        """The earlier claims that may be to the same text."""
        visit = self._claims[id(document)].visit
        queues = (self._by_band[band] for band in document.bands)
        earlier = (self._claims[n] for n in likeliest(queue[: queue.index(id(document))] for queue in queues))
        return [claim for claim in earlier if claim.visit is visit or claim.visit.source != visit.source]

    def decide(self, document: Document, *, kept: bool) -> None:
        if claim := self._claims.get(id(document)):
            claim.kept = kept
            if not kept:
                self.leave(document)
            claim.decided.notify()

    def leave(self, document: Document) -> None:
        if self._claims.pop(id(document), None):
            for band in document.bands:
                self._by_band[band].remove(id(document))
                if not self._by_band[band]:
                    del self._by_band[band]
