"""Politeness as the server's log shows it, beside stock Scrapy.

    python benchmarks/politeness.py [--pages 30] [--delay 1] [--only NAME] [--no-stock] [--close]

This process serves 50 hosts and each crawl runs in another. One host is huge and one is slow, five have
a Crawl-delay, and six refuse a request with Retry-After, as seconds or as a date. The hosts are on an
address each, and then all on one. The rate that the limits allow is that of a crawler which asks each
host at the first moment that it may. Two more crawls have a bandwidth for the worker and for a site.
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter, defaultdict
from email.utils import formatdate
from itertools import pairwise
from math import ceil
from random import Random

from scrapy import Spider
from scrapy.crawler import CrawlerProcess
from scrapy.settings import Settings

from scrapy_forager.commands.web.server import Reply, WebServer

RATE_GOAL, BANDWIDTH_TOLERANCE = 0.98, 0.1
# The server's threads note a request's arrival this much late when the cores are busy.
CLOCK_TOLERANCE = 0.02

HOSTS = 50
HUGE, SLOW = 0, 1
WITH_CRAWL_DELAY, WITH_RETRY_AFTER = range(2, 7), range(7, 13)
REFUSED_REQUEST = 5
SLOWNESS, CRAWL_DELAY, PAUSE = 3, 2, 3  # as multiples of the delay
BANDWIDTH = 300_000


class StockSpider(Spider):
    name = "stock"

    def parse(self, response):
        yield {"url": response.url, "text": " ".join(response.css("p::text").getall())}
        yield from response.follow_all(css="a")


def crawl(seeds, settings, stock):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    project = Settings()
    project.setmodule("scrapy_forager.settings")
    project.setdict(settings | {"LOG_LEVEL": "ERROR", "DOWNLOAD_DELAY_JITTER": 0})
    project["TWISTED_DNS_RESOLVER"] = "scrapy_forager.commands.web.resolver.LoopbackResolver"
    if stock:
        project["ADDONS"] = {}
    process = CrawlerProcess(project)
    if stock:
        process.crawl(StockSpider, start_urls=seeds)
    else:
        process.crawl("forager", seeds=",".join(seeds))
    process.start()


def logged(answer, hosts, settings, *, stock):
    """The requests of a whole crawl, by host."""
    with WebServer(answer, [f"127.0.0.{number + 1}" for number in range(HOSTS)]) as server:
        seeds = [server.url(host, "/0") for host in hosts]
        process = multiprocessing.get_context("spawn").Process(target=crawl, args=(seeds, settings, stock))
        process.start()
        process.join()
    if not server.hits:
        sys.exit("The crawl made no request.")
    log = defaultdict(list)
    for hit in sorted(server.hits, key=lambda hit: hit.at):
        log[hit.host].append(hit)
    return log


def page(hit, pages, words):
    """The first page links to all the others."""
    links = "".join(f'<a href="/{number}">{number}</a> ' for number in range(1, pages) if hit.path == "/0")
    random = Random(hit.host + hit.path)
    text = " ".join(f"{random.getrandbits(32):08x}" for _ in range(words))
    return f"<title>{hit.path}</title><nav>{links}</nav><main><p>{text}</p></main>"


class PacedWeb:
    def __init__(self, options, *, one_address):
        self.numbers = {f"{'www' if one_address else f'ip{n + 1}'}.site{n}.test": n for n in range(HOSTS)}
        self.delay, self._pages = options.delay, options.pages
        self._headers = {"Connection": "close"} if options.close else {}
        self._asked = Counter()
        self.pauses = {}  # by host: from when, until when

    def pages(self, host):
        number = self.numbers[host]
        return self._pages * 3 if number == HUGE else self._pages // (1 + (number in WITH_CRAWL_DELAY))

    def delay_of(self, host):
        return self.delay * (CRAWL_DELAY if self.numbers[host] in WITH_CRAWL_DELAY else 1)

    def answer(self, hit):
        number, headers = self.numbers[hit.host], self._headers
        self._asked[hit.host] += 1
        if hit.path == "/robots.txt":
            rule = f"Crawl-delay: {self.delay_of(hit.host)}" if number in WITH_CRAWL_DELAY else ""
            return Reply(f"User-agent: *\n{rule}", headers=headers)
        if number in WITH_RETRY_AFTER and self._asked[hit.host] == REFUSED_REQUEST:
            now, seconds = time.time(), ceil(PAUSE * self.delay)
            until = ceil(now) + seconds if number % 2 else now + seconds
            self.pauses[hit.host] = now, until
            value = formatdate(until, usegmt=True) if number % 2 else str(seconds)
            return Reply("", 429, headers | {"Retry-After": value})
        latency = SLOWNESS * self.delay if number == SLOW else 0.02
        return Reply(page(hit, self.pages(hit.host), 150), headers=headers, delay=latency)

    def shortest_time(self, host, hits):
        """From the host's first request to its last, had each come at the first moment that it might."""
        total = 0
        for hit in hits[:-1]:
            # Nothing more can be asked for until these are answered.
            answered = hit.done_at - hit.at if hit.path in ("/robots.txt", "/0") else 0
            pause = self.pauses[host][1] - hit.at if hit.status in (429, 503) else 0
            total += max(self.delay_of(host), answered, pause)
        return total


def measure_pace(options, *, one_address, stock):
    web = PacedWeb(options, one_address=one_address)
    log = logged(web.answer, web.numbers, {"DOWNLOAD_DELAY": options.delay}, stock=stock)
    broken, earliest = Counter(), 0
    for host, hits in log.items():
        for before, after in pairwise(hits):
            early = web.delay_of(host) - (after.at - before.at)
            broken["Crawl-delay" if web.delay_of(host) > web.delay else "delay"] += early > CLOCK_TOLERANCE
            earliest = max(earliest, early)
        start, end = web.pauses.get(host, (0, 0))
        broken["Retry-After"] += sum(start + CLOCK_TOLERANCE < hit.at < end for hit in hits)
    fetched = sum(len({hit.path for hit in hits if hit.status == 200}) - 1 for hits in log.values())
    missing = sum(map(web.pages, web.numbers)) - fetched
    began = min(hits[0].at for hits in log.values())
    shortest = [web.shortest_time(host, hits) for host, hits in log.items()]
    taken = [hits[-1].at - began for hits in log.values()]
    whole, per_host = max(shortest) / max(taken), sum(shortest) / sum(taken)
    print(
        f"  {'stock' if stock else 'forager':8}{fetched} pages, {missing} missing; broken:"
        f" {', '.join(f'{name} {count}' for name, count in sorted(broken.items()))}"
        f" (a request was at most {earliest * 1000:.0f} ms early);"
        f" share of the allowed rate: whole crawl {whole:.1%}, mean host {per_host:.1%}"
    )
    return not missing and not broken.total() and min(whole, per_host) >= RATE_GOAL


def measure_bandwidth(options, *, settings, stock):
    def answer(hit):
        if hit.path == "/robots.txt":
            return None
        words = Random(hit.host + hit.path).choice([300, 1000, 3000, 9000])
        return Reply(page(hit, options.pages, words), delay=1 if hit.host == hosts[0] else 0.02)

    hosts = [f"ip{number + 1}.capped.test" for number in range(6)]
    log = logged(answer, hosts, {"DOWNLOAD_DELAY": 0} | ({} if stock else settings), stock=stock)
    hits = sorted((hit for hits in log.values() for hit in hits), key=lambda hit: hit.at)
    share = sum(hit.size for hit in hits[:-1]) / (hits[-1].at - hits[0].at) / BANDWIDTH
    print(f"  {'stock' if stock else 'forager':8}{len(hits)} requests at {share:.1%} of the cap")
    return abs(share - 1) <= BANDWIDTH_TOLERANCE


CASES = {
    "own-addresses": (measure_pace, {"one_address": False}),
    "one-address": (measure_pace, {"one_address": True}),
    "worker-bandwidth": (measure_bandwidth, {"settings": {"FORAGER_BANDWIDTH": BANDWIDTH}}),
    "site-bandwidth": (
        measure_bandwidth,
        {"settings": {"FORAGER_SITES": {"capped.test": {"bandwidth": BANDWIDTH}}}},
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=30, help="of an ordinary host; at least 8")
    parser.add_argument("--delay", type=float, default=1.0, help="DOWNLOAD_DELAY")
    parser.add_argument("--only", choices=CASES, action="append")
    parser.add_argument("--no-stock", action="store_true")
    parser.add_argument("--close", action="store_true", help="the server closes each connection")
    options = parser.parse_args()
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    met = True
    for name in options.only or CASES:
        measure, arguments = CASES[name]
        print(name)
        met &= measure(options, stock=False, **arguments)
        if not options.no_stock:
            measure(options, stock=True, **arguments)
    print("goal met" if met else "goal missed")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
