"""A resolver that knows loopback alone, so that a crawl of a local web cannot leave the machine."""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any, Self

from twisted.internet import defer
from twisted.internet.error import DNSLookupError
from twisted.internet.interfaces import IResolverSimple
from zope.interface import implementer

_NUMBERED = re.compile(r"ip(\d{1,3})\.")


def loopback_address(name: str) -> str | None:
    """127.0.0.1 for a name under `.test` or `.localhost`, but 127.0.0.7 if its first label is `ip7`."""
    name = name.lower().removesuffix(".")
    if name == "localhost" or name.endswith((".test", ".localhost")):
        numbered = _NUMBERED.match(name)
        name = f"127.0.0.{int(numbered[1]) if numbered else 1}"
    try:
        return name if ip_address(name).is_loopback else None
    except ValueError:
        return None


@implementer(IResolverSimple)
class LoopbackResolver:
    """For `TWISTED_DNS_RESOLVER`. It never asks a name server: any other name or address fails at once."""

    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor

    @classmethod
    def from_crawler(cls, crawler: object, reactor: Any) -> Self:
        return cls(reactor)

    def install_on_reactor(self) -> None:
        self._reactor.installResolver(self)

    def getHostByName(self, name: str, timeout: Sequence[int] = ()) -> defer.Deferred[str]:
        if address := loopback_address(name):
            return defer.succeed(address)
        return defer.fail(DNSLookupError(f"{name} is not on loopback"))
