"""What the add-on costs an ordinary spider: CPU a page, and memory as its queue grows.

    python benchmarks/drop_in.py [--pages 1500] [--requests 100000 1000000] [--repeats 3]

CPU: a CrawlSpider that yields each page's text, on the generated web, with and without the add-on.
Memory: the peak of a spider whose `start` yields that many requests, each with an item in `meta`, and
which stops before any is sent. The exit status is 1 if CPU or memory grows by more than a quarter.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
sys.path.append(TESTS)
os.environ.update(TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS="", PYTHONPATH=TESTS)

from scrapy_forager.commands.web.generated import GeneratedWeb  # noqa: E402
from scrapy_forager.commands.web.server import WebServer  # noqa: E402
from support.crawls import ADDON, Project  # noqa: E402

SETTINGS = {
    "SPIDER_MODULES": ["support.metered"],
    "STATS_CLASS": "support.metered.Meter",
    "LOG_LEVEL": "INFO",
}
MOST_GROWTH = 1.25


def stats_of(spider, settings, **arguments):
    with TemporaryDirectory() as directory:
        return (
            Project(Path(directory), SETTINGS | settings)
            .start_crawl(spider, **arguments)
            .wait(3600)
            .succeeded()
            .stats
        )


def cpu_ratio(pages, repeats):
    web = GeneratedWeb(pages=pages)
    contenders = {"stock": {}, "add-on": ADDON, "add-on, no counting": ADDON | {"FORAGER_DEDUPE_FIELDS": []}}
    costs = {name: [] for name in contenders}
    with WebServer(web.answer) as server:
        for _ in range(repeats):
            for name, settings in contenders.items():
                stats = stats_of("texts", settings, seeds=",".join(map(server.url, web.seeds)))
                costs[name].append(1000 * stats["cpu"] / stats["downloader/request_count"])
    for name, each in costs.items():
        print(
            f"{name:20}{median(each):6.2f} ms a request, {median(each) / median(costs['stock']):.2f} of stock"
        )
    return median(costs["add-on"]) / median(costs["stock"])


def memory_ratio(sizes):
    peaks = []
    for size in sizes:
        stock, ours = (stats_of("queue", settings, size=size) for settings in ({}, ADDON))
        print(f"{size:9} requests: stock {stock['peak'] / 1024:.0f} MB, add-on {ours['peak'] / 1024:.0f} MB")
        peaks.append(ours["peak"])
    return max(peaks) / min(peaks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=1500, help="0 leaves CPU out")
    parser.add_argument("--requests", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ratios = [cpu_ratio(options.pages, options.repeats)] if options.pages else []
    ratios += [memory_ratio(options.requests)] if options.requests else []
    return int(max(ratios, default=0) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
