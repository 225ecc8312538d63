"""The daily quota that a site earns. First visits and returns draw on it alike."""

from dataclasses import dataclass

from scrapy_forager.policies.lifecycle import DAY

_LEAST = 1_000
_REST = 3600.0
_MEMORY = 50  # about how many visits a mean goes by


@dataclass
class Quota:
    """It comes back evenly over the day, so a nightly job has all of it and a watch never waits for long."""

    quality: float = 0.5  # of the pages that were new or had changed
    reachable: float = 1.0  # the share of visits that did not fail
    used: float = 0.0
    used_at: float = 0.0
    in_force: bool = False  # once the site's first crawl is complete

    def observe(self, *, failed: bool, quality: float | None) -> None:
        self.reachable += (1 - failed - self.reachable) / _MEMORY
        if quality is not None:
            self.quality += (quality - self.quality) / _MEMORY

    def size(self, pages: int, planned: float) -> int:
        """`planned` is the returns a day that the pages' rates and ranks call for.

        As much again is for discovery, and a site that has been left alone can be gone through in a day.
        """
        return round(_LEAST + (pages + 2 * planned) * self.reachable * (0.25 + 1.25 * self.quality))

    def spend(self, visits: int, size: int, now: float) -> float | None:
        """If the quota is used up, give the time until which the site rests."""
        restored = size * max(now - self.used_at, 0) / DAY
        self.used, self.used_at = min(max(self.used - restored, 0) + visits, size), now
        return now + _REST if visits and self.used >= size else None
