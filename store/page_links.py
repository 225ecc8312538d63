"""A page's links as they are stored: their keys apart, so that a search for one decompresses nothing."""

from typing import Any

import numpy as np

from scrapy_forager.model.records import PageLinks
from scrapy_forager.pages.compression import zstd
from scrapy_forager.store.packing import pack, unpack


def pack_targets(keys: list[int]) -> bytes:
    return np.array(keys, "<i8").tobytes()


def has_target(targets: bytes, key: int) -> bool:
    """Its bytes may also stand across two other keys."""
    return key in np.frombuffer(targets, "<i8", len(targets) // 8).tolist()


def wording(links: PageLinks) -> dict[str, Any]:
    return {"urls": links.urls, "texts": links.texts, "in_content": links.in_content}


def links_from(targets: bytes, words: dict[str, Any]) -> PageLinks:
    keys = np.frombuffer(targets, "<i8").tolist()
    links = PageLinks(keys, words["urls"], words["texts"], words["in_content"])
    if any(len(column) != len(keys) for column in links):
        raise ValueError("a page's links have lost a part")
    return links


def to_row(links: PageLinks) -> tuple[bytes, bytes]:
    return pack_targets(links.keys), zstd.compress(pack(wording(links)), 1)


def from_row(targets: bytes, words: bytes) -> PageLinks:
    try:
        return links_from(targets, unpack(zstd.decompress(words)))
    except zstd.ZstdError as error:
        raise ValueError("a page's links cannot be decompressed") from error
