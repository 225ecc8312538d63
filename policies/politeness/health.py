"""What a host's answers say about how it is coping, and how much room that earns it."""

from collections import Counter
from dataclasses import dataclass, field

from scrapy_forager.policies.lifecycle import DAY, Fault

LONGEST_PAUSE = DAY

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_ANSWERS_TO_KNOW_A_HOST = 5
_SLOW_ANSWERS_IN_A_TREND = 3
_REFUSALS_IN_A_BAN = 3
_FAILURES_WHEN_DOWN = 50
_BACKOFFS_WHEN_DOWN = 6


@dataclass(slots=True)
class Health:
    paused_until: float = 0.0  # as the server asked
    resting_until: float = 0.0  # as we decided, since it seems to be down
    spent_until: float = 0.0  # since it has used up its learned quota
    up_at: float = 0.0  # when it last gave a page
    good_url: str | None = None  # that page
    in_doubt: bool = False  # whether that page is being asked for again, to see if the host is down
    served_at: float = 0.0  # when the latest request that it did not refuse was sent
    faults: Counter[str] = field(default_factory=Counter)
    backoff: float = 0.0  # the delay after refusals
    backed_off_at: float = 0.0
    strain: float = 0.0  # the delay while it is much slower than usual
    _busy: tuple[int, float, float] | None = None  # the last to say Retry-After: key, seconds and time
    _answers: int = 0
    _usual_latency: float = 0.0
    _slow_answers: int = 0  # this and the following count those in a row
    _failures: int = 0
    _refusals: int = 0
    _backoffs: int = 0

    @property
    def is_down(self) -> bool:
        return self._failures >= _FAILURES_WHEN_DOWN or self.is_overloaded

    @property
    def is_overloaded(self) -> bool:
        return self._backoffs >= _BACKOFFS_WHEN_DOWN

    def pause(self, seconds: float, now: float) -> None:
        self.paused_until = max(self.paused_until, now + min(seconds, LONGEST_PAUSE))

    def note_busy(self, key: int, seconds: float, now: float) -> float:
        """Note a request's Retry-After, and give the pause that it means for the host.

        That takes two requests with none served between them, and is as long as both ask for.
        """
        earlier, self._busy = self._busy, (key, seconds, now)
        if earlier is None:
            return 0.0
        earlier_key, earlier_seconds, said_at = earlier
        return min(seconds, earlier_seconds) if key != earlier_key and self.served_at < said_at else 0.0

    def back_off(self, delay: float, *, started: float, now: float) -> None:
        """Double `delay`, at which the request that began at `started` was refused."""
        # Requests that were in flight together met one overload, and count as one.
        if started >= self.backed_off_at:
            self.backoff = min(max(2 * delay, _FIRST_BACKOFF), _LONGEST_BACKOFF)
            self.backed_off_at = now
            self._backoffs += 1

    def recover(self, *, started: float) -> None:
        """Note an answer that is no failure."""
        self._failures = self._refusals = self._backoffs = 0
        self.served_at = max(self.served_at, started)
        # One that was asked for before the back-off does not show that the overload is over.
        if started >= self.backed_off_at:
            self.backoff = self.backoff * 0.7 if self.backoff > 0.05 else 0.0

    def time_answer(self, latency: float) -> None:
        """A host that stays much slower than it used to be gets as long to recover as an answer takes."""
        self._answers += 1
        slow = self._answers > _ANSWERS_TO_KNOW_A_HOST and latency > 2 * self._usual_latency + 0.15
        self._slow_answers = self._slow_answers + 1 if slow else 0
        self.strain = min(latency, _LONGEST_BACKOFF) if self._slow_answers >= _SLOW_ANSWERS_IN_A_TREND else 0
        # A slowness that lasts however gently we go is in the end the usual thing.
        weight = 0.02 if slow else max(1 / self._answers, 0.02)
        self._usual_latency += (latency - self._usual_latency) * weight

    def fail(self, fault: Fault) -> Fault | None:
        """Note a failure, and give the name that it counts under. A few refused pages are not yet a ban."""
        self._failures += 1
        if fault is Fault.BAN:
            self._refusals += 1
            if self._refusals < _REFUSALS_IN_A_BAN:
                return None
        self.faults[fault] += 1
        return fault
