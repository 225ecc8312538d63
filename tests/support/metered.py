"""The spiders of benchmarks/drop_in.py."""

from pathlib import Path

from scrapy import Request, Spider
from scrapy.exceptions import CloseSpider


class ListSpider(Spider):
    name = "list"

    def __init__(self, seeds):
        super().__init__(start_urls=Path(seeds).read_text().split())

    def parse(self, response):
        yield {"url": response.url, "text": " ".join(response.css("p::text").getall())}


class LinkSpider(ListSpider):
    name = "links"

    def parse(self, response):
        yield from super().parse(response)
        yield from response.follow_all(css="a")


class QueueSpider(Spider):
    name = "queue"

    async def start(self):
        self.crawler.engine.pause()
        for n in range(int(self.size)):
            yield Request(f"http://site{n % 100}.test/{n}", meta={"item": {"number": n}})
        raise CloseSpider("queued")
