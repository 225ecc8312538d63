"""When a request may go out. The time is always an argument, so a simulated clock serves as well.

A request is first expected, when the frontier hands it out, and then started, when it goes on the
wire. Only starting is binding: robots.txt and media files start without having been expected.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Any, TypeVar

from scrapy_forager.options import Options
from scrapy_forager.options.sites import NO_RULE, SiteRule
from scrapy_forager.policies.politeness.limiters import (
    LEAD_TIME,
    HostLimiter,
    Limiter,
    Pool,
    SiteLimiter,
    SlotLimiter,
)

_L = TypeVar("_L", bound=Limiter)

# A run waits this long for a site that is paused, and otherwise leaves it to a later run.
PATIENCE = 300.0

_LIMITERS_IN_MEMORY = 10_000


class Closure(StrEnum):
    """Why a host is left alone."""

    ASKED = "asked"
    DOWN = "down"
    QUOTA = "quota"
    HOURS = "hours"


@dataclass(frozen=True, slots=True)
class Download:
    """A request on the wire."""

    host: HostLimiter
    limiters: tuple[Limiter, ...]
    started: float
    prepaid: tuple[float, ...]  # for each limiter
    is_page: bool


class Pacer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.obeys_robots = False
        self.ends_quota_rests = False  # those that an earlier run began
        self.worker = Pool(bandwidth=options.bandwidth)
        self.usual_slot = SlotLimiter()  # the limits of a host whose own slot has not been seen yet
        self._hosts: dict[str, HostLimiter] = {}
        self._addresses: dict[str, Pool] = {}
        self._slots: dict[str, SlotLimiter] = {}
        self._sites: dict[str, SiteLimiter] = {}
        self._tidy_at = _LIMITERS_IN_MEMORY
        self.listeners: list[Callable[[tuple[Limiter, ...]], None]] = []  # told when limiters may have room
        # Set where workers share a host's other limiters.
        self.ask_for_permits: Callable[[HostLimiter, float], None] | None = None

    def host(self, name: str) -> HostLimiter:
        if name not in self._hosts:
            rule = self._options.sites.rule_for(name)
            self._hosts[name] = HostLimiter(
                base_delay=self.usual_slot.base_delay,
                base_concurrency=self.usual_slot.base_concurrency,
                rule=rule,
                site=None if rule is NO_RULE else self._site(rule),
                awaits_robots=self.obeys_robots,
            )
        return self._hosts[name]

    def slot(self, key: str) -> SlotLimiter:
        """A download slot that is not a host's own."""
        return self._slots.get(key) or self._slots.setdefault(key, SlotLimiter())

    def _site(self, rule: SiteRule) -> SiteLimiter:
        if rule.name not in self._sites:
            self._sites[rule.name] = SiteLimiter(rule=rule)
        return self._sites[rule.name]

    def enter(self, name: str, metadata: dict[str, Any]) -> None:
        """Note that a host has URLs waiting, and what was known of it."""
        host = self.host(name)
        host.restore(metadata | {"spent_until": 0.0} if self.ends_quota_rests else metadata)
        if self.ask_for_permits and not host.address and metadata.get("address"):
            self.locate(name, metadata["address"])  # its region may hang on that
        for pool in self._pools(host):
            pool.hosts.add(host)

    def leave(self, name: str) -> None:
        host = self.host(name)
        host.lost = False
        for pool in self._pools(host):
            pool.hosts.discard(host)

    def _pools(self, host: HostLimiter) -> tuple[Pool, ...]:
        return (host.address, self.worker) if host.address else (self.worker,)

    def locate(self, name: str, address: str) -> None:
        if address not in self._addresses:
            options = self._options
            self._addresses[address] = Pool(options.ip_delay, options.ip_concurrency, name=address)
        host, pool = self.host(name), self._addresses[address]
        if host.address is not pool:
            if host.address:
                host.address.hosts.discard(host)
            if host in self.worker.hosts:
                pool.hosts.add(host)
            host.address = pool

    def limiters(self, name: str, now: float) -> tuple[Limiter, ...]:
        """All that a request to the host has to pass, with the limits now in force."""
        host = self.host(name)
        host.update(now)
        if self.ask_for_permits:
            self.ask_for_permits(host, now)
        if host.site is None:
            return (host, *self._pools(host))
        host.site.update(now)
        return (host, host.site, *self._pools(host))

    def closed_until(self, name: str, now: float) -> float:
        host = self.host(name)
        return max(host.closed_until(now), host.site.closed_until(now) if host.site else 0.0)

    def closure(self, name: str, now: float) -> tuple[Closure, float] | None:
        """Why a host is closed, and until when."""
        if (until := self.closed_until(name, now)) <= now or (host := self.host(name)).lost:
            return None
        whys = {
            host.health.resting_until: Closure.DOWN,
            host.health.paused_until: Closure.ASKED,
            host.rule.opens_at(now): Closure.HOURS,
        }
        return whys.get(until, Closure.QUOTA), until

    def obstacle(self, name: str, now: float) -> tuple[Limiter, float] | None:
        """A limiter that keeps the host's next request from being handed out, and until when."""
        host = self.host(name)
        # A stop comes first, as it outlasts whatever else is in the way.
        if (until := self.closed_until(name, now) - LEAD_TIME) > now:
            return host, until
        for limiter in self.limiters(name, now):
            if (at := limiter.hand_out_at(now)) > now:
                return limiter, at
        # It has a request under way, so its own limiter is sure to change.
        return None if all(pool.spares_permit_for(host) for pool in self._pools(host)) else (host, inf)

    def expect(self, name: str, now: float) -> tuple[Limiter, ...]:
        """Keep a place for a request that is handed out. Give the result to `arrive`."""
        host = self.host(name)
        # Fetching robots.txt may take long, and meanwhile other hosts can use what they share.
        limiters = (host,) if host.awaits_robots else self.limiters(name, now)
        for limiter in limiters:
            limiter.expect(now)
        return limiters

    def arrive(self, limiters: tuple[Limiter, ...]) -> None:
        """Give up a kept place: the request has started, or never will."""
        for limiter in limiters:
            limiter.arrive()
        self.changed(limiters)

    def start(
        self, name: str, now: float, *, is_page: bool = True, slot: SlotLimiter | None = None
    ) -> Download:
        limiters = self.limiters(name, now) + ((slot,) if slot else ())
        prepaid = tuple(limiter.start(now, is_page=is_page) for limiter in limiters)
        download = Download(self.host(name), limiters, now, prepaid, is_page)
        download.host.noted = False
        if len(self._hosts) + len(self._slots) >= self._tidy_at:
            self._tidy(now)
        return download

    def sent(self, download: Download, now: float) -> None:
        """Count the delay from when the request really left, which a busy process makes later."""
        for limiter in download.limiters:
            limiter.last_start = max(limiter.last_start, now)

    def finish(self, download: Download, now: float, size: int | None = None) -> None:
        """`size` is that of the answer's body, if there is an answer."""
        if not download.host.contacted:
            download.host.contacted, download.host.last_start = True, now
        download.host.noted = False
        for limiter, prepaid in zip(download.limiters, download.prepaid, strict=True):
            limiter.finish(size, prepaid, is_page=download.is_page)
        self.changed(download.limiters)

    def learn_crawl_delay(self, name: str, source: str, seconds: float) -> None:
        """`source` names one of the host's robots.txt files. The longest of their delays holds."""
        host = self.host(name)
        if host.crawl_delays.get(source) != seconds:
            host.crawl_delays[source] = seconds
            host.awaits_robots, host.noted, host.crawl_delay = False, False, max(host.crawl_delays.values())
            self.changed((host,))

    def changed(self, limiters: tuple[Limiter, ...]) -> None:
        for listener in self.listeners:
            listener(limiters)

    def quotas(self) -> dict[str, Any]:
        return {name: [site.used, site.day_ends] for name, site in self._sites.items() if site.used}

    def restore_quotas(self, quotas: dict[str, Any]) -> None:
        for name, (used, day_ends) in quotas.items():
            if (rule := self._options.sites.rule_for(name)).name == name:
                site = self._site(rule)
                site.day_ends, site.used = max((site.day_ends, site.used), (day_ends, used))

    def _tidy(self, now: float) -> None:
        """Forget the limiters that nothing is waiting for."""
        self._hosts = _in_use(self._hosts, self.worker.hosts, now)
        self._addresses = _in_use(self._addresses, {host.address for host in self._hosts.values()}, now)
        self._slots = _in_use(self._slots, set(), now)
        self._tidy_at = max(_LIMITERS_IN_MEMORY, 2 * (len(self._hosts) + len(self._slots)))


def _in_use(limiters: dict[str, _L], needed: set[Any], now: float) -> dict[str, _L]:
    return {
        name: limiter
        for name, limiter in limiters.items()
        if limiter in needed or limiter.active or limiter.free_at(now) > now
    }
