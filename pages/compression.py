"""Whether a compressed body is whole. Scrapy unpacks what there is of one, and does not say."""

import sys
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MOST_LAYERS, _MOST_STREAMS = 4, 1000


def is_cut_short(body: bytes, content_encoding: Sequence[str], largest: int) -> bool:
    """False too where that cannot be told: the coding is unknown or false, or unpacks to over `largest`."""
    codings = [name.strip().lower() for value in content_encoding for name in value.split(",")]
    for coding in codings[::-1][:_MOST_LAYERS]:
        if coding not in _UNPACKERS:
            break
        try:
            body, has_ended = _UNPACKERS[coding](body, largest)
        except (zlib.error, brotli.error, zstd.ZstdError):
            break
        if len(body) >= largest:
            break
        if not has_ended:
            return True
    return False


def _streams(new_stream: Callable[[], Any], magic: bytes, data: bytes, largest: int) -> tuple[bytes, bool]:
    """Several streams may follow one another. Other bytes after the last are ignored."""
    unpacked = bytearray()
    for _ in range(_MOST_STREAMS):
        stream = new_stream()
        unpacked += stream.decompress(data, largest - len(unpacked))
        data = stream.unused_data
        if len(unpacked) >= largest or not (stream.eof and data.startswith(magic)):
            break
    return bytes(unpacked), stream.eof


def _inflate(data: bytes, largest: int) -> tuple[bytes, bool]:
    try:
        return (stream := zlib.decompressobj()).decompress(data, largest), stream.eof
    except zlib.error:  # some servers leave out zlib's header
        return (stream := zlib.decompressobj(-zlib.MAX_WBITS)).decompress(data, largest), stream.eof


def _unbrotli(data: bytes, largest: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    return stream.process(data, output_buffer_limit=largest), stream.is_finished()


_gunzip = partial(_streams, partial(zlib.decompressobj, 16 + zlib.MAX_WBITS), b"\x1f\x8b")
_UNPACKERS: dict[str, Callable[[bytes, int], tuple[bytes, bool]]] = {
    "gzip": _gunzip,
    "x-gzip": _gunzip,
    "deflate": _inflate,
    "br": _unbrotli,
    "zstd": partial(_streams, zstd.ZstdDecompressor, b"\x28\xb5\x2f\xfd"),
}
