"""Values as bytes. Unlike JSON, MessagePack copies a page's text without looking at each character."""

import sys
import zlib
from typing import Any

import msgpack

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD, _ZLIB = b"\x28\xb5\x2f\xfd", b"\x78"  # how their streams start, and no packed list or mapping does
_WITH_CHECKSUM = {int(zstd.CompressionParameter.checksum_flag): 1}


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, unicode_errors="surrogatepass")
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, unicode_errors="surrogatepass")


def compress(packed: bytes) -> bytes:
    return zstd.compress(packed, options=_WITH_CHECKSUM)


def decompress(body: bytes) -> bytes:
    """Format 1 has zlib in Redis, and no compression in SQLite."""
    try:
        if body[:4] == _ZSTD:
            return zstd.decompress(body)
        return zlib.decompress(body) if body[:1] == _ZLIB else body
    except (zstd.ZstdError, zlib.error) as error:
        raise ValueError(error) from error
