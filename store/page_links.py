"""A page's links as they are stored: their keys apart, so that a search for one decompresses nothing."""

import numpy as np

from scrapy_forager.model.records import PageLinks
from scrapy_forager.store.packing import pack, unpack


def pack_targets(keys: list[int]) -> bytes:
    return np.array(keys, "<i8").tobytes()


def has_target(targets: bytes, key: int) -> bool:
    """Its bytes may also stand across two other keys."""
    return key in np.frombuffer(targets, "<i8", len(targets) // 8).tolist()


def pack_wording(key: int, links: PageLinks) -> bytes:
    """A file is named by its content, so the page's key keeps two pages from sharing one."""
    return pack([key, links.urls, links.texts, links.in_content])


def unpack_links(targets: bytes, wording: bytes) -> PageLinks:
    _, urls, texts, in_content = unpack(wording)
    links = PageLinks(np.frombuffer(targets, "<i8").tolist(), urls, texts, in_content)
    if not len(links.keys) == len(urls) == len(texts) == len(in_content):
        raise ValueError("a page's links have lost a part")
    return links
