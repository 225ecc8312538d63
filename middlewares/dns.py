"""Host names to addresses, with answers that are cached and expire."""

import asyncio
import socket
import time
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from cachetools import FIFOCache
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.reactor import is_reactor_installed
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IResolutionReceiver
from zope.interface import implementer

from scrapy_forager.scheduler_ext.compat import expire_name
from scrapy_forager.scheduler_ext.waiting import SingleFlight

Address = IPv4Address | IPv6Address

# The system's resolver does not tell an answer's own time to live.
ANSWER_LIFE = 300.0
_FAILURE_LIFE = 5.0


def unmapped(address: Address) -> Address:
    """`::ffff:10.0.0.1` is 10.0.0.1."""
    return getattr(address, "ipv4_mapped", None) or address


def parse_address(text: str) -> Address | None:
    try:
        return unmapped(ip_address(text))
    except ValueError:
        return None


class Names:
    def __init__(self, capacity: int) -> None:
        # First in, first out, like Scrapy's cache: a name that a download must look up anew is checked anew.
        self._answers: FIFOCache[str, tuple[float, tuple[Address, ...]]] = FIFOCache(max(capacity, 0))
        self._lookups: SingleFlight[str, tuple[Address, ...]] = SingleFlight()

    async def addresses(self, host: str) -> tuple[Address, ...]:
        """Empty if the name does not resolve."""
        expires, found = self._answers.get(host, (0.0, ()))
        if expires > time.monotonic():
            return found
        return await self._lookups.run(host, lambda: self._look_up(host))

    async def _look_up(self, host: str) -> tuple[Address, ...]:
        texts = [host] if parse_address(host) else await _resolve(host)
        found = tuple(filter(None, map(parse_address, texts)))
        if self._answers.maxsize:
            self._answers[host] = time.monotonic() + (ANSWER_LIFE if found else _FAILURE_LIFE), found
        return found


async def _resolve(host: str) -> list[str]:
    with suppress(OSError, ValueError):
        if not is_reactor_installed():
            answers = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            return [str(answer[4][0]) for answer in answers]
        from twisted.internet import reactor

        # The project's own resolver answers, and leaves in Scrapy's cache what the download will use.
        expire_name(host)
        receiver = _Receiver()
        reactor.nameResolver.resolveHostName(receiver, host)
        return await maybe_deferred_to_future(receiver.complete)
    return []


@implementer(IResolutionReceiver)
class _Receiver:
    def __init__(self) -> None:
        self.complete: Deferred[list[str]] = Deferred()
        self._found: list[str] = []

    def resolutionBegan(self, resolution: Any) -> None:
        pass

    def addressResolved(self, address: Any) -> None:
        self._found.append(address.host)

    def resolutionComplete(self) -> None:
        self.complete.callback(self._found)
