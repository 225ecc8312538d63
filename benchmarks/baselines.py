"""Spiders of stock Scrapy, to measure against."""

from pathlib import Path
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


def _urls(seeds):
    """One URL, or a file of them."""
    return [seeds] if "://" in seeds else Path(seeds).read_text().split()


class Floor(Spider):
    """What Scrapy costs by itself: the URLs are known, and nothing is done with a page."""

    name = "floor"

    def __init__(self, seeds):
        super().__init__(start_urls=_urls(seeds))

    def parse(self, response):
        pass


class Stock(CrawlSpider):
    name = "stock"
    rules = (Rule(LinkExtractor(), callback="parse_start_url", follow=True),)

    def __init__(self, seeds):
        urls = _urls(seeds)
        super().__init__(start_urls=urls, allowed_domains=list({urlsplit(url).hostname for url in urls}))

    def parse_start_url(self, response):
        if b"html" in response.headers.get("Content-Type", b""):
            yield {
                "url": response.url,
                "title": response.css("title::text").get(),
                "text": " ".join(response.xpath("//body//text()").getall()),
            }


class Stack(Stock):
    """The stock spider with the usual libraries for main text and near-duplicates."""

    name = "stack"

    def __init__(self, seeds):
        # Imported here, so that the other baselines need no more than Scrapy.
        from datasketch import MinHash, MinHashLSH
        from trafilatura import extract

        super().__init__(seeds)
        self._extract, self._new_minhash = extract, MinHash
        self._seen = MinHashLSH(threshold=0.8, num_perm=128)

    def parse_start_url(self, response):
        if b"html" not in response.headers.get("Content-Type", b"") or response.url in self._seen:
            return
        text = self._extract(response.text) or ""
        words = text.lower().split()
        minhash = self._new_minhash(num_perm=128)
        minhash.update_batch({" ".join(words[n : n + 5]).encode() for n in range(max(len(words) - 4, 1))})
        if not self._seen.query(minhash):
            self._seen.insert(response.url, minhash)
            yield {"url": response.url, "title": response.css("title::text").get(), "text": text}
