"""Lanes: the things that requests share and wait for, such as a host, an address or a site's budget."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf
from typing import Any

from scrapy_forager.options.sites import NO_RULE, SiteRule

# A request is handed out this long before its turn, since the middlewares take time too.
LEAD = 0.03

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_PAUSE = 86400.0


@dataclass(slots=True, eq=False)
class Lane:
    delay: float = 0.0
    concurrency: float = inf
    bandwidth: float | None = None
    expected: int = 0  # handed out, and not yet on the wire
    active: int = 0
    last_start: float = 0.0
    paid_at: float = 0.0  # when the bytes so far are within the bandwidth
    typical_size: float | None = None

    def closed_until(self, now: float) -> float:
        """The end of a stop that may be long, as opposed to the ordinary wait for a turn."""
        return 0.0

    def free_at(self, now: float) -> float:
        """When a request may go on the wire; infinite while that depends on another request."""
        measuring = self.bandwidth and self.active and self.typical_size is None
        if measuring or self.active >= self.concurrency:
            return inf
        return max(self.last_start + self.delay, self.paid_at, self.closed_until(now))

    def hand_out_at(self, now: float) -> float:
        """When one more request may set out, given those that are on their way."""
        spacing = max(self.delay, self.transfer_time(self.typical_size or inf))
        if self.expected and (
            self.expected + self.active >= self.concurrency or self.expected * spacing > LEAD
        ):
            return inf
        return self.free_at(now) - LEAD

    def transfer_time(self, size: float) -> float:
        return size / self.bandwidth if self.bandwidth else 0.0


@dataclass(slots=True, eq=False)
class SiteLane(Lane):
    """The hours, bandwidth and daily quota that all hosts under one of the owner's rules share."""

    rule: SiteRule = NO_RULE
    used: int = 0
    day_ends: float = 0.0

    def closed_until(self, now: float) -> float:
        return max(self.rule.opens_at(now), self.day_ends if self._left(now) <= 0 else 0.0)

    def hand_out_at(self, now: float) -> float:
        return inf if 0 < self._left(now) <= self.expected else Lane.hand_out_at(self, now)

    def _left(self, now: float) -> float:
        if now >= self.day_ends:
            self.used, self.day_ends = 0, self.rule.next_day(now)
        return inf if self.rule.daily_quota is None else self.rule.daily_quota - self.used


@dataclass(slots=True, eq=False)
class HostLane(Lane):
    """A host, with what its robots.txt and its answers have taught us."""

    rule: SiteRule = NO_RULE
    shared: tuple[Lane, ...] = ()
    address: Lane | None = None
    # Scrapy's limits for the host, known once a request has reached the downloader.
    base_delay: float = 0.0
    base_concurrency: float = 1
    stretch: float = 1.0  # this turn's share of the base delay, under jitter
    awaits_robots: bool = False
    crawl_delay: float = 0.0
    contacted: bool = False
    backoff: float = 0.0
    backed_off_at: float = 0.0
    paused_until: float = 0.0
    resting_until: float = 0.0
    answers: int = 0
    usual_latency: float = 0.0
    recent_latency: float = 0.0
    up_at: float = 0.0  # when it last gave a page
    failures_in_row: int = 0
    backoffs_in_row: int = 0
    faults: Counter[str] = field(default_factory=Counter)

    def closed_until(self, now: float) -> float:
        return max(self.paused_until, self.resting_until)

    def update(self, now: float) -> None:
        """Work out the limits in force. The owner's rule overrides all but a server's own refusals."""
        rule = self.rule.at(now)
        learned = max(self.base_delay * self.stretch, self.crawl_delay, self._strain())
        self.delay = max(learned if rule.delay is None else rule.delay, self.backoff)
        # A first request also pays for the connection, so only its answer shows when it arrived.
        alone = self.awaits_robots or (self.delay and not self.contacted)
        self.concurrency = 1 if alone else rule.concurrency or self.base_concurrency

    def _strain(self) -> float:
        """A host that has become much slower than it usually is gets as long to recover as it takes."""
        return self.recent_latency if self.recent_latency > 2 * self.usual_latency + 0.15 else 0.0

    def time_answer(self, latency: float) -> None:
        self.answers += 1
        self.usual_latency += (latency - self.usual_latency) * max(1 / self.answers, 0.02)
        self.recent_latency += (latency - self.recent_latency) * max(1 / self.answers, 0.3)

    def pause(self, seconds: float, now: float) -> None:
        self.paused_until = max(self.paused_until, now + min(seconds, _LONGEST_PAUSE))

    def back_off(self, now: float, *, started: float) -> None:
        # Requests that were in flight together met one overload, and count as one.
        if started >= self.backed_off_at:
            self.backoff = min(max(2 * self.delay, _FIRST_BACKOFF), _LONGEST_BACKOFF)
            self.backed_off_at = self.last_start = now
            self.backoffs_in_row += 1

    def recover(self, now: float, *, gave_page: bool) -> None:
        self.up_at = now if gave_page else self.up_at
        self.failures_in_row = self.backoffs_in_row = 0
        self.backoff = self.backoff * 0.7 if self.backoff > 0.05 else 0.0

    @property
    def is_down(self) -> bool:
        return self.failures_in_row >= 50 or self.backoffs_in_row >= 6

    def memo(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _REMEMBERED} | {"faults": dict(self.faults)}

    def restore(self, memo: dict[str, Any]) -> None:
        for name in _REMEMBERED:
            if name != "crawl_delay" or self.awaits_robots:
                setattr(self, name, max(getattr(self, name), memo.get(name, 0.0)))
        self.faults |= Counter(memo.get("faults", {}))


_REMEMBERED = ("last_start", "paused_until", "crawl_delay", "up_at")
