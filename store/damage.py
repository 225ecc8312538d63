"""A record that cannot be read is named and passed over, so that it costs no more than itself."""

import json
import logging
import time
import zlib
from collections.abc import Iterable
from typing import Any

from scrapy_forager.store.records import Entry

logger = logging.getLogger(__name__)

# What decoding raises for bytes that were never written so, or for a value of another shape.
UNREADABLE = (ValueError, TypeError, LookupError, zlib.error)


class Damage:
    """What one open store has found damaged."""

    def __init__(self) -> None:
        self._named: set[str] = set()
        self._opened_at = time.time()

    def name(self, record: str) -> None:
        if record not in self._named:
            self._named.add(record)
            logger.warning("Passing over a damaged record in the store: %s.", record)

    def name_page(self, key: int, entry: Entry | None) -> None:
        self.name(f"the page {entry.url!r}" if entry else f"the page with the key {key}")

    def name_links(self, key: int) -> None:
        self.name(f"the links of the page with the key {key}")

    def decoded(self, kind: str, texts: Iterable[tuple[Any, str | bytes]]) -> dict[Any, Any]:
        """The JSON values that can be read, by their names."""
        values = {}
        for name, text in texts:
            try:
                values[name] = json.loads(text)
            except UNREADABLE:
                self.name(f"the {kind} {name!r}")
        return values

    def host_memo(self, host: str, text: str | bytes) -> dict[str, Any]:
        memo = _json(text)
        if isinstance(memo, dict):
            return memo
        self.name(f"what was learned about the host {host!r}")
        return {}

    def mended(self, entry: Entry) -> Entry:
        """The entry without its damaged parts. It keeps its place in the crawl, and a commit heals it."""
        if entry.memo is not None and not isinstance(_json(entry.memo), dict):
            self.name(f"what was learned about {entry.url!r}")
            entry.memo = None
        if entry.history is not None and not _is_history(_json(entry.history)):
            self.name(f"the history of {entry.url!r}")
            # With no history at all, it would pass for a URL that was never visited.
            entry.history = json.dumps([(self._opened_at, entry.state, "damaged: earlier visits are lost")])
        return entry


def as_fields(value: Any) -> dict[str, Any]:
    """Damaged bytes can decode to some other value."""
    if not isinstance(value, dict):
        raise TypeError("a document's fields are a mapping")
    return value


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except UNREADABLE:
        return None


def _is_history(events: Any) -> bool:
    return isinstance(events, list) and all(isinstance(event, list) for event in events)
