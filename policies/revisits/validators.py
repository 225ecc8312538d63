"""ETag and Last-Modified: which of them to keep for a page, and when to rely on them."""

import re
from collections.abc import Mapping
from typing import Any

from scrapy_forager.store.format import ETAG, MODIFIED, NOT_MODIFIED

_CONDITIONS = {ETAG: "If-None-Match", MODIFIED: "If-Modified-Since"}
CONDITIONS = tuple(_CONDITIONS.values())
NO_VALIDATORS: dict[str, Any] = dict.fromkeys(_CONDITIONS)  # in metadata, has the page fetched whole
OF_A_VERSION = frozenset({*_CONDITIONS, NOT_MODIFIED})  # in metadata: true only of the text that is stored

# Some servers give the same tag whatever the page holds, so now and then it is fetched whole.
_MOST_IN_A_ROW = 8
_HEADER_VALUE = re.compile(r"[ -~]{1,200}")


def conditions(metadata: Mapping[str, Any]) -> dict[str, str]:
    """The headers that ask for a page only if it has changed."""
    if metadata.get(NOT_MODIFIED, 0) >= _MOST_IN_A_ROW:
        return {}
    return {header: metadata[name] for name, header in _CONDITIONS.items() if name in metadata}


def validators(etag: str, modified: str, date: str) -> dict[str, Any]:
    """What to remember of a whole answer. Within the second that it changed, a page may change again."""
    given = {ETAG: etag, MODIFIED: "" if modified == date else modified}
    kept = {name: value if _HEADER_VALUE.fullmatch(value) else None for name, value in given.items()}
    return kept | {NOT_MODIFIED: None}
