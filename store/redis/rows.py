"""Records as Redis holds them, and the writes that keep their indexes true."""

import struct
from collections import Counter, defaultdict
from typing import Any

from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.store.format import RECORD_ROW, RECORDS, record_from_row
from scrapy_forager.store.packing import pack, unpack

VERSION_SIZE = 4

_SIGN = 2**63
_ALL_BITS = 2**64 - 1


def pack_key(key: int) -> bytes:
    """Bytes that sort as the keys do."""
    return (key + _SIGN).to_bytes(8)


def unpack_key(packed: bytes) -> int:
    return int.from_bytes(packed) - _SIGN


def pack_score(score: float) -> bytes:
    """Bytes that sort with the highest score first."""
    bits = int.from_bytes(struct.pack(">d", score + 0.0))
    return (bits if bits & _SIGN else bits ^ _ALL_BITS ^ _SIGN).to_bytes(8)


def unpack_score(packed: bytes) -> float:
    bits = int.from_bytes(packed)
    return float(struct.unpack(">d", (bits if bits & _SIGN else bits ^ _ALL_BITS ^ _SIGN).to_bytes(8))[0])


def unpack_record(row: bytes) -> UrlRecord:
    record = record_from_row(unpack(row[VERSION_SIZE:]))
    record.as_read = row
    return record


def pack_record(record: UrlRecord) -> bytes:
    """Its next row, with a version one above that which was read."""
    version: int = (int.from_bytes(record.as_read[:VERSION_SIZE]) + 1) % 256**VERSION_SIZE
    return version.to_bytes(VERSION_SIZE) + pack(RECORD_ROW.to_row(record))


class Writes:
    """Commands, gathered so that each key gets one of a kind."""

    def __init__(self) -> None:
        self._values: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
        self.counts: Counter[str] = Counter()  # by state and host
        self.hosts: set[str] = set()  # whose queues change

    def add(self, command: str, name: str, *values: Any) -> None:
        self._values[command, name] += values

    def put(self, name: str, field: str | bytes, value: Any) -> None:
        """Set a field of a hash, or delete it if there is no value."""
        if value:
            self.add("HSET", name, field, value)
        else:
            self.add("HDEL", name, field)

    def save(self, record: UrlRecord, row: bytes | None) -> None:
        """Replace the row that was read. Without a new one, the record is deleted."""
        key, before = pack_key(record.key), unpack_record(record.as_read) if record.as_read else None
        self.put(RECORDS, key, row)
        old, new = _places(before, key) if before else {}, _places(record, key) if row else {}
        for place in old.keys() - new.keys():
            self.add("ZREM", *place)
        for (name, member), order in new.items() - old.items():
            self.add("ZADD", name, order, member)
        for version, amount in ((before, -1), (row and record, 1)):
            if version:
                self.counts[f"{version.state} {version.host}"] += amount
                if version.waiting:
                    self.hosts.add(version.host)
        if record.url_key is not None and not (row and before and before.number == record.number):
            self.put("by_url", pack_key(record.url_key), row and key)

    def commands(self) -> list[tuple[str, str, list[Any]]]:
        return [(command, name, values) for (command, name), values in self._values.items()]


def _places(record: UrlRecord, key: bytes) -> dict[tuple[str, bytes], float]:
    """The sorted sets that hold a record: its member in each, and that member's order."""
    places: dict[tuple[str, bytes], float] = {("keys", key): 0}
    if record.waiting:
        queue = "returns" if record.is_return else "first_visits"
        places[f"{queue}:{record.host}", pack_score(record.score) + key] = -record.priority
    elif record.due is not None:
        places["due", key] = record.due
    if record.state is State.DUPLICATE and record.target is not None:
        places["copies", pack_key(record.target) + key] = 0
    return places
