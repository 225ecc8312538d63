"""The way to Redis: connecting through scrapy-redis, the format's version, and waiting out a fault."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import msgpack
from redis import exceptions
from redis.backoff import ConstantBackoff, NoBackoff
from redis.retry import Retry
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from scrapy_forager.errors import ForagerError
from scrapy_forager.store.format import VERSION

logger = logging.getLogger(__name__)

REGISTRY = "forager:spiders"  # each spider's format version

_SCRIPT = ("common", "hosts", "changes", "data", "cluster", "main")
_BETWEEN_TRIES, _TRIES_WHILE_LOADING = 0.25, 240
_PASSING_REFUSALS = ("OOM ", "MISCONF ", "BUSY ", "READONLY ", "MASTERDOWN ", "NOREPLICAS ", "UNBLOCKED ")
_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
)


def pack(value: Any) -> bytes:
    # Redis reads only the kind of MessagePack that does not tell text from bytes.
    packed: bytes = msgpack.packb(value, use_bin_type=False, unicode_errors="surrogatepass")
    return packed


def text(value: bytes) -> str:
    return value.decode(errors="surrogatepass")


class Server:
    def __init__(self, location: str, settings: Mapping[Any, Any]) -> None:
        """A location that is only `redis://` leaves the address to the REDIS_* settings."""
        names = [name for name in settings if str(name).startswith("REDIS_")]
        own = BaseSettings({name: settings[name] for name in names if name != "REDIS_DECODE_RESPONSES"})
        own["REDIS_PARAMS"] = (
            {"retry": Retry(NoBackoff(), 0), "socket_connect_timeout": 5}
            # This hangs up on a primary that has become a replica, whoever uses the client.
            | {"retry_on_error": [exceptions.ReadOnlyError]}
            | own.getdict("REDIS_PARAMS")
            | {"decode_responses": False}
        )
        if location != "redis://":
            own["REDIS_URL"] = location
        try:
            self.client = get_redis_from_settings(own)
        except (ValueError, TypeError):  # its message could quote a password
            raise ForagerError(
                "The Redis URL or a REDIS_* setting is malformed. A URL reads redis://:password@host:6379/0."
            ) from None
        given = self.client.connection_pool.connection_kwargs
        address = given.get("path") or f"{given.get('host', 'localhost')}:{given.get('port', 6379)}"
        self.name = f"Redis at {address}/{given.get('db', 0)}"

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.RedisError as error:
            raise ForagerError(f"{self.name} cannot be used: {_cause(error)}.") from error

    def spiders(self) -> dict[str, bytes]:
        try:
            with self.errors():
                # A Redis that has just started refuses until it has read its files.
                loading = Retry(
                    ConstantBackoff(_BETWEEN_TRIES), _TRIES_WHILE_LOADING, (exceptions.BusyLoadingError,)
                )
                registry = loading.call_with_retry(lambda: self.client.hgetall(REGISTRY), lambda error: None)
                return {text(name): version for name, version in registry.items()}
        except TypeError as error:  # the client looks at its arguments only when it first connects
            raise ForagerError(f"A REDIS_* setting does not suit {self.name}: {error}.") from None

    def doubts(self) -> list[str]:
        """How its configuration falls short of the guarantees. A server that will not tell is trusted."""
        about: dict[str, Any] = {}
        with suppress(exceptions.ResponseError):
            about = self.client.info()
        doubts = []
        if not about.get("aof_enabled", True):
            doubts.append("would lose pages if it crashed: set `appendonly yes`")
        if about.get("maxmemory_policy", "").startswith("allkeys"):
            doubts.append("may evict parts of the crawl: set `maxmemory-policy noeviction`")
        return doubts


class Connection:
    """One spider's part of a server."""

    def __init__(self, server: Server, spider: str, *, create: bool) -> None:
        self.server = server
        self.waits: Callable[[float], bool] | None = None  # whether to bear a fault that has lasted so long
        self._given_up: exceptions.RedisError | None = None
        self.name = f"the store of {spider} in {server.name}"
        self.prefix = f"forager:{quote(spider, safe='')}:"
        self._address = {"registry": REGISTRY, "spider": spider, "prefix": self.prefix}
        source = "\n".join(files(__package__).joinpath(f"{name}.lua").read_text() for name in _SCRIPT)
        self._script = server.client.register_script(source)
        version = server.spiders().get(spider)
        if version is None and create:
            with server.errors():
                server.client.hsetnx(REGISTRY, spider, VERSION)
        elif version is not None and not version.isdigit():
            raise ForagerError(
                f"The key {REGISTRY} in {server.name} is not forager's. It was left untouched."
            )
        elif version is not None and int(version) > VERSION:
            raise ForagerError(
                f"The store in {server.name} has format version {int(version)}, which is newer than this"
                f" scrapy-forager reads ({VERSION}). It was left untouched;"
                " upgrade scrapy-forager to open it."
            )
        self.is_earlier_format = int(version or VERSION) < VERSION

    def run(self, request: dict[str, Any]) -> list[Any]:
        """Give the script's reply, in which all text is bytes and all that is missing is False."""
        with self.server.errors():
            packed = self._send(self._address | request)
        reply: list[Any] = msgpack.unpackb(packed, raw=True)
        if reply[0] == b"gone":
            raise ForagerError(
                f"{self.server.name} has lost the store: it was emptied, or restarted without saving."
            )
        return reply

    def _send(self, request: dict[str, Any]) -> Any:
        if self._given_up:  # or each call that has queued up behind that one would wait as long again
            raise self._given_up.with_traceback(None)
        began, name = time.monotonic(), self.server.name
        while True:
            try:
                packed = self._script(args=[pack(request)])
                break
            except exceptions.RedisError as error:
                if not (self.waits and _may_pass(error)):
                    raise
                if not self.waits(time.monotonic() - began):
                    self._given_up = error
                    raise
                if "after_outage" not in request:
                    request["after_outage"] = True
                    logger.warning("%s is away or full, so the crawl pauses: %s", name, _cause(error))
                # After a failover, only a new connection leads to the new primary.
                self.server.client.connection_pool.disconnect(inuse_connections=False)
                time.sleep(_BETWEEN_TRIES)
        if "after_outage" in request:
            logger.warning("%s is back after %.0f s. The crawl carries on.", name, time.monotonic() - began)
        return packed


def _cause(error: exceptions.RedisError) -> str:
    return str(error).partition(" script: ")[0].rstrip(".")


def _may_pass(error: exceptions.RedisError) -> bool:
    if isinstance(error, exceptions.AuthenticationError):
        return False
    return isinstance(error, _PASSING) or any(refusal in str(error) for refusal in _PASSING_REFUSALS)
