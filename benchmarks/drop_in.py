"""What the add-on costs an ordinary spider: CPU a page, and memory as its queue grows.

    python benchmarks/drop_in.py [--pages 500] [--requests 100000 1000000] [--repeats 5]

CPU, of all threads and without start-up: two plain spiders that yield the text of tiny pages, with and
without the add-on. One has all pages as start URLs, and one follows links.
Memory: the peak of a spider whose `start` yields that many requests, each with an item in `meta`, and
which stops before any is sent.
The exit status is 1 if CPU grows by more than 30%, or memory by more than a quarter.
"""

import argparse
import os
import random
import sys
from statistics import median

from crawls import HERE, crawl

from scrapy_forager.commands.web.server import Reply, WebServer

STOCK = {"SPIDER_MODULES": ["support.metered"]}
ADDON = STOCK | {"ADDONS": {"scrapy_forager.Addon": 0}}
MOST_CPU, MOST_MEMORY = 1.3, 1.25


def tiny_site(pages):
    """Each page has four sentences of its own, and links to the first page and to two new ones."""

    def answer(hit):
        if not hit.path[1:].isdigit():
            return None
        number = int(hit.path[1:])
        chance = random.Random(number)
        words = ["".join(chance.choices("aeioubdklmnrst", k=6)) for _ in range(40)]
        text = " ".join(f"{' '.join(words[n : n + 10])}." for n in range(0, 40, 10))
        targets = (n for n in (0, 2 * number + 1, 2 * number + 2) if n < pages)
        links = " ".join(f'<a href="/{n}">Page {n}</a>' for n in targets)
        return Reply(f"<html><title>Page {number}</title><body><p>{text}</p>{links}</body></html>")

    return WebServer(answer)


def cpu_a_page(spider, settings, pages):
    with tiny_site(pages) as server:
        seeds = [server.url("127.0.0.1", f"/{n}") for n in range(pages if spider == "list" else 1)]
        with crawl(spider, seeds, settings) as run:
            assert len({item["url"] for item in run.items}) == pages
            return 1000 * run.cpu / pages


def cpu_ratio(spider, pages, repeats):
    pairs = [[cpu_a_page(spider, settings, pages) for settings in (STOCK, ADDON)] for _ in range(repeats)]
    stock, ours = map(median, zip(*pairs, strict=True))
    ratio = median(second / first for first, second in pairs)  # a machine's speed drifts
    print(f"{spider:6} stock {stock:.2f} ms a page, add-on {ours:.2f}: {ratio:.2f} of stock")
    return ratio


def peak(settings, size):
    with crawl("queue", "", settings, size=size) as run:
        return run.peak


def memory_ratio(sizes):
    peaks = []
    for size in sizes:
        peaks.append(peak(ADDON, size))
        print(f"{size:9} requests: stock {peak(STOCK, size):.0f} MB, add-on {peaks[-1]:.0f} MB")
    return max(peaks) / min(peaks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=500, help="0 leaves CPU out")
    parser.add_argument("--requests", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE.parent / "tests"), *sys.path])
    cpu = [cpu_ratio(spider, options.pages, options.repeats) for spider in ("list", "links") if options.pages]
    memory = memory_ratio(options.requests) if options.requests else 0
    return int(max(cpu, default=0) > MOST_CPU or memory > MOST_MEMORY)


if __name__ == "__main__":
    sys.exit(main())
