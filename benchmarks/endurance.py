"""Whether a long crawl keeps its speed: python benchmarks/endurance.py [--pages 200000] [--hosts 500]

One real crawl of a generated web, from the home pages of its sites, with the defaults, no delay and a jl
feed. A page is one that reaches the feed; redirects, reprints and dead links come on top. The server runs
in this process and the crawl in another. The exit status is 1 if the last tenth of the pages runs at less
than 80% of the first tenth's speed, or if pages are missing.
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

GOAL = 0.8


class Progress:
    """In the crawl: the time at its start and at each page."""

    def __init__(self):
        self._marks = array("d")

    @classmethod
    def from_crawler(cls, crawler):
        progress = cls()
        crawler.signals.connect(progress._mark, signals.spider_opened)
        crawler.signals.connect(progress._mark, signals.item_scraped)
        crawler.signals.connect(progress._save, signals.spider_closed)
        return progress

    def _mark(self):
        self._marks.append(monotonic())

    def _save(self):
        np.save("progress.npy", self._marks)


def measure(web):
    """The time, CPU seconds and peak MiB at each mark of `Progress`; the whole peak; the server's CPU."""
    settings = {"EXTENSIONS": COMMON["EXTENSIONS"] | {"endurance.Progress": 0}}
    with WebServer(web.answer) as server:
        server.hits = deque(maxlen=0)
        before = process_time()
        with crawl("forager", list(map(server.url, web.seeds)), settings) as run:
            times, samples = np.load(run.folder / "progress.npy"), np.array(run.samples)
            marks = np.column_stack([np.interp(times, samples[:, 0], column) for column in samples.T])
            return marks, run.peak, process_time() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=200_000)
    parser.add_argument("--hosts", type=int, default=500)
    options = parser.parse_args()
    if not 1 <= options.hosts <= options.pages / 10:
        parser.error("there must be a host, and ten pages for each")
    marks, peak, server_cpu = measure(GeneratedWeb(hosts=options.hosts, pages=options.pages))
    pages = len(marks) - 1
    speeds = []
    print("tenth  pages a second  CPU ms a page  peak MiB")
    for tenth, (first, last) in enumerate(pairwise(pages * n // 10 for n in range(11)), 1):
        seconds, cpu, _ = (marks[last] - marks[first]) / (last - first)
        speeds.append(1 / seconds)
        print(f"{tenth:5}{speeds[-1]:16.1f}{1000 * cpu:15.2f}{marks[last][2]:10.0f}")
    print(f"{pages} of {options.pages} pages; peak memory {peak:.0f} MiB")
    print(f"the server and the meter were busy {server_cpu / (marks[-1][0] - marks[0][0]):.0%} of the time")
    ratio = speeds[-1] / speeds[0]
    print(f"last tenth / first tenth: {ratio:.2f}, goal {GOAL}: {'MISSED' if ratio < GOAL else 'met'}")
    return int(ratio < GOAL or pages < options.pages)


if __name__ == "__main__":
    raise SystemExit(main())
