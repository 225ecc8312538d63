"""Limits that span hosts, and so workers: those of an address, and a site's bandwidth and quota.

Workers split a limit on concurrency into seats. A limit on rate has one seat, which they take in
turns: one worker alone can use all of a rate, and then paces it as it would without the others.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf

from scrapy_forager.options import Options
from scrapy_forager.scheduler_ext.politeness.lanes import HostLane, Lane
from scrapy_forager.scheduler_ext.politeness.pacing import Pacer
from scrapy_forager.store.crew import Seats

_SHORTEST_TURN = 2.0
_DELAYS_A_TURN = 10  # a change of turns costs one
_KEPT_UNUSED = 2.0


def fair_seats(limit: int, place: int, sharers: int, turn: int) -> int:
    """Where there are too few for all, they pass round with each turn."""
    place = (place + turn) % sharers if limit < sharers else place
    return limit // sharers + (place < limit % sharers)


@dataclass(slots=True)
class _SharedLane:
    lane: Lane
    limit: int
    seat_size: float  # requests at once
    seats: Seats = field(default=Seats(0, 0, 1))
    hosts: set[HostLane] = field(default_factory=set)
    used_at: float = 0.0

    def fair(self, now: float) -> int:
        turn = int(now / max(_SHORTEST_TURN, _DELAYS_A_TURN * self.lane.delay))
        return fair_seats(self.limit, self.seats.place, self.seats.sharers, turn)

    def allow(self, now: float) -> None:
        seats = min(self.seats.granted, self.fair(now))
        if seats and not self.lane.concurrency:
            self.lane.last_start = now  # the last worker may only just have stopped
        self.lane.concurrency = seats and seats * self.seat_size


class SharedLimits:
    def __init__(self, pacer: Pacer, options: Options, hurry: Callable[[], None]) -> None:
        self._pacer = pacer
        self._address_seats = (1, options.ip_concurrency) if options.ip_delay else (options.ip_concurrency, 1)
        self._hurry = hurry
        self._lanes: dict[str, _SharedLane] = {}
        self._unsettled: set[str] = set()  # the lanes where its seats are not simply all of them
        self._sweep_at = 0.0
        pacer.ask_for_seats = self._note_use

    def _note_use(self, host: HostLane, now: float) -> None:
        if host.address:
            self._use(host.address.name, host.address, *self._address_seats, host, now)
        if host.site and host.site.rule.has_budget:
            self._use(f"site {host.site.rule.name}", host.site, 1, inf, host, now)

    def _use(self, name: str, lane: Lane, limit: int, seat_size: float, host: HostLane, now: float) -> None:
        shared = self._lanes.get(name)
        if shared is None or shared.lane is not lane:
            shared = self._lanes[name] = _SharedLane(lane, limit, seat_size)
            lane.concurrency = 0
            self._unsettled.add(name)
            self._hurry()
        shared.hosts.add(host)
        shared.used_at = now

    def wishes(self, now: float) -> tuple[dict[str, tuple[int, int]], list[str]]:
        """The seats to ask for, out of each lane's limit, and the lanes to leave."""
        left = self._unused(now) if now >= self._sweep_at else []
        asks = {}
        for name in self._unsettled:
            shared = self._lanes[name]
            shared.allow(now)
            # A seat is given back only when its request has ended.
            occupied = min(shared.lane.active, shared.seats.granted)
            if (wanted := max(shared.fair(now), occupied)) != shared.seats.granted or not wanted:
                asks[name] = wanted, shared.limit
        return asks, left

    def _unused(self, now: float) -> list[str]:
        self._sweep_at, unused = now + _KEPT_UNUSED / 2, []
        for name, shared in self._lanes.items():
            shared.hosts &= self._pacer.worker.hosts
            if not (shared.hosts or shared.lane.active) and now > shared.used_at + _KEPT_UNUSED:
                unused.append(name)
        for name in unused:
            del self._lanes[name]
            self._unsettled.discard(name)
        return unused

    def take(self, news: Mapping[str, Seats], now: float) -> None:
        for name, seats in news.items():
            if shared := self._lanes.get(name):
                shared.seats = seats
                shared.allow(now)
                self._unsettled.add(name)
                if seats.sharers == 1 and seats.granted == shared.limit:
                    self._unsettled.remove(name)
                elif seats.granted > shared.fair(now):
                    self._hurry()
                self._pacer.changed((shared.lane,))

    def lose_all(self) -> None:
        for shared in self._lanes.values():
            shared.seats, shared.lane.concurrency = Seats(0, 0, 1), 0
        self._unsettled = set(self._lanes)
