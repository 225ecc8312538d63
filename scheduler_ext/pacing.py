"""When a request may go out. The time is always an argument, so a simulated clock serves as well.

A request is first expected, when the frontier hands it out, and then started, when it goes on the
wire. Only starting is binding: robots.txt and media files start without having been expected.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scrapy_forager.options import Options
from scrapy_forager.options.sites import NO_RULE
from scrapy_forager.scheduler_ext.lanes import LEAD, HostLane, Lane, SiteLane

# A run waits this long for a site that is paused, and otherwise leaves it to a later run.
PATIENCE = 300.0

_HOSTS_IN_MEMORY = 10_000


@dataclass(frozen=True, slots=True)
class Turn:
    """A request on the wire."""

    host: HostLane
    lanes: tuple[Lane, ...]
    started: float
    prepaid: tuple[float, ...]  # for each lane, the seconds of bandwidth that it was expected to use
    is_page: bool


class Pacer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.obeys_robots = False
        self._hosts: dict[str, HostLane] = {}
        self._addresses: dict[str, Lane] = {}
        self._sites: dict[str, SiteLane] = {}
        self._worker = (Lane(bandwidth=options.bandwidth),) if options.bandwidth else ()
        self._tidy_at = _HOSTS_IN_MEMORY
        self.listeners: list[Callable[[tuple[Lane, ...]], None]] = []  # told when lanes may have room

    def host(self, name: str) -> HostLane:
        if name not in self._hosts:
            rule = self._options.sites.rule_for(name)
            site = () if rule is NO_RULE else (self._site(rule.name),)
            self._hosts[name] = HostLane(
                rule=rule, shared=site + self._worker, awaits_robots=self.obeys_robots
            )
        return self._hosts[name]

    def _site(self, name: str) -> SiteLane:
        if name not in self._sites:
            self._sites[name] = SiteLane(rule=self._options.sites.rule_for(name))
        return self._sites[name]

    def locate(self, name: str, address: str) -> None:
        if address not in self._addresses:
            self._addresses[address] = Lane(self._options.ip_delay, self._options.ip_concurrency)
        self.host(name).address = self._addresses[address]

    def lanes(self, name: str, now: float) -> tuple[Lane, ...]:
        host = self.host(name)
        host.update(now)
        for lane in host.shared:
            if isinstance(lane, SiteLane):
                lane.bandwidth = lane.rule.at(now).bandwidth
        return (host, *host.shared, host.address) if host.address else (host, *host.shared)

    def closed_until(self, name: str, now: float) -> float:
        host = self.host(name)
        return max(lane.closed_until(now) for lane in (host, *host.shared))

    def obstacle(self, name: str, now: float) -> tuple[Lane, float] | None:
        """A lane that keeps the host's next request from being handed out, and until when."""
        for lane in self.lanes(name, now):
            if (at := lane.hand_out_at(now)) > now:
                return lane, at
        return None

    def expect(self, name: str, now: float) -> tuple[Lane, ...]:
        """Keep a place for a request that is handed out. Give the result to `arrive`."""
        host = self.host(name)
        # Fetching robots.txt may take long, and meanwhile other hosts can use what they share.
        lanes = (host,) if host.awaits_robots else self.lanes(name, now)
        for lane in lanes:
            lane.expected += 1
        return lanes

    def arrive(self, lanes: tuple[Lane, ...]) -> None:
        """Give up a kept place: the request has started, or never will."""
        for lane in lanes:
            lane.expected -= 1
        self._changed(lanes)

    def free_at(self, name: str, now: float) -> float:
        return max(lane.free_at(now) for lane in self.lanes(name, now))

    def start(self, name: str, now: float, *, is_page: bool = True) -> Turn:
        lanes = self.lanes(name, now)
        prepaid = tuple(lane.transfer_time(lane.typical_size or 0) for lane in lanes)
        for lane, seconds in zip(lanes, prepaid, strict=True):
            lane.active += 1
            lane.last_start = now
            lane.paid_at = max(lane.paid_at, now - LEAD) + seconds
            if is_page and isinstance(lane, SiteLane):
                lane.used += 1
        return Turn(self.host(name), lanes, now, prepaid, is_page)

    def sent(self, turn: Turn, now: float) -> None:
        """Count the delay from when the request really left, which a busy process makes later."""
        for lane in turn.lanes:
            lane.last_start = max(lane.last_start, now)

    def finish(self, turn: Turn, now: float, size: int = 0) -> None:
        if not turn.host.contacted:
            turn.host.contacted, turn.host.last_start = True, now
        for lane, prepaid in zip(turn.lanes, turn.prepaid, strict=True):
            lane.active -= 1
            lane.paid_at += lane.transfer_time(size) - prepaid
            if turn.is_page:
                lane.typical_size = (
                    size if lane.typical_size is None else 0.8 * lane.typical_size + 0.2 * size
                )
        self._changed(turn.lanes)

    def learn_crawl_delay(self, name: str, seconds: float) -> None:
        host = self.host(name)
        if host.awaits_robots or host.crawl_delay < seconds:
            host.awaits_robots, host.crawl_delay = False, seconds
            self._changed((host,))

    def _changed(self, lanes: tuple[Lane, ...]) -> None:
        for listener in self.listeners:
            listener(lanes)

    def quotas(self) -> dict[str, Any]:
        return {name: (site.used, site.day_ends) for name, site in self._sites.items() if site.used}

    def restore_quotas(self, quotas: dict[str, Any]) -> None:
        for name, (used, day_ends) in quotas.items():
            site = self._site(name)
            site.used, site.day_ends = used, day_ends

    def tidy(self, now: float, in_use: Callable[[str], bool]) -> None:
        """Forget the hosts that nothing is waiting for, once there are many."""
        if len(self._hosts) < self._tidy_at:
            return
        self._hosts = {
            name: host
            for name, host in self._hosts.items()
            if in_use(name) or host.active or host.expected or host.free_at(now) > now
        }
        located = {host.address for host in self._hosts.values()}
        self._addresses = {
            address: lane
            for address, lane in self._addresses.items()
            if lane in located or lane.active or lane.free_at(now) > now
        }
        self._tidy_at = max(_HOSTS_IN_MEMORY, 2 * len(self._hosts))
