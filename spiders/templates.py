"""The templates of the sites in use. Each page teaches at once, since a commit may be 200 pages away."""

from cachetools import LRUCache

from scrapy_forager.model.template import Cut
from scrapy_forager.policies.template.learning import SiteTemplate
from scrapy_forager.scheduler_ext.waiting import SingleFlight
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import SITE_TEMPLATE

_SITES_IN_MEMORY = 1_000


class Templates:
    """One worker at a time has a host. If it gets one back, its own sample is as good as the store's."""

    def __init__(self, writer: StoreWriter) -> None:
        self._writer = writer
        self._sites: LRUCache[str, SiteTemplate] = LRUCache(_SITES_IN_MEMORY)
        self._loads: SingleFlight[str, SiteTemplate] = SingleFlight()

    async def of(self, origin: str) -> SiteTemplate:
        return self._sites.get(origin) or await self._loads.run(origin, lambda: self._load(origin))

    async def learn(self, origin: str, key: int, cut: Cut) -> None:
        if (site := await self.of(origin)).learn(key, cut):
            self._writer.set_site_state(f"{SITE_TEMPLATE} {origin}", site.saved())

    async def _load(self, origin: str) -> SiteTemplate:
        site = self._sites[origin] = SiteTemplate(await self._writer.site_state(f"{SITE_TEMPLATE} {origin}"))
        return site
