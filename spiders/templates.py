"""The templates of the sites in use. Each page teaches at once, since a commit may be 200 pages away."""

from scrapy_forager.model.template import Cut
from scrapy_forager.policies.template.learning import SiteTemplate
from scrapy_forager.scheduler_ext.site_states import SiteStates
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import SITE_TEMPLATE


class Templates(SiteStates[SiteTemplate]):
    """One worker at a time has a host. If it gets one back, its own sample is as good as the store's."""

    def __init__(self, writer: StoreWriter) -> None:
        super().__init__(writer, SITE_TEMPLATE, SiteTemplate)

    async def learn(self, origin: str, key: int, cut: Cut) -> None:
        if (site := await self.of(origin)).learn(key, cut):
            self.save(origin, site)
