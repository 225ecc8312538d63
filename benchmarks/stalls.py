"""How long huge pages hold up the event loop, and the memory of all the crawl's processes.

    python benchmarks/stalls.py

Each case is one crawl with parsing processes and one without, which is the baseline. A stall is the longest
time for which a timer of 5 ms was late. The exit status is 1 if the crawl with processes misses a bound.
"""

import os
import sys
import time
from pathlib import Path

from crawls import COMMON, HERE, concurrency, crawl
from hostile_pages import SENTENCE, SHAPES, each, script
from scrapy import signals
from scrapy.utils.asyncio import call_later

from scrapy_forager.commands.web.server import Reply, WebServer

TICK, LONGEST_STALL, MOST_MEBIBYTES = 0.005, 0.1, 1430
LEAVE_LATER = "setTimeout(() => location = '/next', 999999);"
# The markup, and how many such pages there are.
CASES = {
    "one ordinary page": (lambda: each(f"<p>@ {SENTENCE}", 100), 1),
    "4,900 tags, parsed inline": (lambda: "<p>a" * 4_900, 16),
    "a script of 90 KB": (lambda: script(LEAVE_LATER + "a = 1;" * 15_000), 4),
    "990,000 tags": (lambda: "<i>a</i> " * 495_000, 16),
    "100,000 links": (lambda: SHAPES["links"](99_000).replace("href=", "href=http://out.test/"), 1),
    "16 MB of prose": (lambda: each(f"<p>@ {SENTENCE}", 180_000), 1),
}


class Stalls:
    def __init__(self, crawler):
        self._longest, self._timer = 0.0, None
        crawler.signals.connect(self._start, signals.request_reached_downloader)
        crawler.signals.connect(self._save, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def _start(self):
        if not self._timer:
            self._last = time.monotonic()
            self._tick()

    def _tick(self):
        now = time.monotonic()
        self._longest, self._last = max(self._longest, now - self._last - TICK), now
        self._timer = call_later(TICK, self._tick)

    def _save(self):
        self._timer.cancel()
        Path("stall").write_text(str(self._longest))


def measure(markup, pages, processes):
    def answer(hit):
        return Reply(status=404) if hit.path == "/robots.txt" else Reply(f"<title>{hit.path}</title>{markup}")

    settings = concurrency(16) | {
        "EXTENSIONS": COMMON["EXTENSIONS"] | {"stalls.Stalls": 1},
        "FORAGER_PARSE_PROCESSES": processes,
    }
    with WebServer(answer) as server:
        seeds = [server.url(f"site{number}.test", f"/{number}") for number in range(pages)]
        with crawl("forager", seeds, settings) as run:
            return float((run.folder / "stall").read_text()), run.peak


def main():
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE), os.getenv("PYTHONPATH")]))
    missed = False
    print(f"{'page':28}{'pages':>6}{'stall, ms':>11}{'without':>9}{'MiB':>7}{'without':>9}")
    for name, (make, pages) in CASES.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        (stall, peak), (plain_stall, plain_peak) = (measure(make(), pages, processes) for processes in (2, 0))
        missed |= stall > LONGEST_STALL or peak > MOST_MEBIBYTES
        print(f"{name:28}{pages:6}{stall * 1000:11.0f}{plain_stall * 1000:9.0f}{peak:7.0f}{plain_peak:9.0f}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
