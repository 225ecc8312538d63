"""Limits that span hosts, and so workers: those of an address, and a site's bandwidth and quota.

Workers split a limit on concurrency into permits. A limit on rate has one permit, which they take in
turns: one worker alone can use all of a rate, and then paces it as it would without the others.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf

from scrapy_forager.options import Options
from scrapy_forager.policies.politeness.limiters import HostLimiter, Limiter
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.store.cluster import Permits

_SHORTEST_TURN = 2.0
_DELAYS_A_TURN = 10  # a change of turns costs one
_KEPT_UNUSED = 2.0


def fair_permits(limit: int, place: int, sharers: int, turn: int) -> int:
    """Where there are too few for all, they pass round with each turn."""
    place = (place + turn) % sharers if limit < sharers else place
    return limit // sharers + (place < limit % sharers)


@dataclass(slots=True)
class _SharedLimiter:
    limiter: Limiter
    limit: int
    permit_size: float  # requests at once
    permits: Permits = field(default=Permits(0, 0, 1))
    hosts: set[HostLimiter] = field(default_factory=set)
    used_at: float = 0.0

    def fair(self, now: float) -> int:
        turn = int(now / max(_SHORTEST_TURN, _DELAYS_A_TURN * self.limiter.delay))
        return fair_permits(self.limit, self.permits.place, self.permits.sharers, turn)

    def allow(self, now: float) -> None:
        permits = min(self.permits.granted, self.fair(now))
        if permits and not self.limiter.concurrency:
            self.limiter.last_start = now  # the last worker may only just have stopped
        self.limiter.concurrency = permits and permits * self.permit_size


class SharedLimits:
    def __init__(self, pacer: Pacer, options: Options, hurry: Callable[[], None]) -> None:
        self._pacer = pacer
        self._address_permits = (
            (1, options.ip_concurrency) if options.ip_delay else (options.ip_concurrency, 1)
        )
        self._hurry = hurry
        self._limiters: dict[str, _SharedLimiter] = {}
        self._unsettled: set[str] = set()  # the limiters where its permits are not simply all of them
        self._sweep_at = 0.0
        pacer.ask_for_permits = self._note_use

    def _note_use(self, host: HostLimiter, now: float) -> None:
        if host.address:
            self._use(host.address.name, host.address, *self._address_permits, host, now)
        if host.site and host.site.rule.has_budget:
            self._use(f"site {host.site.rule.name}", host.site, 1, inf, host, now)

    def _use(
        self, name: str, limiter: Limiter, limit: int, permit_size: float, host: HostLimiter, now: float
    ) -> None:
        shared = self._limiters.get(name)
        if shared is None or shared.limiter is not limiter:
            shared = self._limiters[name] = _SharedLimiter(limiter, limit, permit_size)
            limiter.concurrency = 0
            self._unsettled.add(name)
            self._hurry()
        shared.hosts.add(host)
        shared.used_at = now

    def requests(self, now: float) -> tuple[dict[str, tuple[int, int]], list[str]]:
        """The permits to ask for, out of each limiter's limit, and the limiters to leave."""
        left = self._unused(now) if now >= self._sweep_at else []
        asks = {}
        for name in self._unsettled:
            shared = self._limiters[name]
            shared.allow(now)
            # A permit is given back only when its request has ended.
            occupied = min(shared.limiter.active, shared.permits.granted)
            if (wanted := max(shared.fair(now), occupied)) != shared.permits.granted or not wanted:
                asks[name] = wanted, shared.limit
        return asks, left

    def _unused(self, now: float) -> list[str]:
        self._sweep_at, unused = now + _KEPT_UNUSED / 2, []
        for name, shared in self._limiters.items():
            shared.hosts &= self._pacer.worker.hosts
            if not (shared.hosts or shared.limiter.active) and now > shared.used_at + _KEPT_UNUSED:
                unused.append(name)
        for name in unused:
            del self._limiters[name]
            self._unsettled.discard(name)
        return unused

    def take(self, news: Mapping[str, Permits], now: float) -> None:
        for name, permits in news.items():
            if shared := self._limiters.get(name):
                shared.permits = permits
                shared.allow(now)
                self._unsettled.add(name)
                if permits.sharers == 1 and permits.granted == shared.limit:
                    self._unsettled.remove(name)
                elif permits.granted > shared.fair(now):
                    self._hurry()
                self._pacer.changed((shared.limiter,))

    def lose_all(self) -> None:
        for shared in self._limiters.values():
            shared.permits, shared.limiter.concurrency = Permits(0, 0, 1), 0
        self._unsettled = set(self._limiters)
