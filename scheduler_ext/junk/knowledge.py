"""What is known of each site's URLs, with the latest sites kept in memory."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, NamedTuple

from scrapy_forager.scheduler_ext.junk.parameters import Rules
from scrapy_forager.scheduler_ext.junk.yields import Yields
from scrapy_forager.store.base import Store

_SITES_IN_MEMORY = 1_000


class Site(NamedTuple):
    yields: Yields
    rules: Rules


class Knowledge:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites: OrderedDict[str, Site] = OrderedDict()
        self._changed: set[str] = set()

    def load(self, sites: Iterable[str]) -> None:
        """Have these sites ready, until the next call. Changes must have been saved."""
        wanted = set(sites)
        names = {f"patterns {site}": site for site in wanted if site not in self._sites}
        saved = self._store.lore(names) if names else {}
        for name, site in names.items():
            yields, rules = saved.get(name) or (None, None)
            self._sites[site] = Site(Yields(yields), Rules(rules))
        for site in wanted:
            self._sites.move_to_end(site)
        while len(self._sites) > max(_SITES_IN_MEMORY, len(wanted)):
            self._sites.popitem(last=False)

    def clear(self) -> None:
        self._sites.clear()
        self._changed.clear()

    def get(self, site: str) -> Site | None:
        return self._sites.get(site)

    def __getitem__(self, site: str) -> Site:
        return self._sites[site]

    def changed(self, site: str) -> None:
        self._changed.add(site)

    def changes(self) -> dict[str, Any]:
        """The lore to commit."""
        changed, self._changed = self._changed, set()
        return {f"patterns {site}": [part.saved() for part in self._sites[site]] for site in changed}
