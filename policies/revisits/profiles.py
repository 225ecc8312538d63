"""All that has been learned of one host's changes, as it is kept in the site state."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from scrapy_forager.policies.revisits.clusters import Clusters
from scrapy_forager.policies.revisits.histogram import Histogram
from scrapy_forager.policies.revisits.quota import Quota
from scrapy_forager.policies.revisits.rates import chance_of_change, expected_age
from scrapy_forager.policies.revisits.stalls import StallWatch
from scrapy_forager.store.format import (
    CLUSTERS_ROW,
    HISTOGRAM_ROW,
    PROFILE_KEYS,
    QUOTA_ROW,
    STALLS_ROW,
    Layout,
)


class Outlook(NamedTuple):
    rate: float  # of all the stored pages together
    freshness: float  # the share of them that have not changed since their last visit
    age: float  # the mean of the seconds for which each has been out of date


@dataclass(slots=True)
class Profile:
    clusters: Clusters = field(default_factory=Clusters)
    rates: Histogram = field(default_factory=Histogram)  # the stored pages, and their last visits
    claims: Histogram = field(default_factory=Histogram)  # all that is returned to
    quota: Quota = field(default_factory=Quota)
    stalls: StallWatch = field(default_factory=StallWatch)
    returns: int = 0
    daily_quota: int | None = None

    @classmethod
    def restore(cls, saved: dict[str, Any] | None) -> Self:
        if not saved:
            return cls()
        parts = {name: layout.from_row(part, saved[name]) for name, (layout, part) in _PARTS.items()}
        return PROFILE_KEYS.load(cls, saved | parts)

    def saved(self) -> dict[str, Any]:
        saved = PROFILE_KEYS.save(self)
        return saved | {name: layout.to_row(saved[name]) for name, (layout, _) in _PARTS.items()}

    def outlook(self, now: float) -> Outlook | None:
        """None until the crawl has returned to a page: before that, there is only the prior."""
        if not (self.returns and (total := len(self.rates))):
            return None
        bands = [(pages, rate, max(now - at, 0)) for pages, rate, at in self.rates]
        return Outlook(
            sum(pages * rate for pages, rate, _ in bands),
            1 - sum(pages * chance_of_change(rate, elapsed) for pages, rate, elapsed in bands) / total,
            sum(pages * expected_age(rate, elapsed) for pages, rate, elapsed in bands) / total,
        )


_PARTS: dict[str, tuple[Layout, Any]] = {
    "clusters": (CLUSTERS_ROW, Clusters),
    "rates": (HISTOGRAM_ROW, Histogram),
    "claims": (HISTOGRAM_ROW, Histogram),
    "quota": (QUOTA_ROW, Quota),
    "stalls": (STALLS_ROW, StallWatch),
}
