"""A stored page as the index takes it."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple, Self

import tantivy

from scrapy_forager.model.records import UrlRecord
from scrapy_forager.search.analysis import (
    ENGLISH,
    by_character,
    by_word,
    encodable,
    label,
    normal,
    stemmed_as,
    stemmer,
)
from scrapy_forager.search.folder import CONTENT_WEIGHT, FIRST_WORDS, LISTING_WEIGHT
from scrapy_forager.search.sites import places, site_name
from scrapy_forager.store.format import ADULT, CHANGED_AT, OUTLINE, REWRITTEN_AT

Fields = Mapping[str, Any]

# The first word of a short line that is no sentence. Such a line tends to define its word.
_FIRST_WORD = re.compile(r"^\w++(?=.{0,120}+(?<![.!?。])$)", re.MULTILINE)


class StoredPage(NamedTuple):
    """What a hit shows of its page."""

    url: str
    title: str
    date: str
    language: str  # that of its stemmer
    text: str

    def packed(self) -> bytes:
        return "\0".join(encodable(part).replace("\0", " ") for part in self).encode()

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        return cls(*packed.decode().split("\0"))


def document_for(key: int, tier: int, page: Fields, anchors: Sequence[str]) -> tantivy.Document:
    outline, day = page.get(OUTLINE) or {}, day_of(page)
    document, language = tantivy.Document(), stemmed_as(page.get("language"))
    document.add_integer("key", key)
    document.add_integer("tier", tier)
    document.add_integer("day", day.toordinal())
    document.add_integer("adult", bool(page.get(ADULT)))
    document.add_unsigned("weight", LISTING_WEIGHT if page.get("page_type") == "listing" else CONTENT_WEIGHT)
    shown = StoredPage(page["url"], page["title"], day.isoformat(), language, page["text"])
    document.add_bytes("page", shown.packed())
    document.add_text("language", language)
    document.add_text("site", site_name(page["url"]))
    for place in places(page["url"]):
        document.add_text("within", place)
    short = {
        "title": [page["title"]],
        "headings": outline.get("headings", []),
        "keywords": outline.get("keywords", "").splitlines(),
        "anchors": anchors,
    }
    for field, texts in short.items():
        for text in map(normal, texts):
            _add_stems(document, field, text, language)
            document.add_text("names", by_word(text))
            document.add_text("labels", label(text, language))
    text = normal(page["text"])
    # The long fields hold the short ones too, so that one look-up tells whether a page has a word.
    others = dict.fromkeys(normal(other) for texts in short.values() for other in texts)
    lines = set(text.split("\n"))
    for part in (text, *(other for other in others if other not in lines)):
        _add_stems(document, "text", part, language)
        document.add_text("words", by_word(part))
    document.add_text(FIRST_WORDS, " ".join(_FIRST_WORD.findall(text)))
    return document


def _add_stems(document: tantivy.Document, field: str, text: str, language: str) -> None:
    if language == ENGLISH:  # the field's own stemmer
        document.add_text(field, by_character(text))
    else:
        document.add_pre_tokenized_text(field, stemmer(language).pre_tokenize(by_character(text)))


def version_of(record: UrlRecord) -> float:
    """When its page was last written."""
    return float(max(record.lookup(CHANGED_AT) or 0, record.lookup(REWRITTEN_AT) or 0))


def anchors_from(page: Fields) -> set[tuple[int, str]]:
    anchors = (page.get(OUTLINE) or {}).get("anchors", {})
    return {(int(target), encodable(text).strip()) for target, texts in anchors.items() for text in texts}


def day_of(page: Fields) -> date:
    """The day that the page states, or else the day on which this version was fetched."""
    return date.fromisoformat((page["published"] or page["fetched_at"])[:10])


def dated(page: Fields) -> float | None:
    """When the page was written or last edited; None if it neither says so nor was seen to change."""
    fetched = datetime.fromisoformat(page["fetched_at"]).timestamp()
    if page["published"]:
        return min(datetime.combine(day_of(page), datetime.min.time(), UTC).timestamp(), fetched)
    return fetched if page["change"] == "changed" else None
