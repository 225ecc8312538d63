"""Crawlee's adaptive crawler on scripted_site.py, from the URL in ./seeds.txt.

It is set up as crawlee_baseline.py is, and uses the system's Chromium with no fingerprints. It is told what
forager has to find out: how this site marks a place that a script has yet to fill. So it waits for nothing
else, and never accepts a page whose text is incomplete.
"""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import AdaptivePlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient
from metered import METER
from parsel import Selector
from scripted_site import UNFILLED


async def crawl(seed):
    # Chromium's sandbox does not start as root.
    launch = {"executable_path": shutil.which("chromium"), "chromium_sandbox": os.geteuid() != 0}
    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        result_checker=lambda result: all(call["data"]["complete"] for call in result.push_data_calls),
        playwright_crawler_specific_kwargs={"browser_launch_options": launch, "fingerprint_generator": None},
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=8, desired_concurrency=8, max_concurrency=8),
        use_session_pool=False,
        retry_on_blocked=False,
    )
    rendering = set()

    @crawler.pre_navigation_hook(playwright_only=True)
    async def before(context):
        rendering.add(context.request.url)

    @crawler.router.default_handler
    async def parse(context):
        document, url = context.parsed_content, context.request.url
        if url in rendering:
            rendering.remove(url)
            await context.page.wait_for_selector(UNFILLED, state="detached")
            document = Selector(await context.page.content())
        text = " ".join(document.xpath("//body//text()[not(parent::script)]").getall())
        await context.push_data({"url": url, "text": text, "complete": not document.css(UNFILLED)})
        await context.enqueue_links(strategy="same-origin")

    METER.start()
    await crawler.run([seed])
    items = (await crawler.get_data()).items
    Path("items.jl").write_text("".join(f"{json.dumps(item)}\n" for item in items))
    print({"renders": crawler.statistics.state.browser_request_handler_runs}, file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(crawl(Path("seeds.txt").read_text()))
    METER.save()
