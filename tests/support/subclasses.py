"""Subclasses of the `forager` spider, and a pipeline, as users write them."""

from dataclasses import dataclass
from decimal import Decimal

from scrapy_forager import ForagerSpider

SPIDERS = {"SPIDER_MODULES": [__name__]}


class Priced(ForagerSpider):
    name = "priced"

    def extra_fields(self, response, page):
        price = response.css("meta[name=price]::attr(content)").get()
        return {"price": Decimal(price), "words": len(page.text.split()), "title": "mine"}


@dataclass
class Entry:
    link: str
    h1: str


class Reshaping(ForagerSpider):
    name = "reshaping"

    async def parse(self, response, **kwargs):
        async for item in super().parse(response, **kwargs):
            h1 = response.css("h1::text").get()
            shapes = {
                "wider": [{**item, "h1": h1}],
                "narrower": [{"link": item["url"], "h1": h1}],
                "dataclass": [Entry(item["url"], h1)],
                "several": [{"h1": h1}, item],
                "none": [],
            }
            for output in shapes[self.shape]:
                yield output


class Emptying:
    def process_item(self, item):
        item.clear()
        return {"seen": True}
