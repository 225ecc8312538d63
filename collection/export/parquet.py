"""Parquet, with a type for each column."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import IO, Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from scrapy_forager.collection.page import FIELDS

_GROUP_BYTES = 4_000_000  # of JSON; a row group takes several times as much memory while it is made
_TEXT, _MOMENT = pa.string(), pa.timestamp("us", "UTC")
_SCALARS = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: _TEXT}
_TYPES = dict.fromkeys(FIELDS, _TEXT) | {
    "status": pa.int64(),
    "depth": pa.int64(),
    "rendered": pa.bool_(),
    "fetched_at": _MOMENT,
    "published": _MOMENT,
    "modified": _MOMENT,
    "redirects": pa.list_(pa.struct({"url": _TEXT, "kind": _TEXT, "permanent": pa.bool_()})),
    "links": pa.list_(pa.struct({"url": _TEXT, "text": _TEXT, "in_content": pa.bool_()})),
    "data": None,  # JSON text
}

Kind = tuple[bool, type]  # whether it is in a list, and a value's type


class _LargeInteger:
    """The kind of a whole number that a float would round."""


def write_parquet(lines: IO[bytes], columns: Sequence[str], file: IO[bytes]) -> None:
    """From a file of JSON Lines, which have these columns and may have others."""
    lines.seek(0)
    kinds: dict[str, set[Kind]] = defaultdict(set)
    for row in map(json.loads, lines):
        for name in row.keys() - columns:
            kinds[name].update(_kinds(row[name]))
    types = {
        name: _TYPES[name] if name in _TYPES else _common_type(kinds[name])
        for name in [*columns, *sorted(kinds)]
    }
    schema = pa.schema({name: _TEXT if type_ is None else type_ for name, type_ in types.items()})
    lines.seek(0)
    pool = pa.system_memory_pool()  # Arrow's own keeps what is freed
    with ParquetWriter(file, schema, compression="zstd", memory_pool=pool) as writer:
        while rows := [json.loads(line) for line in lines.readlines(_GROUP_BYTES)]:
            arrays = [
                pa.array(_column((row.get(name) for row in rows), types[name]), type_, memory_pool=pool)
                for name, type_ in zip(schema.names, schema.types, strict=True)
            ]
            writer.write_table(pa.table(arrays, schema))
            del rows, arrays  # before the next are read


def _kinds(value: Any) -> set[Kind]:
    if isinstance(value, list):
        return {(True, type(None))} | {(True, _kind(member)) for member in value}
    return set() if value is None else {(False, _kind(value))}


def _kind(value: Any) -> type:
    return _LargeInteger if isinstance(value, int) and abs(value) > 2**53 else type(value)


def _common_type(kinds: set[Kind]) -> Any:
    """None unless one type holds every value as it is."""
    in_list = {listed for listed, _ in kinds}
    members = {kind for _, kind in kinds} - {type(None)} or {str}
    if members <= {int, _LargeInteger}:
        members = {int}
    elif members == {int, float}:
        members = {float}
    if len(in_list) > 1 or len(members) > 1 or (scalar := _SCALARS.get(members.pop())) is None:
        return None
    return pa.list_(scalar) if True in in_list else scalar


def _column(values: Iterable[Any], type_: Any) -> list[Any]:
    if type_ not in (None, _MOMENT):
        return list(values)
    convert: Callable[[Any], Any] = _as_json if type_ is None else _as_moment
    return [None if value is None else convert(value) for value in values]


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_moment(stated: str) -> datetime:
    """A day stands for its start, and a time without a zone is in UTC."""
    moment = datetime.fromisoformat(stated)
    return moment.replace(tzinfo=moment.tzinfo or UTC)
