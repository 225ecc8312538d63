"""The spiders and the meter of benchmarks/drop_in.py."""

import resource
import time

from scrapy import Request, Spider
from scrapy.exceptions import CloseSpider
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from support.crawls import SavedStats


class Meter(SavedStats):
    def open_spider(self):
        self._cpu_at_start = time.process_time()

    def _persist_stats(self, stats):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        super()._persist_stats(stats | {"cpu": time.process_time() - self._cpu_at_start, "peak": peak})


class TextSpider(CrawlSpider):
    name = "texts"
    allowed_domains = ["test"]
    rules = (Rule(LinkExtractor(), "found", follow=True),)

    async def start(self):
        for url in self.seeds.split(","):
            yield Request(url)

    def found(self, response):
        return {"url": response.url, "text": " ".join(response.css("p::text").getall())}


class QueueSpider(Spider):
    name = "queue"

    async def start(self):
        self.crawler.engine.pause()
        for n in range(int(self.size)):
            yield Request(f"http://site{n % 100}.test/{n}", meta={"item": {"number": n}})
        raise CloseSpider("queued")
