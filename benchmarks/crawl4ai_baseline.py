"""Crawl4AI without a browser, from the URLs in ./seeds.txt: each page's title and Markdown to ./items.jl.

It runs as cheaply as it can be set to: its HTTP strategy, no cache, no log, no robots.txt, no content filter,
and no scoring of images or tables. A plain queue stands in for its deep crawl, which takes only one seed.
The meter of metered.py runs from the first request until the crawler has closed.
"""

import asyncio
import json
import mimetypes
import os
from pathlib import Path
from urllib.parse import urlsplit

from loopback import guard_sockets
from metered import METER

CONCURRENCY = 8


def may_be_page(url):
    """The stock spider, too, passes over files by their suffix."""
    return mimetypes.guess_type(url.path)[0] in (None, "text/html")


def drop_xml_declaration(response):
    """Crawl4AI gives an error in place of a page that has one, as those of the PostgreSQL manual do."""
    if response.html.startswith("<?xml"):
        response.html = response.html.partition("?>")[2]


async def crawl(seeds, feed):
    from crawl4ai import (  # which reads the environment as it loads
        AsyncLogger,
        AsyncWebCrawler,
        CacheMode,
        CrawlerRunConfig,
        HTTPCrawlerConfig,
        NoTableExtraction,
    )
    from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy

    strategy = AsyncHTTPCrawlerStrategy(HTTPCrawlerConfig(downloads_path="downloads"), None, CONCURRENCY)
    strategy.set_hook("after_request", drop_xml_declaration)
    config = CrawlerRunConfig(
        cache_mode=CacheMode.DISABLED,
        verbose=False,
        exclude_all_images=True,
        table_extraction=NoTableExtraction(),
    )
    seen, slots = set(seeds), asyncio.Semaphore(CONCURRENCY)

    async def visit(url):
        async with slots:
            result = await crawler.arun(url, config)
        if not result.markdown:
            return
        item = {"url": url, "title": result.metadata.get("title"), "markdown": str(result.markdown)}
        print(json.dumps(item, ensure_ascii=False), file=feed)
        origin = urlsplit(url)[:2]
        for href in {link["href"] for link in result.links["internal"]} - seen:
            if (link := urlsplit(href))[:2] == origin and may_be_page(link):
                seen.add(href)
                visits.create_task(visit(href))

    crawler = AsyncWebCrawler(strategy, logger=AsyncLogger(verbose=False))
    async with crawler, asyncio.TaskGroup() as visits:
        METER.start()
        for seed in seeds:
            visits.create_task(visit(seed))


if __name__ == "__main__":
    guard_sockets()
    # Otherwise it writes to the home folder, and LiteLLM downloads a list of prices.
    os.environ.update(CRAWL4_AI_BASE_DIRECTORY=str(Path.cwd()), LITELLM_LOCAL_MODEL_COST_MAP="True")
    with Path("items.jl").open("w", encoding="utf-8") as items:
        asyncio.run(crawl(Path("seeds.txt").read_text().split(), items))
    METER.save()
