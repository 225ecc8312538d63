"""How often a page changes, taken as a Poisson process. Rates are changes a second.

A visit shows only whether a page has changed, not how often. An interval with a change is therefore
counted as the number of changes that the rate itself would put into it, and the two are solved together.
"""

from math import expm1
from typing import NamedTuple

_FADE = 0.85  # what is left of a visit's weight after each later one
_PRIOR_CHANGES = 0.5  # what a prior rate is worth: little, since pages that look alike differ widely
_PRIOR_FADE = 0.7  # what is left of the prior's hold after each change
_CHANGES_KEPT = 12
_ROUNDS = 4
# A page that has changed at every visit could be any amount faster. The visits show this much.
_MOST_IN_AN_INTERVAL = 3


class History(NamedTuple):
    """What the returns to one page have shown."""

    returns: int = 0
    quiet: float = 0.0  # the seconds in which it did not change, the older ones faded
    lull: float = 0.0  # the seconds since the last change, in full
    changes: tuple[tuple[float, float], ...] = ()  # intervals in which it changed: length and weight
    prior_weight: float = 1.0

    def after(self, interval: float, *, changed: bool) -> "History":
        earlier = tuple((length, round(weight * _FADE, 3)) for length, weight in self.changes)
        returns, quiet = self.returns + 1, self.quiet * _FADE
        if changed:
            changes = (*earlier, (interval, 1.0))[-_CHANGES_KEPT:]
            return History(returns, quiet, 0.0, changes, max(self.prior_weight * _PRIOR_FADE, 1e-9))
        remembered = tuple(change for change in earlier if change[1] > 0.01)
        return History(returns, quiet + interval, self.lull + interval, remembered, self.prior_weight)

    def rate(self, prior: float) -> float:
        # Fading alone would leave the same doubt for ever about a page that never changes.
        seconds = max(self.quiet, self.lull / 2) + self.prior_weight * _PRIOR_CHANGES / prior
        if not self.changes:
            return _PRIOR_CHANGES / seconds
        changing = sum(length * weight for length, weight in self.changes)
        seen = _PRIOR_CHANGES + sum(weight for _, weight in self.changes)
        # This would be close if the intervals were short, or equal and nearly all unchanged.
        rate = seen / (seconds + changing / 2)
        for _ in range(_ROUNDS):
            # Newton's method on the slope of the log posterior, against the rate's logarithm.
            surplus, slope = _PRIOR_CHANGES - rate * seconds, rate * seconds
            for length, weight in self.changes:
                mean = rate * length
                number = changes_within(mean)
                surplus += weight * (number - mean)
                slope += weight * (number - mean) * (number - 1)
            rate *= 2 ** min(max(1.44 * surplus / slope, -2), 2)
        return min(rate, _MOST_IN_AN_INTERVAL / min(self.changes)[0])


def changes_within(mean: float) -> float:
    """How many changes an interval held, given that it held some, and `mean` on average."""
    return mean / -expm1(-mean)


def chance_of_change(rate: float, elapsed: float) -> float:
    return -expm1(-rate * elapsed)


def expected_age(rate: float, elapsed: float) -> float:
    """For how long a copy has been out of date, on average. One that is not counts as 0."""
    return elapsed - chance_of_change(rate, elapsed) / rate
