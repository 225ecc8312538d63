"""Whether a long crawl keeps its speed: python benchmarks/endurance.py [--pages 200000] [--hosts 500]

One real crawl of a generated web, from the home pages of its sites, with the defaults, no delay and a jl
feed. A page is one that reaches the feed; redirects, reprints and dead links come on top, and the crawl's
order leaves most of them until late. The server runs in this process and the crawl in another. The exit
status is 1 if the last tenth of the pages runs at less than 90% of the first tenth's speed, or if pages
are missing.
"""

import argparse
from array import array
from collections import deque
from itertools import pairwise
from time import monotonic, process_time

import numpy as np
from crawls import COMMON, crawl
from scrapy import signals

from scrapy_forager.commands.web.generated import GeneratedWeb
from scrapy_forager.commands.web.server import WebServer

GOAL = 0.9


class Progress:
    """In the crawl: the time and the requests so far, at its start and at each page."""

    def __init__(self, stats):
        self._stats = stats
        self._marks = array("d")

    @classmethod
    def from_crawler(cls, crawler):
        progress = cls(crawler.stats)
        crawler.signals.connect(progress._mark, signals.spider_opened)
        crawler.signals.connect(progress._mark, signals.item_scraped)
        crawler.signals.connect(progress._save, signals.spider_closed)
        return progress

    def _mark(self):
        self._marks.extend((monotonic(), self._stats.get_value("downloader/request_count", 0)))

    def _save(self):
        np.save("progress.npy", self._marks)


def measure(web):
    """The time, CPU seconds, peak MiB and requests at each mark; the whole peak; the server's CPU."""
    settings = {"EXTENSIONS": COMMON["EXTENSIONS"] | {"endurance.Progress": 0}}
    with WebServer(web.answer) as server:
        server.hits = deque(maxlen=0)
        before = process_time()
        with crawl("forager", list(map(server.url, web.seeds)), settings) as run:
            times, requests = np.load(run.folder / "progress.npy").reshape(-1, 2).T
            samples = np.array(run.samples)
            usage = [np.interp(times, samples[:, 0], column) for column in samples.T]
            return np.column_stack([*usage, requests]), run.peak, process_time() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=200_000)
    parser.add_argument("--hosts", type=int, default=500)
    options = parser.parse_args()
    if not 1 <= options.hosts <= options.pages / 10:
        parser.error("there must be a host, and ten pages for each")
    marks, peak, server_cpu = measure(GeneratedWeb(hosts=options.hosts, pages=options.pages))
    pages = len(marks) - 1
    tenths = []
    print("tenth  pages a second  CPU ms a page  requests a page  peak MiB")
    for tenth, (first, last) in enumerate(pairwise(pages * n // 10 for n in range(11)), 1):
        seconds, cpu, _, requests = (marks[last] - marks[first]) / (last - first)
        tenths.append(np.array([1 / seconds, 1 / cpu, requests / seconds, requests / cpu]))
        print(f"{tenth:5}{1 / seconds:16.1f}{1000 * cpu:15.2f}{requests:17.2f}{marks[last][2]:10.0f}")
    print(f"{pages} of {options.pages} pages; peak memory {peak:.0f} MiB")
    print(f"the server and the meter were busy {server_cpu / (marks[-1][0] - marks[0][0]):.0%} of the time")
    ratio, by_cpu, of_requests, of_requests_by_cpu = tenths[-1] / tenths[0]
    print(f"last tenth / first tenth: {ratio:.2f}, goal {GOAL}: {'MISSED' if ratio < GOAL else 'met'}")
    print(f"by CPU: {by_cpu:.2f}; in requests: {of_requests:.2f}, and by CPU {of_requests_by_cpu:.2f}")
    return int(ratio < GOAL or pages < options.pages)


if __name__ == "__main__":
    raise SystemExit(main())
