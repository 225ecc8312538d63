"""Feeds a RedisSpider or RedisCrawlSpider, which by itself reads its key only when the crawl is idle."""

import time
from typing import Any

from scrapy.crawler import Crawler

from scrapy_forager.scheduler_ext.teamwork.start_urls import StartUrls

_PRIORITY = 1  # ahead of the links that wait


def feed(crawler: Crawler) -> StartUrls:
    spider: Any = crawler.spider
    in_hand: list[bytes] = []
    # Its own `next_requests` and `make_request_from_data` still make the requests.
    spider.fetch_data = lambda key, size: [in_hand.pop() for _ in range(len(in_hand))]
    spider.count_size = lambda key: 0

    def take(pushed: bytes) -> None:
        in_hand[:] = [pushed]
        spider.spider_idle_start_time = int(time.time())
        for request in spider.next_requests():
            request.priority = request.priority or _PRIORITY
            crawler.engine.crawl(request)

    start_urls = StartUrls(crawler, spider.server, spider.redis_key, take)
    start_urls.begin()
    return start_urls
