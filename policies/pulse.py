"""What a worker notes of its own progress, so that others can judge the crawl without reading its records."""

from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Self

from cachetools import LRUCache

from scrapy_forager.model.records import State
from scrapy_forager.model.visits import Verdict
from scrapy_forager.policies.lifecycle import Fault
from scrapy_forager.store.format import PULSE, PULSE_KEYS, TROUBLE_ROW

HANGING = "hanging"  # as a cause, beside the faults and `http-NNN`

_OUTAGES = (*Fault, "http-5", "http-429", "robots-unavailable", "site-")  # the starts of their codes
_LEAST_PATIENCE = 5.0
_LEAST_HANG = 10.0
_HOSTS_IN_MEMORY = 4096
_TROUBLES_TOLD = 20
_RATE_WINDOW = 30.0
_CURVE_POINTS = 64


class Trouble(NamedTuple):
    """A host that has given no page for its latest requests."""

    host: str
    since: float
    cause: str
    failures: int = 0  # in a row, without retries
    patience: float = _LEAST_PATIENCE  # how long that may last at this host's pace, and mean nothing


@dataclass(frozen=True, slots=True)
class Pulse:
    at: float = 0.0
    rate: float = 0.0
    last_fetch: float = 0.0
    failed: int = 0  # visits
    retry_at: float | None = None  # when the first of those that met an outage is due again
    troubles: Sequence[Trouble] = ()
    curve: Sequence[Sequence[float]] = ()  # times, each with the number of visits until then

    def saved(self) -> dict[str, Any]:
        return PULSE_KEYS.save(self) | {"troubles": list(map(TROUBLE_ROW.to_row, self.troubles))}

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        troubles = [TROUBLE_ROW.from_row(Trouble, row) for row in saved["troubles"]]
        return PULSE_KEYS.load(cls, {**saved, "troubles": troubles})


def pulses_in(crawl_state: Mapping[str, Any], since: float) -> dict[str, Pulse]:
    pulses = {name: Pulse.restore(saved) for name, saved in crawl_state.items() if name.startswith(PULSE)}
    return {name: pulse for name, pulse in pulses.items() if pulse.at >= since}


class Vitals:
    """Hears of each request and visit, and gives the pulse."""

    def __init__(self) -> None:
        self._open: dict[Hashable, tuple[str, float, float]] = {}  # host, start and delay, the oldest first
        self._answers: LRUCache[str, tuple[float, float]] = LRUCache(_HOSTS_IN_MEMORY)  # when, how slow
        self._troubles: dict[str, Trouble] = {}  # the latest last
        self._recent: deque[tuple[float, int]] = deque()
        self._curve: list[Sequence[float]] = []
        self._visits = self._failed = 0
        self._retry_at: float | None = None
        self.last_fetch = 0.0

    def carry_on(self, pulse: Pulse) -> None:
        """Take up the counts of a worker that has left this run."""
        self._curve, self._visits = list(pulse.curve), int(pulse.curve[-1][1])
        self._failed, self._retry_at = pulse.failed, pulse.retry_at

    def asked(self, request: Hashable, host: str, delay: float, now: float) -> None:
        self._open[request] = host, now, delay

    def dropped(self, request: Hashable) -> None:
        """For an end that says nothing of its host."""
        self._open.pop(request, None)

    def answered(self, request: Hashable, now: float) -> None:
        if opened := self._open.pop(request, None):
            host, started, _ = opened
            slowest = self._answers.get(host, (0.0, 0.0))[1]
            self._answers[host], self.last_fetch = (now, max(now - started, 0.95 * slowest)), now
            self._troubles.pop(host, None)

    def failed(
        self, request: Hashable, host: str, cause: str, now: float, *, is_retry: bool, pause: float = 0
    ) -> None:
        """`pause` is how long the host has asked to be left alone."""
        _, started, delay = self._open.pop(request, (host, now, 0.0))
        since = max(started, self._answers.get(host, (0.0, 0.0))[0])
        last = self._troubles.pop(host, Trouble(host, since, cause))
        patience = max(last.patience, 3 * delay, 2 * pause)
        self._troubles[host] = Trouble(host, last.since, cause, last.failures + (not is_retry), patience)
        if len(self._troubles) > _HOSTS_IN_MEMORY:
            del self._troubles[next(iter(self._troubles))]

    def visited(self, verdict: Verdict) -> None:
        self._visits += verdict.state is not State.BLOCKED  # which was never requested
        if verdict.state is State.FAILED:
            self._failed += 1
            if verdict.due and verdict.reason.code.startswith(_OUTAGES):
                self._retry_at = min(verdict.due, self._retry_at or verdict.due)

    def pulse(self, now: float) -> Pulse:
        troubles = self._hanging(now) + list(islice(reversed(self._troubles.values()), _TROUBLES_TOLD))
        rate, curve = self._rate(now), self._extend_curve(now)
        return Pulse(now, rate, self.last_fetch, self._failed, self._retry_at, troubles, curve)

    def _hanging(self, now: float) -> list[Trouble]:
        hanging: dict[str, Trouble] = {}
        for host, started, delay in self._open.values():
            answered, slowest = self._answers.get(host, (0.0, 0.0))
            since, patience = max(started, answered), max(_LEAST_HANG, 4 * slowest, 3 * delay)
            if now - since >= patience:
                hanging.setdefault(host, Trouble(host, since, HANGING, 0, patience))
        return list(hanging.values())[:_TROUBLES_TOLD]

    def _rate(self, now: float) -> float:
        """Over the last half minute, or the last few visits where they are further apart."""
        recent = self._recent
        if not recent or recent[-1][1] != self._visits:
            recent.append((now, self._visits))
        while len(recent) > 3 and now - recent[1][0] > _RATE_WINDOW:
            recent.popleft()
        return (self._visits - recent[0][1]) / max(now - recent[0][0], 1)

    def _extend_curve(self, now: float) -> list[Sequence[float]]:
        curve, point = self._curve, (now, self._visits)
        if not curve or now - curve[-1][0] >= (now - curve[0][0]) / _CURVE_POINTS:
            curve.append(point)
        if len(curve) > _CURVE_POINTS:
            del curve[1::2]
        return [*curve, point]
