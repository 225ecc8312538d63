"""The time to open each screen of the console on a large store, while a writer commits to it as a crawl does.

    python benchmarks/console.py FOLDER [--pages N] [--redis URL] [--seconds S]

The store is that of `collection.py`, and gains URLs. The goal is a second, for the first request too.
"""

import argparse
import html
import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from itertools import count
from multiprocessing import Event, Process
from pathlib import Path
from statistics import median
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from collection import build, record_of, url_of
from scrapy_forager.model.records import Batch
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.cluster import WorkerStatus

PAGES_A_SECOND = 200
SCREENS = [
    "",
    "urls",
    "urls?state=dead&site=site4.test",
    "urls?q=articles/bal",
    "sites",
    "broken",
    "duplicates",
    "redirects?flag=broken",
    "withheld",
    "links?broken=1",
    "links?to={menu}",
    "links?from={page}",
    "why?url={page}",
    "why?url={menu}",
    "why?url={page}x",
    "changes",
]


def write(location, done):
    with closing(open_for_crawl(location, "forager")) as store:
        if store.cluster:
            store.cluster.join(3600, WorkerStatus())
        numbers = count(time.time_ns())
        while not done.wait(0.25):
            records = [record_of(next(numbers), float("inf")) for _ in range(PAGES_A_SECOND // 4)]
            store.commit(Batch(records), max)


def await_counts(base):
    while True:
        try:
            return build_opener(ProxyHandler({})).open(base).close()
        except HTTPError as answer:
            time.sleep(float(answer.headers["Retry-After"]))


def open_screens(base, pages, seconds):
    """The seconds that each request took. Every other one is for a list's second page, if it has one."""
    addresses = {"page": quote(url_of(pages // 2), safe=""), "menu": quote(url_of(0), safe="")}
    times, totals, opener = defaultdict(list), set(), build_opener(ProxyHandler({}))
    following, end = {}, time.monotonic() + seconds
    while time.monotonic() < end:
        for screen in SCREENS:
            began = time.monotonic()
            with opener.open(base + (following.pop(screen, None) or screen.format(**addresses))) as answer:
                text = answer.read().decode()
            times[screen].append(time.monotonic() - began)
            if len(times[screen]) % 2 and (link := re.search(r'rel="next" href="([^"]+)', text)):
                following[screen] = html.unescape(link[1])
            totals.update(re.findall(r'id="total">([^<]+)', text) if screen == "urls" else ())
        time.sleep(1)
    return times, len(totals) - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=200_000)
    parser.add_argument("--redis", metavar="URL")
    parser.add_argument("--seconds", type=float, default=90)
    options = parser.parse_args()
    location, done = options.redis or str(options.folder / "store"), Event()
    build(location, options.pages)
    writer = Process(target=write, args=(location, done))
    writer.start()
    began = time.monotonic()
    command = [
        sys.executable,
        "-m",
        "scrapy",
        "forager",
        "serve",
        "--store",
        location,
        "--port",
        "0",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            base = json.loads(server.stdout.readline())["url"]
            print(f"The server is ready after {time.monotonic() - began:.1f} s.")
            await_counts(base)
            print(f"Its first counts are ready after {time.monotonic() - began:.1f} s.")
            times, renewals = open_screens(base, options.pages, options.seconds)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        finally:
            server.terminate()
            done.set()
            writer.join()
    print(f"Its peak is {int(peak) // 1024} MB. Renewals of the counts: {renewals}.\n first median  worst")
    for screen, taken in times.items():
        print(f"{taken[0]:6.2f} {median(taken):6.2f} {max(taken):6.2f}  /{screen}")


if __name__ == "__main__":
    main()
