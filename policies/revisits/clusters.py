"""The rates of a site and of its URL patterns, which a page borrows while it has little history."""

from dataclasses import dataclass, field

_PATTERNS_KEPT = 32
_FADE = 0.998  # for each return that counts in full
_PRIOR_CHANGES = 4  # a few busy pages must not set the pace of all their kind
_ONE_SAMPLE_IN = 64

_WHOLE_SITE = ""


@dataclass
class Clusters:
    # By pattern, the latest used last: the changes seen, the seconds watched, and the pages met.
    tallies: dict[str, list[float]] = field(default_factory=dict)

    def rate(self, pattern: str, prior: float) -> float:
        changes, seconds, _ = self._tally(pattern)
        site_changes, site_seconds, _ = self._tally(_WHOLE_SITE)
        elsewhere = _pooled(max(site_changes - changes, 0), max(site_seconds - seconds, 0), prior)
        return _pooled(changes, seconds, elsewhere)

    def join(self, pattern: str) -> bool:
        """Count a new page, and say whether it is of the sample: the 2nd, 4th, 8th and so on."""
        tally = self._tally(pattern)
        tally[2] += 1
        number = int(tally[2])
        return number > 1 and (number.bit_count() == 1 or number % _ONE_SAMPLE_IN == 0)

    def observe(self, pattern: str, changes: float, seconds: float, returns: int) -> None:
        """A page's early returns count most: it is new pages that borrow, and busy ones return most."""
        weight = 1 / returns
        left = _FADE**weight
        for tally in (self._tally(pattern), self._tally(_WHOLE_SITE)):
            tally[:2] = tally[0] * left + changes * weight, tally[1] * left + seconds * weight

    def _tally(self, pattern: str) -> list[float]:
        tally = self.tallies[pattern] = self.tallies.pop(pattern, [0, 0, 0])
        if len(self.tallies) > _PATTERNS_KEPT:
            del self.tallies[next(name for name in self.tallies if name != _WHOLE_SITE)]
        return tally


def _pooled(changes: float, seconds: float, prior: float) -> float:
    return (changes + _PRIOR_CHANGES) / (seconds + _PRIOR_CHANGES / prior)
