"""An ordinary spider that follows every link, up to a budget."""

import scrapy

ORDINARY = {"SPIDER_MODULES": [__name__]}


class OrdinarySpider(scrapy.Spider):
    name = "ordinary"

    async def start(self):
        for url in self.seeds.split(","):
            yield scrapy.Request(url)

    def parse(self, response):
        yield {"url": response.url}
        if self.crawler.stats.get_value("item_scraped_count", 0) < 150:
            yield from response.follow_all(css="a")
