"""`FORAGER_REGIONS`: for each region, the domain suffixes and address ranges that belong to it."""

from ipaddress import ip_address, ip_network
from typing import Any

from scrapy_forager.options import values
from scrapy_forager.options.values import Network
from scrapy_forager.pages.urls import absolute, host_of


class Regions:
    def __init__(self, setting: Any = None) -> None:
        self._suffixes: dict[str, str] = {}
        self._ranges: list[tuple[Network, str]] = []
        for region, rules in values.mapping(setting or {}).items():
            for rule in values.names(rules):
                self._add(rule, values.word(region))
        self._ranges.sort(key=lambda pair: -pair[0].prefixlen)

    def __bool__(self) -> bool:
        return bool(self._suffixes or self._ranges)

    def _add(self, rule: str, region: str) -> None:
        try:
            self._ranges.append((ip_network(rule, strict=False), region))
        except ValueError:
            url = absolute(f"http://{rule.lstrip('*.')}")
            if url is None or "/" in rule or ":" in rule:
                raise ValueError(f"has {rule!r}, which is no domain suffix and no address range") from None
            self._suffixes[host_of(url)] = region

    def of(self, host: str, address: str | None) -> str:
        """The longest suffix decides, or else the narrowest range."""
        while self._suffixes and host:
            if host in self._suffixes:
                return self._suffixes[host]
            host = host.partition(".")[2]
        ranges = self._ranges if address else ()
        return next((region for network, region in ranges if ip_address(address or "") in network), "")
