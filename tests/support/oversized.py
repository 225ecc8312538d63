"""A server on loopback whose answers are too large, too slow or endless. Each path is one such answer."""

import gzip
import time
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, repeat
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import brotli

from support.sites import page

MEGABYTE = 2**20
_BLOCK = b"<p>words " * 8192


def head(kind="text/html", status="200 OK", **fields):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items()]
    return f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nConnection: close\r\n{''.join(lines)}\r\n".encode()


def whole(body, **fields):
    return [head(Content_Length=len(body), **fields), body]


def slowly(piece):
    while True:
        time.sleep(0.05)
        yield piece


@cache
def packed(encoding, megabytes):
    if encoding == "gzip":
        return gzip.compress(bytes(MEGABYTE)) * megabytes
    packer = brotli.Compressor(quality=1)
    return b"".join([*(packer.process(bytes(MEGABYTE)) for _ in range(megabytes)), packer.finish()])


def layered(body, layers):
    return layered(gzip.compress(body), layers - 1) if layers else body


def answers(bomb_megabytes):
    return {
        "/page": lambda: whole(page("page").encode()),
        "/long-page": lambda: whole(
            gzip.compress(page("long", head=" " * 200_000).encode(), 0), Content_Encoding="gzip"
        ),
        "/announced": lambda: chain([head(Content_Length=2**40)], repeat(_BLOCK)),
        "/endless": lambda: chain([head()], repeat(_BLOCK)),
        "/gzip-bomb": lambda: whole(packed("gzip", bomb_megabytes), Content_Encoding="gzip"),
        "/brotli-bomb": lambda: whole(packed("br", bomb_megabytes), Content_Encoding="br"),
        "/layers": lambda: whole(layered(b"<p>x", 50), Content_Encoding=",".join(["gzip"] * 50)),
        "/long-redirect": lambda: whole(b"", status="302 Found", Location="/" + "x" * 5000),
        "/drip": lambda: chain([head()], slowly(b"x")),
        "/stall": lambda: chain([head(), b"<p>"], slowly(b"")),
        "/header-drip": lambda: chain([b"HTTP/1.1 200 OK\r\n"], slowly(b"X: y\r\n")),
        "/header-flood": lambda: chain([b"HTTP/1.1 200 OK\r\n"], repeat(b"X: %b\r\n" % (b"y" * 8000))),
        "/video": lambda: chain([head("video/mp4")], repeat(bytes(65536))),
        "/packed-file": lambda: chain([head("application/zip", Content_Encoding="br")], repeat(bytes(65536))),
    }


@contextmanager
def oversized_server(bomb_megabytes):
    """Gives the server's URL, and how often each path was asked for."""
    known, asked = answers(bomb_megabytes), Counter()

    class Handler(StreamRequestHandler):
        def handle(self):
            with suppress(OSError, IndexError):
                path = self.rfile.readline().decode().split()[1]
                while self.rfile.readline().strip():
                    pass
                asked[path] += 1
                for piece in known[path]() if path in known else whole(b"", status="404 Not Found"):
                    if closing:
                        return
                    self.wfile.write(piece)

    closing = False
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", asked
        finally:
            closing = True
            server.shutdown()
