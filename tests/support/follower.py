"""An ordinary spider that follows every link, up to a budget."""

import scrapy

FOLLOWER = {"SPIDER_MODULES": [__name__]}


class LinkFilter(scrapy.Spider):
    name = "follower"

    async def start(self):
        for url in self.seeds.split(","):
            yield scrapy.Request(url)

    def parse(self, response):
        yield {"url": response.url}
        if self.crawler.stats.get_value("item_scraped_count", 0) < 150:
            yield from response.follow_all(css="a")
