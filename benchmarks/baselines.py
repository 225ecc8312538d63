"""Spiders of stock Scrapy, to measure against."""

from pathlib import Path
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Floor(Spider):
    """What Scrapy costs by itself: the URLs are known, and nothing is done with a page."""

    name = "floor"

    def __init__(self, seeds):
        super().__init__(start_urls=Path(seeds).read_text().split())

    def parse(self, response):
        pass


class Stock(CrawlSpider):
    name = "stock"
    rules = (Rule(LinkExtractor(), callback="parse_start_url", follow=True),)

    def __init__(self, seeds):
        super().__init__(start_urls=[seeds], allowed_domains=[urlsplit(seeds).hostname])

    def parse_start_url(self, response):
        if b"html" in response.headers.get("Content-Type", b""):
            yield {
                "url": response.url,
                "title": response.css("title::text").get(),
                "text": " ".join(response.xpath("//body//text()").getall()),
            }
