"""A record that cannot be read is named and passed over, so that it costs no more than itself."""

import json
import logging
import time
from collections.abc import Iterable
from typing import Any

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import HostQueue, UrlRecord

logger = logging.getLogger(__name__)

# What decoding raises for bytes that were never written so, or for a value of another shape.
UNREADABLE = (ValueError, TypeError, LookupError)


class Damage:
    """What one open store has found damaged."""

    def __init__(self) -> None:
        self._named: set[str] = set()
        self._opened_at = time.time()

    def name(self, record: str) -> None:
        if record not in self._named:
            self._named.add(record)
            logger.warning("Passing over a damaged record in the store: %s.", record)

    def name_page(self, key: int, record: UrlRecord | None) -> None:
        self.name(f"the page {record.url!r}" if record else f"the page with the key {key}")

    def name_links(self, key: int) -> None:
        self.name(f"the links of the page with the key {key}")

    def name_versions(self, key: int) -> None:
        self.name(f"the earlier versions of the page with the key {key}")

    def decoded(self, kind: str, texts: Iterable[tuple[Any, str | bytes]]) -> dict[Any, Any]:
        """The JSON values that can be read, by their names."""
        values = {}
        for name, text in texts:
            try:
                values[name] = json.loads(text)
            except UNREADABLE:
                self.name(f"the {kind} {name!r}")
        return values

    def host_queue(self, host: str, waiting: int, text: str | bytes) -> HostQueue:
        if not isinstance(metadata := _json(text), dict):
            self.name(f"what was learned about the host {host!r}")
            metadata = {}
        return HostQueue(host, waiting, metadata)

    def mended(self, record: UrlRecord) -> UrlRecord:
        """The record without its damaged parts. It keeps its place in the crawl, and a commit heals it."""
        if record.metadata is not None and not isinstance(_json(record.metadata), dict):
            self.name(f"what was learned about {record.url!r}")
            record.metadata = None
        if record.history is not None and not _is_history(_json(record.history)):
            self.name(f"the history of {record.url!r}")
            # With no history at all, it would pass for a URL that was never visited.
            record.history = json.dumps(
                [(self._opened_at, record.state, Reason(Code.DAMAGED, "earlier visits are lost"))]
            )
        return record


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
