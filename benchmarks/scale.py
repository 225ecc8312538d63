"""A frontier of millions of URLs on 100,000 hosts, in a real crawl with the default order.

    python benchmarks/scale.py [--urls 1000000 10000000] [--live 300000]

A generated web on loopback has 200 links on each page. For each size, the store is filled directly with all
but the last `--live` URLs and their graph, and a crawl finds the rest. The whole graph is then ranked while
the process stays up, and the crawl is stopped and resumed. The exit status is 1 if a goal is missed.
"""

import argparse
import json
import multiprocessing
import resource
import time
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from crawls import crawl
from scrapy import signals
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro
from usage import usage

from scrapy_forager.commands.web.server import Reply, WebServer
from scrapy_forager.model.records import Batch, State, UrlRecord
from scrapy_forager.pages.urls import key_of
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.store import open_for_crawl

HOSTS = 100_000
LINKS = 200
ROUNDS = 3  # as rounds of ranking follow growth by half, all together cost three times the last
MEMORY_GOALS = {1_000_000: 300, 10_000_000: 1000}  # MB
COST_GOAL, RESUME_GOAL, STALL_GOAL = 1.5, 5.0, 0.25


def answer(hit):
    if hit.path == "/robots.txt":
        return None
    random, port = Random(hit.host + hit.path), hit.headers["Host"].rpartition(":")[2]

    def skewed(size):
        return int(size * random.random() ** 3)

    links = [f"/articles/{skewed(10**6)}" for _ in range(LINKS // 2)]
    links += [f"http://site{skewed(HOSTS)}.test:{port}/articles/{skewed(10**4)}" for _ in range(LINKS // 2)]
    text = " ".join(f"w{random.randrange(50_000)}" for _ in range(200))
    menu = "".join(f'<a href="{link}">more</a> ' for link in links)
    return Reply(f"<title>{hit.path}</title><nav>{menu}</nav><main><p>{text}</p></main>")


def serve(pipe):
    with WebServer(answer) as server:
        pipe.send(server.port)
        while not pipe.poll(1):
            server.hits.clear()


def fill(location, port, size):
    """What a crawl of that web would hold after `size` URLs, less the pages' texts."""
    random = np.random.default_rng(0)
    sites = (HOSTS * random.random(size) ** 3).astype(np.int32)

    def url(number):
        return f"http://site{sites[number]}.test:{port}/articles/{10**6 + number}"

    def record(number):
        fetched = {"state": State.STORED, "history": "[]"} if number < pages else {"waiting": True}
        values = {"state": State.QUEUED, "reason": "waiting", "depth": 3, "rank": 0.15, "score": -9} | fetched
        return UrlRecord(
            url(number), f"site{sites[number]}.test", key=int(keys[number]), number=number, **values
        )

    pages = size // LINKS
    keys = np.fromiter((key_of(url(number).encode()) for number in range(size)), np.int64)
    with closing(open_for_crawl(location, "forager")) as store:
        for pragma in ("cache_size = -3000000", "journal_mode = OFF"):  # only to fill it sooner
            store._db.run(f"PRAGMA {pragma}")
        for numbers in np.array_split(keys.argsort(), size // 250_000 + 1):
            store.commit(Batch(list(map(record, numbers.tolist()))))
        for numbers in np.array_split(np.arange(pages), pages // 5_000 + 1):
            links = {int(keys[n]): keys[(size * random.random(LINKS) ** 2).astype(int)] for n in numbers}
            store.commit(Batch(links=links))
        store.commit(Batch(crawl_state={"found": size, "visited": pages, "ranked": 10**9}))


class Probe:
    """Watches the crawl from within: the event loop's longest stall, and when to stop."""

    def __init__(self, crawler):
        self._crawler = crawler
        self._figures = {"stall": 0.0}
        self._stage = "growing"
        self._ticks = create_looping_call(self._tick)
        crawler.signals.connect(self._first_answer, signals.response_received)
        crawler.signals.connect(self._write, signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def _first_answer(self):
        if not self._ticks.running and "first_answer" not in self._figures:
            self._figures["first_answer"], self._last_tick = time.time(), time.monotonic()
            self._crawling_from, _ = usage()
            self._ticks.start(0.01)

    def _tick(self):
        now, writer = time.monotonic(), CrawlContext.of(self._crawler).run.writer
        self._figures["stall"] = max(self._figures["stall"], now - self._last_tick)
        self._last_tick = now
        wanted = self._crawler.settings.getint("SCALE_URLS")
        if self._stage == "growing" and writer.committer.found >= wanted:
            self._crawler.engine.pause()
            cpu, _ = usage()
            self._stage, self._ranking_from = "ranking", cpu
            self._figures.update(urls=writer.committer.found, crawling=cpu - self._crawling_from)
            writer.crawl_state["ranked"] = 0 if wanted else 1  # 0 makes a round due
        elif self._stage == "ranking" and writer.crawl_state["ranked"]:
            self._stage, self._figures["ranking"] = "closing", usage()[0] - self._ranking_from
            deferred_from_coro(self._crawler.engine.close_spider_async(reason="shutdown"))

    def _write(self):
        self._ticks.stop()
        self._figures["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        Path("figures").write_text(json.dumps(self._figures))


def run(port, store, urls):
    settings = {"FORAGER_STORE": store, "EXTENSIONS": {"__main__.Extension": 0, "scale.Probe": 0}}
    launched = time.time()
    with crawl("forager", f"http://site0.test:{port}/", settings | {"SCALE_URLS": urls}, scope="any") as done:
        figures = json.loads((done.folder / "figures").read_text())
        memory = max(figures["memory"], done.peak)  # samples can miss a brief peak
        return figures | {"start": figures["first_answer"] - launched, "memory": memory}


def measure(port, urls, live):
    with TemporaryDirectory(prefix="forager-scale-") as store:
        filled = max(urls - live, 0)
        # In a process of its own, since a child's peak memory counts that of the process that it came from.
        filling = multiprocessing.Process(target=fill, args=(store, port, filled))
        filling.start()
        filling.join()
        figures = run(port, store, urls)
        figures["cost"] = figures["crawling"] / (figures["urls"] - filled)
        figures["cost"] += ROUNDS * figures["ranking"] / figures["urls"]
        disk = sum(file.stat().st_size for file in Path(store).iterdir())
        return figures | {"disk": disk / figures["urls"], "resume": run(port, store, 0)["start"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--urls", type=int, nargs="+", default=list(MEMORY_GOALS))
    parser.add_argument("--live", type=int, default=300_000)
    options = parser.parse_args()
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(theirs,), daemon=True)
    server.start()
    port, missed, first_cost = ours.recv(), False, None
    for size in options.urls:
        got = measure(port, size, options.live)
        cost = 1e6 * got["cost"]
        first_cost = first_cost or cost
        print(
            f"{got['urls']:>10,} URLs: peak {got['memory']:.0f} MB;"
            f" {cost:.0f} µs of CPU a URL ({cost / first_cost:.2f} times the first size);"
            f" {got['disk']:.0f} bytes of disk a URL; longest stall {1000 * got['stall']:.0f} ms;"
            f" ranking {got['ranking']:.0f} s; first answer {got['resume']:.1f} s after resuming",
            flush=True,
        )
        missed |= got["memory"] > MEMORY_GOALS.get(size, 1000) or cost > COST_GOAL * first_cost
        missed |= got["resume"] > RESUME_GOAL or got["stall"] > STALL_GOAL
    ours.send("stop")
    server.join()
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
