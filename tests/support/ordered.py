"""A user's own orders, and a spider that gives its requests shares."""

import scrapy

from scrapy_forager import Order

ORDERED = {"SPIDER_MODULES": [__name__]}


class Longest(Order):
    uses_rank = False

    def score(self, link):
        return len(link.url)


class Unsure(Order):
    def score(self, link):
        return float("nan")


class Faulty(Order):
    def score(self, link):
        return link.colour


class Sharer(scrapy.Spider):
    """The last part of a link's path is its shares."""

    name = "sharer"

    async def start(self):
        yield scrapy.Request(self.seeds)

    def parse(self, response):
        for link in response.css("a::attr(href)").getall():
            yield response.follow(link, meta={"forager_shares": int(link.rpartition("/")[2])})
