"""When a request may go out. The time is always an argument, so a simulated clock serves as well.

A request is first expected, when the frontier hands it out, and then started, when it goes on the
wire. Only starting is binding: robots.txt and media files start without having been expected.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, TypeVar

from scrapy_forager.options import Options
from scrapy_forager.options.sites import NO_RULE, SiteRule
from scrapy_forager.scheduler_ext.politeness.lanes import LEAD, HostLane, Lane, Pool, SiteLane, SlotLane

_L = TypeVar("_L", bound=Lane)

# A run waits this long for a site that is paused, and otherwise leaves it to a later run.
PATIENCE = 300.0

_LANES_IN_MEMORY = 10_000


@dataclass(frozen=True, slots=True)
class Turn:
    """A request on the wire."""

    host: HostLane
    lanes: tuple[Lane, ...]
    started: float
    prepaid: tuple[float, ...]  # for each lane
    is_page: bool


class Pacer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.obeys_robots = False
        self.worker = Pool(bandwidth=options.bandwidth)
        self.usual_slot = SlotLane()  # the limits of a host whose own slot has not been seen yet
        self._hosts: dict[str, HostLane] = {}
        self._addresses: dict[str, Pool] = {}
        self._slots: dict[str, SlotLane] = {}
        self._sites: dict[str, SiteLane] = {}
        self._tidy_at = _LANES_IN_MEMORY
        self.listeners: list[Callable[[tuple[Lane, ...]], None]] = []  # told when lanes may have room
        self.ask_for_seats: Callable[[HostLane, float], None] | None = (
            None  # where workers share its other lanes
        )

    def host(self, name: str) -> HostLane:
        if name not in self._hosts:
            rule = self._options.sites.rule_for(name)
            self._hosts[name] = HostLane(
                base_delay=self.usual_slot.base_delay,
                base_concurrency=self.usual_slot.base_concurrency,
                rule=rule,
                site=None if rule is NO_RULE else self._site(rule),
                awaits_robots=self.obeys_robots,
            )
        return self._hosts[name]

    def slot(self, key: str) -> SlotLane:
        """A download slot that is not a host's own."""
        if key not in self._slots:
            self._slots[key] = SlotLane()
        return self._slots[key]

    def _site(self, rule: SiteRule) -> SiteLane:
        if rule.name not in self._sites:
            self._sites[rule.name] = SiteLane(rule=rule)
        return self._sites[rule.name]

    def enter(self, name: str, memo: dict[str, Any]) -> None:
        """Note that a host has URLs waiting, and what was known of it."""
        host = self.host(name)
        host.restore(memo)
        if self.ask_for_seats and not host.address and memo.get("address"):
            self.locate(name, memo["address"])  # its region may hang on that
        for pool in self._pools(host):
            pool.hosts.add(host)

    def leave(self, name: str) -> None:
        host = self.host(name)
        host.lost = False
        for pool in self._pools(host):
            pool.hosts.discard(host)

    def _pools(self, host: HostLane) -> tuple[Pool, ...]:
        return (host.address, self.worker) if host.address else (self.worker,)

    def locate(self, name: str, address: str) -> None:
        if address not in self._addresses:
            self._addresses[address] = Pool(
                self._options.ip_delay, self._options.ip_concurrency, name=address
            )
        host, pool = self.host(name), self._addresses[address]
        if host.address is not pool:
            if host.address:
                host.address.hosts.discard(host)
            if host in self.worker.hosts:
                pool.hosts.add(host)
            host.address = pool

    def lanes(self, name: str, now: float) -> tuple[Lane, ...]:
        """All that a request to the host has to pass, with the limits now in force."""
        host = self.host(name)
        host.update(now)
        if self.ask_for_seats:
            self.ask_for_seats(host, now)
        if host.site is None:
            return (host, *self._pools(host))
        host.site.update(now)
        return (host, host.site, *self._pools(host))

    def closed_until(self, name: str, now: float) -> float:
        host = self.host(name)
        return max(host.closed_until(now), host.site.closed_until(now) if host.site else 0.0)

    def obstacle(self, name: str, now: float) -> tuple[Lane, float] | None:
        """A lane that keeps the host's next request from being handed out, and until when."""
        host = self.host(name)
        # A stop comes first, as it outlasts whatever else is in the way.
        if (until := self.closed_until(name, now) - LEAD) > now:
            return host, until
        for lane in self.lanes(name, now):
            if (at := lane.hand_out_at(now)) > now:
                return lane, at
        # It has a request under way, so its own lane is sure to change.
        return None if all(pool.spares_seat_for(host) for pool in self._pools(host)) else (host, inf)

    def expect(self, name: str, now: float) -> tuple[Lane, ...]:
        """Keep a place for a request that is handed out. Give the result to `arrive`."""
        host = self.host(name)
        # Fetching robots.txt may take long, and meanwhile other hosts can use what they share.
        lanes = (host,) if host.awaits_robots else self.lanes(name, now)
        for lane in lanes:
            lane.expect(now)
        return lanes

    def arrive(self, lanes: tuple[Lane, ...]) -> None:
        """Give up a kept place: the request has started, or never will."""
        for lane in lanes:
            lane.arrive()
        self.changed(lanes)

    def start(self, name: str, now: float, *, is_page: bool = True, slot: SlotLane | None = None) -> Turn:
        lanes = self.lanes(name, now) + ((slot,) if slot else ())
        prepaid = tuple(lane.start(now, is_page=is_page) for lane in lanes)
        turn = Turn(self.host(name), lanes, now, prepaid, is_page)
        turn.host.noted = False
        if len(self._hosts) + len(self._slots) >= self._tidy_at:
            self._tidy(now)
        return turn

    def sent(self, turn: Turn, now: float) -> None:
        """Count the delay from when the request really left, which a busy process makes later."""
        for lane in turn.lanes:
            lane.last_start = max(lane.last_start, now)

    def finish(self, turn: Turn, now: float, size: int | None = None) -> None:
        """`size` is that of the answer's body, if there is an answer."""
        if not turn.host.contacted:
            turn.host.contacted, turn.host.last_start = True, now
        turn.host.noted = False
        for lane, prepaid in zip(turn.lanes, turn.prepaid, strict=True):
            lane.finish(size, prepaid, is_page=turn.is_page)
        self.changed(turn.lanes)

    def learn_crawl_delay(self, name: str, source: str, seconds: float) -> None:
        """`source` names one of the host's robots.txt files. The longest of their delays holds."""
        host = self.host(name)
        if host.crawl_delays.get(source) != seconds:
            host.crawl_delays[source] = seconds
            host.awaits_robots, host.noted, host.crawl_delay = False, False, max(host.crawl_delays.values())
            self.changed((host,))

    def changed(self, lanes: tuple[Lane, ...]) -> None:
        for listener in self.listeners:
            listener(lanes)

    def quotas(self) -> dict[str, Any]:
        return {name: [site.used, site.day_ends] for name, site in self._sites.items() if site.used}

    def restore_quotas(self, quotas: dict[str, Any]) -> None:
        for name, (used, day_ends) in quotas.items():
            if (rule := self._options.sites.rule_for(name)).name == name:
                site = self._site(rule)
                site.day_ends, site.used = max((site.day_ends, site.used), (day_ends, used))

    def _tidy(self, now: float) -> None:
        """Forget the lanes that nothing is waiting for."""
        self._hosts = _in_use(self._hosts, self.worker.hosts, now)
        self._addresses = _in_use(self._addresses, {host.address for host in self._hosts.values()}, now)
        self._slots = _in_use(self._slots, set(), now)
        self._tidy_at = max(_LANES_IN_MEMORY, 2 * (len(self._hosts) + len(self._slots)))


def _in_use(lanes: dict[str, _L], needed: set[Any], now: float) -> dict[str, _L]:
    return {
        name: lane for name, lane in lanes.items() if lane in needed or lane.active or lane.free_at(now) > now
    }
