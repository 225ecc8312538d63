"""The stock spider's job done by Crawlee, from the URLs in ./seeds.txt.

It runs as cheaply as it can be set to: storage in memory, items written straight to ./items.jl, no sessions
and no checks for blocking. The meter of metered.py runs from the first request until the crawler returns.
"""

import asyncio
import json
from pathlib import Path
from urllib.parse import urlsplit

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient
from loopback import require_loopback
from metered import METER


async def crawl(seeds, feed):
    unmetered = True
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=8, desired_concurrency=8, max_concurrency=8),
        use_session_pool=False,
        retry_on_blocked=False,
        ignore_http_error_status_codes=[404],  # or it logs a traceback for each dead link
    )

    @crawler.pre_navigation_hook
    async def before(context):
        nonlocal unmetered
        require_loopback(urlsplit(context.request.url).hostname)  # its client does not use Python's sockets
        if unmetered:
            unmetered = False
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

    await crawler.run(seeds)


if __name__ == "__main__":
    with Path("items.jl").open("w", encoding="utf-8") as items:
        asyncio.run(crawl(Path("seeds.txt").read_text().split(), items))
    METER.save()
