"""What is compared of an item, and finding the stored document that it duplicates."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import nlargest
from typing import Any, NamedTuple

from scrapy_forager.model.records import Document
from scrapy_forager.pages.urls import key_of, site_of
from scrapy_forager.policies.duplicates.similarity import Content, duplicate_score
from scrapy_forager.policies.template.marks import without
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import COMPARED, CUT

_MOST_CANDIDATES = 8
KEYS_A_BAND = 32
# One band that more than four texts share comes of a stock paragraph, and is not worth reading them for.
_LEAST_EVIDENCE = 1 / 4


class Match(NamedTuple):
    document: Document
    similarity: float


class Pending:
    """Another worker has the same text, and does not know yet whether it is kept."""


@dataclass(frozen=True, slots=True)
class Comparison:
    fields: tuple[str, ...]
    key_fields: tuple[str, ...]
    threshold: float

    def content(self, item: Mapping[str, Any]) -> Content:
        text = "\n".join(filter(None, (_text(item.get(name)) for name in self.fields)))
        return Content(_text(item.get("title") or item.get("name")), text)

    def bands(self, item: Mapping[str, Any], content: Content) -> tuple[int, ...]:
        """Lookup keys that only items with equal key fields can share."""
        if not self.key_fields:
            return content.bands
        group = key_of(ascii([_text(item.get(name)) for name in self.key_fields]).encode())
        return tuple(band ^ group for band in content.bands)

    def match(self, new: Document, content: Content, kept: Document) -> Match | None:
        # One of the two may have been read before its site's template was known.
        cut = {*new.fields.get(CUT, ())} ^ {*kept.fields.get(CUT, ())}
        score = duplicate_score(
            Content(content.title, without(content.text, cut)) if cut else content,
            Content(kept.fields["title"], without(kept.fields.get(COMPARED, kept.fields["text"]), cut)),
            same_site=site_of(new.fields["url"]) == site_of(kept.fields["url"]),
            threshold=self.threshold,
            urls=(new.fields["url"], kept.fields["url"]),
        )
        return None if score is None else Match(kept, score)

    def stored_match(
        self, store: Store, new: Document, content: Content, number: int
    ) -> Match | Pending | None:
        """Among several workers, this also enters claim `number`, and compares with their earlier claims."""
        if store.cluster is None:
            return self._first_match(store, new, content, store.sharing(new.bands, KEYS_A_BAND))
        stored, claimed = store.cluster.claim(number, new, KEYS_A_BAND)
        if match := self._first_match(store, new, content, stored):
            return match
        for rival in store.cluster.claims(likeliest(claimed)):
            if rival is None:  # it may have reached the store since
                return Pending()
            if rival[0].source != new.source and (match := self.match(new, content, rival[0])):
                return match if rival[1] else Pending()
        return None

    def _first_match(
        self, store: Store, new: Document, content: Content, sharing: list[list[int]]
    ) -> Match | None:
        keys = likeliest(sharing)
        documents = store.documents(keys) if keys else {}
        # A page is never a duplicate of its own earlier version.
        others = (kept for key in keys if (kept := documents.get(key)) and kept.source != new.source)
        return next(filter(None, (self.match(new, content, kept) for kept in others)), None)


def likeliest(sharing: Iterable[list[int]]) -> list[int]:
    """The best candidates among those that share each band. A crowded band says little."""
    evidence: dict[int, float] = defaultdict(float)
    for keys in sharing:
        for key in keys[:KEYS_A_BAND]:
            evidence[key] += 1 / min(len(keys), KEYS_A_BAND)
    likely = (key for key, weight in evidence.items() if weight >= _LEAST_EVIDENCE)
    return nlargest(_MOST_CANDIDATES, likely, key=evidence.__getitem__)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):  # as item loaders and `getall` give it
        return "\n".join(map(_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
