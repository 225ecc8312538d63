"""Feeds a RedisSpider or RedisCrawlSpider, which by itself reads its key only when the crawl is idle."""

import time
from typing import Any

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.requests.start_urls import StartUrls
from scrapy_forager.store.format import PUSHED_AT
from scrapy_forager.store.redis.connection import Server

_PRIORITY = 1  # ahead of the links that wait


def feed(crawler: Crawler) -> StartUrls:
    spider: Any = crawler.spider
    context, in_hand = CrawlContext.of(crawler), list[bytes]()
    if context.run.cluster_client and not _names_a_server(crawler.settings):
        spider.server = Server(context.options.store or "", crawler.settings).client
    # Its own `next_requests` and `make_request_from_data` still make the requests.
    spider.fetch_data = lambda key, size: [in_hand.pop() for _ in range(len(in_hand))]
    spider.count_size = lambda key: 0
    spider.spider_idle_start_time = int(time.time())

    def take(pushed: bytes) -> None:
        in_hand[:] = [pushed]
        spider.spider_idle_start_time = int(time.time())
        context.run.writer.set_crawl_state(PUSHED_AT, spider.spider_idle_start_time)
        for request in spider.next_requests():
            request.priority = request.priority or _PRIORITY
            crawler.engine.crawl(request)

    def hear(crawl_state: dict[str, Any]) -> None:
        spider.spider_idle_start_time = max(spider.spider_idle_start_time, crawl_state.get(PUSHED_AT, 0))

    context.run.writer.state_listeners.append(hear)
    start_urls = StartUrls(crawler, spider.server, spider.redis_key, take)
    start_urls.begin()
    return start_urls


def _names_a_server(settings: BaseSettings) -> bool:
    params = settings.getdict("REDIS_PARAMS")
    parts = ("url", "host", "port", "db", "unix_socket_path", "connection_pool")
    return any(part in params or settings[f"REDIS_{part.upper()}"] is not None for part in parts)
