"""An ordinary spider for sites made of `sites.page`, with what tests put around it."""

from dataclasses import make_dataclass

import attrs
import pydantic
import scrapy
from itemadapter import ItemAdapter
from scrapy.exceptions import CloseSpider, DropItem
from scrapy.utils.asyncio import call_later
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from support.sites import page, prose

SPIDERS = {"SPIDER_MODULES": ["support.articles", "support.shop"]}


def tree(size):
    """Distinct pages, each of which links to four more and to the home page."""
    return {
        f"/{n or ''}": page(f"page {n}", "/", *(f"/{m}" for m in range(4 * n + 1, min(4 * n + 5, size))))
        for n in range(size)
    }


class ArticleSpider(scrapy.Spider):
    name = "articles"

    async def start(self):
        for url in self.seeds.split(","):
            yield scrapy.Request(url, dont_filter=True)

    def parse(self, response):
        sku = response.css("meta[name=sku]::attr(content)").get()
        yield {"url": response.url, "sku": sku, "body": response.css("main p::text").getall()}
        for link in response.css("a::attr(href)").getall():
            if link != "/":
                yield self.follow(response, link)

    def follow(self, response, link):
        return response.follow(link)


class LambdaSpider(ArticleSpider):
    name = "lambdas"

    def follow(self, response, link):
        return response.follow(link, lambda answer: list(self.parse(answer)))


class OwnReasonSpider(ArticleSpider):
    name = "own-reason"

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        crawler.signals.connect(spider.idle, scrapy.signals.spider_idle)
        return spider

    def idle(self):
        raise CloseSpider("all_done")


class EndlessSpider(scrapy.Spider):
    name = "endless"

    async def start(self):
        for n in range(10**9):
            yield scrapy.Request(f"{self.seeds}?{n}")

    def parse(self, response):
        return {"url": response.url}


class ScrapyItem(scrapy.Item):
    kind = scrapy.Field()
    body = scrapy.Field()


KINDS = {
    "dict": dict,
    "Item": ScrapyItem,
    "dataclass": make_dataclass("Data", ["kind", "body"], frozen=True),
    "attrs": attrs.make_class("Attrs", ["kind", "body"]),
    "pydantic": pydantic.create_model("Model", kind=str, body=str),
}


class KindsSpider(scrapy.Spider):
    """Yields two copies of an item of each kind from `start`, and two of another from one page."""

    name = "kinds"

    async def start(self):
        for item in self.items("start"):
            yield item
        yield scrapy.Request("data:,")

    def parse(self, response):
        yield from self.items("page")
        yield from [{"kind": "short", "body": "Sold out"}] * 2
        yield from [{"kind": "no body"}] * 2

    def items(self, place):
        return [make(kind=kind, body=prose(place + kind)) for kind, make in KINDS.items() for _ in range(2)]


class FussyPipeline:
    """Takes its time, and then drops or fails on each item but those with `good` in their URL."""

    async def process_item(self, item):
        waited = Deferred()
        call_later(0.1, waited.callback, None)
        await maybe_deferred_to_future(waited)
        url = ItemAdapter(item)["url"]
        if "broken" in url:
            raise ValueError("broken")
        if "good" not in url:
            raise DropItem("not good")
        return item


class Reversing:
    def process_item(self, item):
        return dict(reversed(item.items()))
