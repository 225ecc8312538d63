"""The stock spider's job done by Crawlee: python benchmarks/crawlee_baseline.py http://127.0.0.1:PORT/

It runs as cheaply as it can be set to: storage in memory, items written straight to ./items.jl, no sessions
and no checks for blocking. The meter of metered.py runs from the first request until the crawler returns.
"""

import asyncio
import json
import sys
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient
from metered import METER

LOOPBACK = "http://127.0.0.1:"


async def crawl(seed, feed):
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=8, desired_concurrency=8, max_concurrency=8),
        use_session_pool=False,
        retry_on_blocked=False,
        ignore_http_error_status_codes=[404],  # or it logs a traceback for each dead link
    )

    @crawler.pre_navigation_hook
    async def before(context):
        # Crawlee has a resolver of its own, so it is held to an address instead of a name.
        if not context.request.url.startswith(LOOPBACK):
            raise ValueError(f"{context.request.url} is not on loopback")
        if context.request.url == seed:
            METER.start()

    @crawler.router.default_handler
    async def parse(context):
        response = context.http_response
        if response.status_code == 200 and "html" in response.headers.get("Content-Type", ""):
            item = {
                "url": context.request.loaded_url,
                "title": context.selector.css("title::text").get(),
                "text": " ".join(context.selector.xpath("//body//text()").getall()),
            }
            print(json.dumps(item, ensure_ascii=False), file=feed)
            await context.enqueue_links(strategy="same-origin")

    await crawler.run([seed])


if __name__ == "__main__":
    with Path("items.jl").open("w", encoding="utf-8") as items:
        asyncio.run(crawl(sys.argv[1], items))
    METER.save()
