"""`scrapy forager demo`: a generated web on loopback, crawled with live progress."""

import shlex
import tempfile
import time
from argparse import Namespace
from itertools import islice
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings
from scrapy.utils.conf import arglist_to_dict

from scrapy_forager import store as stores
from scrapy_forager.collection.collection import Collection
from scrapy_forager.commands import status
from scrapy_forager.commands.common import print_json
from scrapy_forager.commands.report import write_report
from scrapy_forager.commands.web import application
from scrapy_forager.commands.web.generated import GeneratedWeb
from scrapy_forager.commands.web.resolver import LoopbackResolver
from scrapy_forager.commands.web.server import WebServer
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import State
from scrapy_forager.pages.urls import host_of
from scrapy_forager.spiders.forager import ForagerSpider

_HOPS = {"http": "30x", "refresh": "Refresh", "meta": "meta", "js": "JavaScript", "canonical": "canonical"}


def run_demo(options: Namespace) -> None:
    location = options.store or str(Path(tempfile.mkdtemp(prefix="forager-demo-"), "crawl"))
    if stores.exists(location, ForagerSpider.name):
        raise ForagerError(f"{location} already holds a crawl. The demo needs a new store.")
    web = GeneratedWeb(scripted=True)
    console = Console(markup=False, highlight=False, quiet=options.json)
    console.print(f"Crawling {len(web.seeds)} generated news sites, served on this machine alone.\n")
    started = time.monotonic()
    with WebServer(web.answer) as server:
        stats = _crawl(web, server, location, arglist_to_dict(options.set), console)
    with Collection(location, ForagerSpider.name) as collection:
        summary, duplicates = collection.status(), list(islice(collection.urls(State.DUPLICATE), 1))
        folder = tempfile.mkdtemp(prefix="forager-demo-") if stores.is_redis(location) else location
        report = Path(folder, "report.html").expanduser().absolute()
        write_report(collection.store, report)
    if options.json:
        print_json({"store": location, "report": str(report), **summary})
        return
    console.print()
    status.show(summary)
    counts = summary["counts"]
    hops = ", ".join(f"{stats.get(f'forager/hops/{kind}', 0)} {name}" for kind, name in _HOPS.items())
    console.print(
        f"{len(server.hits)} requests in {time.monotonic() - started:.0f} s.\n"
        f"Stored:    {counts[State.STORED]} pages; the web has {len(web.articles)} distinct ones,"
        f" and {application.PAGES} that need a browser.\n"
        f"Dropped:   {counts[State.DUPLICATE]} reprints of another site's story, of {len(web.reprints)}.\n"
        f"Followed:  {hops}.\n"
        f"Left out:  {counts[State.DEAD]} dead links, {counts[State.BLOCKED]} pages that robots.txt forbids,"
        f" {stats.get('forager/skipped/noindex', 0)} marked noindex.\n\nLook further with:"
    )
    for command in ("status", "pages", "serve", *(f"why {record.url}" for record in duplicates)):
        console.print(f"  scrapy forager {command} --store {shlex.quote(location)}", soft_wrap=True)
    console.print(f"\nOpen the report in a browser: {report.as_uri()}", soft_wrap=True)


def _crawl(
    web: GeneratedWeb, server: WebServer, location: str, overrides: dict[str, str], console: Console
) -> dict[str, Any]:
    settings = Settings()
    settings.setmodule("scrapy_forager.settings")
    settings.update({"DOWNLOAD_DELAY": 0.03, "LOG_LEVEL": "WARNING", "HTTPPROXY_ENABLED": False})
    settings.update({"TWISTED_DNS_RESOLVER": LoopbackResolver, "FORAGER_STORE": location, **overrides})
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(ForagerSpider)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.completed:>4} stored"),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console) as progress:
        bars = {host: progress.add_task(host, total=None) for host in web.seeds}

        def advance(response: Any) -> None:
            progress.advance(bars[host_of(response.url)])

        crawler.signals.connect(advance, signals.item_scraped)
        process.crawl(crawler, seeds=[server.url(host) for host in web.seeds])
        process.start()
        for bar in progress.tasks:
            progress.update(bar.id, total=bar.completed)
    if process.bootstrap_failed:
        raise ForagerError("The demo's crawl failed.")
    return crawler.stats.get_stats()
