"""CPU per page of a whole crawl, beside Scrapy's floor and three other crawlers.

    python benchmarks/cpu.py [--sites pg dj py] [--contenders floor stock stack crawlee forager] [--repeats N]

floor    Scrapy fetching known URLs and doing nothing with them
stock    a CrawlSpider that yields url, title and text
stack    that spider with trafilatura and datasketch
crawlee  Crawlee's ParselCrawler, with the stock spider's output

Each crawls a Debian manual on loopback with eight concurrent requests, no delay and a jl feed; forager
also writes its store. metered.py says what is counted. The exit status is 1 if a goal is missed.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import manuals
from crawls import concurrency, crawl, crawl_with_crawlee
from real_pages import RealPages

# How many times less CPU than each other crawler forager is to use.
GOALS = {
    "real": {"stock": 2, "crawlee": 1},
    "pg": {"stock": 2, "stack": 10, "crawlee": 1},
    "dj": {"stock": 5, "stack": 10, "crawlee": 1},
    "py": {"stock": 10, "stack": 10, "crawlee": 1},
}
CONTENDERS = ("floor", "stock", "stack", "crawlee", "forager")
LIBRARIES = {"stack": "trafilatura", "crawlee": "crawlee"}


class Manual:
    def __init__(self, name):
        manuals.require([name])
        self._name = name

    def serve(self):
        return manuals.serve(self._name)

    def urls(self, server):
        return [server.url("127.0.0.1", path) for path in manuals.paths(self._name)]

    def seeds(self, server):
        return [server.url("127.0.0.1", "/index.html")]

    def served(self, server):
        return manuals.pages_served(server)


def measure(site, contender):
    """Milliseconds a page, and the number of pages that the server gave."""
    with site.serve() as server, _crawl(site, contender, server) as run:
        pages = len(site.served(server))
        return 1000 * run.cpu / pages, pages


def _crawl(site, contender, server):
    if contender == "crawlee":
        return crawl_with_crawlee(site.seeds(server)[0])
    return crawl(contender, site.urls(server) if contender == "floor" else site.seeds(server), concurrency(8))


def compare(site, contenders, repeats, folder):
    """Print a site's figures, and return whether a goal was missed."""
    served = RealPages(folder) if site == "real" else Manual(site)
    # Taking turns spreads a change in the machine's load over all contenders.
    rounds = [{contender: measure(served, contender) for contender in contenders} for _ in range(repeats)]
    medians = {}
    for contender in contenders:
        costs, pages = zip(*(results[contender] for results in rounds), strict=True)
        medians[contender] = median(costs)
        print(
            f"{site}  {contender:8}{min(pages):6} pages{medians[contender]:8.2f} ms a page"
            f"  ({min(costs):.2f} to {max(costs):.2f})",
            flush=True,
        )
    if "forager" not in medians:
        return False
    if "floor" in medians:
        print(f"{site}  forager / floor: {medians['forager'] / medians['floor']:.2f}")
    goals = {other: goal for other, goal in GOALS[site].items() if other in medians}
    ratios = {other: medians[other] / medians["forager"] for other in goals}
    missed = [other for other, goal in goals.items() if ratios[other] < goal]
    for other, goal in goals.items():
        verdict = "MISSED" if other in missed else "met"
        print(f"{site}  {other} / forager: {ratios[other]:.2f}, goal {goal}: {verdict}", flush=True)
    return bool(missed)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--pages", type=Path, help="a folder of real pages, in place of WCXB's")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    for contender, library in LIBRARIES.items():
        if contender in options.contenders and not find_spec(library):
            parser.error(f"{contender} needs {library}: pip install '.[benchmarks]'")
    missed = [compare(site, options.contenders, options.repeats, options.pages) for site in options.sites]
    return int(any(missed))


if __name__ == "__main__":
    raise SystemExit(main())
