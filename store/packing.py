"""Values as bytes. Unlike JSON, MessagePack copies a page's text without looking at each character."""

from typing import Any

import msgpack


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, unicode_errors="surrogatepass")
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, unicode_errors="surrogatepass")
