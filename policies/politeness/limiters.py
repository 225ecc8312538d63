"""Limiters: what requests share and wait for, such as a host, an address or a site's budget."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from typing import Any, ClassVar

from scrapy_forager.options.sites import NO_RULE, SiteRule
from scrapy_forager.policies.politeness.health import Health

# A request is handed out this long before its turn, since the middlewares take time too.
LEAD_TIME = 0.03

# A page's size shows only afterwards, so this many seconds of unused bandwidth can be made up for.
# It is also what a page is taken to use until one has been seen.
_CREDIT = 0.3

# So many of the requests that pages make in a browser may go before their turns.
BURST = 30

_LOST_FOR = 3600.0  # longer than any request waits


@dataclass(slots=True, eq=False)
class Limiter:
    # A place is kept no longer than this, so that a request that is held up on its way delays no other.
    keeps_place: ClassVar[float] = 0.25

    delay: float = 0.0
    concurrency: float = inf
    bandwidth: float | None = None
    expected: int = 0  # handed out, and not yet on the wire
    expected_until: float = 0.0
    active: int = 0
    last_start: float = 0.0
    owed: float = 0.0  # the seconds by which the last request went before its turn
    paid_at: float = 0.0  # when the bytes so far are within the bandwidth
    typical_size: float | None = None

    def update(self, now: float) -> None:
        """Work out the limits in force."""

    def closed_until(self, now: float) -> float:
        """The end of a stop that may be long, as opposed to the ordinary wait for a turn."""
        return 0.0

    def closed_to_subrequests_until(self, now: float) -> float:
        """A quota is one of pages, and the last of them needs its scripts too."""
        return self.closed_until(now)

    def burst(self) -> int:
        return BURST

    def free_at(self, now: float, *, is_subrequest: bool = False) -> float:
        """When a request may go on the wire; infinite while that depends on another request."""
        if self.active >= self.concurrency:
            return inf
        self.last_start = min(self.last_start, now)  # the clock may have been set back
        turn = self.last_start + self.owed + self.delay
        if is_subrequest:
            return max(turn - self.burst() * self.delay, self.paid_at, self.closed_to_subrequests_until(now))
        return max(turn, self.paid_at, self.closed_until(now))

    def hand_out_at(self, now: float) -> float:
        """When one more request may set out, given those that are on their way."""
        at = self.free_at(now) - LEAD_TIME
        return max(at, self.expected_until) if self.expected and self._is_booked(now) else at

    def _is_booked(self, now: float) -> bool:
        spacing = max(self.delay, self.page_time())
        return self.expected + self.active >= self.concurrency or self.expected * spacing > LEAD_TIME

    def expect(self, now: float) -> None:
        self.expected = self.expected + 1 if now < self.expected_until else 1
        self.expected_until = now + self.keeps_place

    def arrive(self) -> None:
        self.expected = max(self.expected - 1, 0)

    def page_time(self) -> float:
        """The seconds of bandwidth that a page is expected to use."""
        if not self.bandwidth:
            return 0.0
        return _CREDIT if self.typical_size is None else self.typical_size / self.bandwidth

    def start(self, now: float, *, is_page: bool) -> float:
        """Give the seconds of bandwidth that are paid in advance, for `finish` to settle."""
        prepaid = self.page_time() if is_page else 0.0
        self.active += 1
        self.owed = 0.0 if is_page else max(self.last_start + self.owed + self.delay - now, 0.0)
        self.last_start = now
        self.paid_at = max(self.paid_at or now, now - _CREDIT) + prepaid
        return prepaid

    def finish(self, size: int | None, prepaid: float, *, is_page: bool) -> None:
        self.active -= 1
        self.paid_at += (size / self.bandwidth if size and self.bandwidth else 0.0) - prepaid
        if is_page and size is not None:
            self.typical_size = size if self.typical_size is None else 0.8 * self.typical_size + 0.2 * size


@dataclass(slots=True, eq=False)
class Pool(Limiter):
    """The permits of an address or of the whole worker. Left alone, slow hosts would take them all."""

    hosts: set["HostLimiter"] = field(default_factory=set)  # those with URLs waiting
    name: str = ""
    leased_until: float = inf  # after that, other workers may have taken over

    def free_at(self, now: float, *, is_subrequest: bool = False) -> float:
        return Limiter.free_at(self, now, is_subrequest=is_subrequest) if now < self.leased_until else inf

    def spares_permit_for(self, host: "HostLimiter") -> bool:
        """A host may always have one permit, and more while that leaves enough for the others."""
        held, free = host.active + host.expected, self.concurrency - self.active - self.expected
        if not held or len(self.hosts) < 2 or free == inf or free > max(held, self.concurrency / 2):
            return True
        if free <= held and held >= self.concurrency / len(self.hosts):
            return False
        # One is kept for each host that has none, and one for a host that is yet to be found.
        without_permit = (other for other in self.hosts if not (other.active or other.expected))
        kept = 1 + len(list(islice(without_permit, int(self.concurrency))))
        return free > min(kept, self.concurrency / 2)


@dataclass(slots=True, eq=False)
class SiteLimiter(Limiter):
    """The hours, bandwidth and daily quota that all hosts under one of the owner's rules share."""

    rule: SiteRule = NO_RULE
    used: int = 0
    day_ends: float = 0.0

    def update(self, now: float) -> None:
        self.bandwidth = self.rule.at(now).bandwidth

    def closed_until(self, now: float) -> float:
        return max(self.rule.opens_at(now), self.day_ends if self._left(now) <= 0 else 0.0)

    def closed_to_subrequests_until(self, now: float) -> float:
        return self.rule.opens_at(now)

    def _is_booked(self, now: float) -> bool:
        return self._left(now) <= self.expected or Limiter._is_booked(self, now)

    def start(self, now: float, *, is_page: bool) -> float:
        if is_page and self._left(now) < inf:
            self.used += 1
        return Limiter.start(self, now, is_page=is_page)

    def _left(self, now: float) -> float:
        if now >= self.day_ends:
            self.used, self.day_ends = 0, self.rule.next_day(now)
        return inf if self.rule.daily_quota is None else self.rule.daily_quota - self.used


@dataclass(slots=True, eq=False)
class SlotLimiter(Limiter):
    """One of Scrapy's download slots, with the limits that settings and AutoThrottle have given it."""

    base_delay: float = 0.0
    base_concurrency: float = 1
    stretch: float = 1.0  # this turn's share of the base delay, under jitter
    widened_to: float = 0  # the slot has been made this wide, to let the owner's rule through

    def follow(self, delay: float, concurrency: float) -> None:
        """Take over the limits that the slot has now."""
        self.base_delay = delay
        if concurrency != self.widened_to:
            self.base_concurrency = concurrency

    def widen(self) -> int:
        """How many requests at once the slot must let through."""
        if self.concurrency > self.base_concurrency:
            self.widened_to = max(self.widened_to, self.concurrency)
        return int(self.concurrency)

    def update(self, now: float) -> None:
        self.delay, self.concurrency = self.base_delay * self.stretch, self.base_concurrency


@dataclass(slots=True, eq=False)
class HostLimiter(SlotLimiter):
    """A host: its download slot, the owner's rule, and what its robots.txt and its answers have taught us."""

    keeps_place: ClassVar[float] = inf

    rule: SiteRule = NO_RULE
    site: SiteLimiter | None = None
    address: Pool | None = None
    awaits_robots: bool = False
    has_named_slots: bool = False  # then its own download slot has a limiter beside theirs
    crawl_delays: dict[str, float] = field(default_factory=dict)  # a host may have several robots.txt
    crawl_delay: float = 0.0
    contacted: bool = False
    connected: bool = False  # whether its last answer left a connection open
    health: Health = field(default_factory=Health)
    lost: bool = False  # whether it has passed to another worker unasked
    noted: bool = True  # whether the store has the latest metadata

    def closed_until(self, now: float) -> float:
        health = self.health
        return (
            now + _LOST_FOR
            if self.lost
            else max(health.paused_until, health.resting_until, health.spent_until)
        )

    def closed_to_subrequests_until(self, now: float) -> float:
        return now + _LOST_FOR if self.lost else max(self.health.paused_until, self.health.resting_until)

    def burst(self) -> int:
        return 0 if self.health.backoff else BURST

    def update(self, now: float) -> None:
        """The owner's rule overrides all but a server's own refusals."""
        rule = self.rule.at(now)
        learned = max(self.base_delay * self.stretch, self.crawl_delay, self.health.strain)
        self.delay = max(learned if rule.delay is None else rule.delay, self.health.backoff)
        # A first request also pays for the connection, so only its answer shows when it arrived.
        alone = self.awaits_robots or (self.delay and not self.contacted)
        self.concurrency = 1 if alone else rule.concurrency or self.base_concurrency

    def planned_delay(self, now: float) -> float:
        """The delay when all is well."""
        ruled = self.rule.at(now).delay
        return max(self.base_delay, self.crawl_delay) if ruled is None else ruled

    def back_off(self, *, started: float, now: float) -> None:
        self.health.back_off(self.delay, started=started, now=now)
        self.last_start = max(self.last_start, self.health.backed_off_at)

    def metadata(self) -> dict[str, Any]:
        """What another run, or another worker, needs to know."""
        return {
            "last_start": self.last_start,
            "owed": self.owed,
            "crawl_delay": self.crawl_delay,
            "paused_until": self.health.paused_until,
            "spent_until": self.health.spent_until,
            "up_at": self.health.up_at,
            "faults": dict(self.health.faults),
            "address": self.address and self.address.name,
        }

    def restore(self, metadata: dict[str, Any]) -> None:
        health = self.health
        if metadata.get("last_start", 0.0) > self.last_start:
            self.owed = metadata.get("owed", 0.0)
        # A worker that fell silent may have sent a request at any time until its lease ended.
        self.last_start = max(
            self.last_start, metadata.get("last_start", 0.0), metadata.get("held_until", 0.0)
        )
        if self.awaits_robots:
            self.crawl_delay = metadata.get("crawl_delay", 0.0)
        health.paused_until = max(health.paused_until, metadata.get("paused_until", 0.0))
        health.spent_until = max(health.spent_until, metadata.get("spent_until", 0.0))
        health.up_at = max(health.up_at, metadata.get("up_at", 0.0))
        health.faults |= Counter(metadata.get("faults", {}))
