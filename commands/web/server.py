"""A small HTTP/1.1 server on loopback that answers from a function and records what it was asked."""

import errno
import re
import selectors
import socket
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.client import responses
from io import BufferedReader
from ipaddress import ip_address
from threading import Event, Thread
from typing import Self

from multidict import CIMultiDict

_ABSOLUTE_TARGET = re.compile(r"https?://([^/?]*)(.*)", re.IGNORECASE)
_PORT = re.compile(r":\d*$")
_PORT_ATTEMPTS = 20


@dataclass
class Reply:
    """An answer, sent after `delay` seconds. Header values go out as Latin-1, a character for a byte."""

    body: bytes | str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0


@dataclass
class Hit:
    """A request. `status`, `size` (of the body) and `done_at` are set just before its answer is written."""

    host: str
    path: str
    method: str = "GET"
    headers: CIMultiDict[str] = field(default_factory=CIMultiDict)
    body: bytes = b""
    at: float = 0
    status: int | None = None
    size: int = 0
    done_at: float | None = None


class WebServer:
    """Serve `answer` on one free port of each of `addresses`, a thread to a connection. None means 404."""

    def __init__(
        self, answer: Callable[[Hit], Reply | None], addresses: Sequence[str] = ("127.0.0.1",)
    ) -> None:
        if not addresses or not all(ip_address(address).is_loopback for address in addresses):
            raise ValueError(f"This server listens on loopback addresses only, not on {addresses!r}")
        self.port = 0
        self.hits: list[Hit] = []
        self._answer = answer
        self._addresses = tuple(dict.fromkeys(addresses))
        self._connections: set[socket.socket] = set()
        self._stopping = Event()

    def __enter__(self) -> Self:
        listeners = _listen(self._addresses)
        self.port = listeners[0].getsockname()[1]
        self._stopping.clear()
        self._stop_signal, stop_listener = socket.socketpair()
        self._acceptor = Thread(target=self._accept, args=(listeners, stop_listener), daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        with self._stop_signal:
            with suppress(BrokenPipeError):  # a late connection has woken it already
                self._stop_signal.send(b".")
            self._acceptor.join()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def url(self, host: str, path: str = "/") -> str:
        return f"http://{host}:{self.port}{path}"

    def _accept(self, listeners: list[socket.socket], stop_listener: socket.socket) -> None:
        with ExitStack() as stack, selectors.DefaultSelector() as selector:
            for listener in (*listeners, stop_listener):
                selector.register(stack.enter_context(listener), selectors.EVENT_READ, listener)
            while not self._stopping.is_set():
                for key, _ in selector.select():
                    with suppress(OSError):
                        connection, _ = key.data.accept()
                        self._connections.add(connection)
                        Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        # A client that is killed, or that does not speak HTTP, just loses its connection.
        with suppress(OSError, ValueError), connection, connection.makefile("rb") as stream:
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            keep_alive = True
            while keep_alive:
                hit, keep_alive = _read_request(stream)
                self.hits.append(hit)
                reply, head, body = self._prepare(hit)
                if reply.delay and self._stopping.wait(reply.delay):
                    break
                # Recorded first, so that a client that has its answer never finds the hit unfinished.
                hit.status, hit.size, hit.done_at = reply.status, len(body), time.time()
                connection.sendall(head + body)
                keep_alive &= b"\r\nconnection: close\r\n" not in head.lower()
        self._connections.discard(connection)

    def _prepare(self, hit: Hit) -> tuple[Reply, bytes, bytes]:
        try:
            reply = self._answer(hit) or Reply("Not found", 404)
            return reply, *_encode(reply, hit.method)
        except Exception:
            # A fault in `answer` must not pass for a fault of the network.
            traceback.print_exc(file=sys.stderr)
            reply = Reply("The answer function failed", 500)
            return reply, *_encode(reply, hit.method)


def _listen(addresses: Sequence[str], attempts: int = _PORT_ATTEMPTS) -> list[socket.socket]:
    listeners: list[socket.socket] = []
    try:
        for address in addresses:
            port = listeners[0].getsockname()[1] if listeners else 0
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            listeners.append(socket.create_server((address, port), family=family, backlog=4096))
            listeners[-1].setblocking(False)
    except OSError as error:
        for listener in listeners:
            listener.close()
        # A port that is free on the first address may be taken on another.
        if error.errno == errno.EADDRINUSE and attempts > 1:
            return _listen(addresses, attempts - 1)
        raise
    return listeners


def _read_request(stream: BufferedReader) -> tuple[Hit, bool]:
    """The next request, and whether another may follow. ValueError if there is none."""
    # Waiting for one byte, not a line, also refuses a TLS greeting at once.
    if not stream.peek(1)[:1].isalpha():
        raise ValueError("no request")
    at = time.time()
    method, path, version = _read_line(stream).split(" ")
    headers = _read_headers(stream)
    authority = headers.get("Host", "")
    if target := _ABSOLUTE_TARGET.match(path):
        authority, path = target[1], "/" + target[2].removeprefix("/")
    host = _PORT.sub("", authority).strip("[]").lower()
    keep_alive = version == "HTTP/1.1" and headers.get("Connection", "").lower() != "close"
    body = stream.read(int(headers.get("Content-Length", 0)))
    return Hit(host, path, method, headers, body, at), keep_alive


def _read_line(stream: BufferedReader) -> str:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ValueError("the request was cut short")
    return line.rstrip(b"\r\n").decode("latin-1")


def _read_headers(stream: BufferedReader) -> CIMultiDict[str]:
    """Repeated ones are joined by commas."""
    headers: CIMultiDict[str] = CIMultiDict()
    while line := _read_line(stream):
        name, _, rest = line.partition(":")
        value = rest.strip(" \t")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _encode(reply: Reply, method: str) -> tuple[bytes, bytes]:
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    defaults = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body))}
    given = {name.lower() for name in reply.headers}
    headers = {name: value for name, value in defaults.items() if name.lower() not in given} | reply.headers
    head = f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{head}\r\n".encode("latin-1"), b"" if method == "HEAD" or reply.status in (204, 304) else body
