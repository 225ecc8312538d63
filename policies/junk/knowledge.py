"""What is known of each site's URLs. The sites in use are kept in memory, and all in the store."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from scrapy_forager.policies.junk.parameters import Rules
from scrapy_forager.policies.junk.traps import Tallies
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import JUNK

_SITES_IN_MEMORY = 1_000


class Site(NamedTuple):
    tallies: Tallies
    rules: Rules


class Knowledge:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.sites: dict[str, Site] = {}
        self.changed: set[str] = set()

    def load(self, sites: Iterable[str]) -> None:
        """Have these in `sites`, until the next call. Changes must have been saved."""
        wanted = set(sites)
        if len(self.sites) > _SITES_IN_MEMORY:
            self.sites = {name: site for name, site in self.sites.items() if name in wanted}
        if missing := wanted.difference(self.sites):
            site_state = self._store.site_state([f"{JUNK} {name}" for name in missing])
            for name in missing:
                saved = site_state.get(f"{JUNK} {name}", {})
                self.sites[name] = Site(Tallies(saved.get("yields")), Rules(saved.get("parameters")))

    def clear(self) -> None:
        self.sites.clear()
        self.changed.clear()

    def changes(self) -> dict[str, Any]:
        """The site state to commit."""
        sites, self.changed = {name: self.sites[name] for name in self.changed}, set()
        return {
            f"{JUNK} {name}": {"yields": site.tallies.saved(), "parameters": site.rules.saved()}
            for name, site in sites.items()
        }
