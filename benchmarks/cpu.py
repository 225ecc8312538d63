"""CPU per page of a whole crawl, beside a stock CrawlSpider and Scrapy's floor.

    python benchmarks/cpu.py [--sites pg dj py] [--contenders floor stock forager] [--repeats N]

Each crawls a Debian manual on loopback with eight concurrent requests, no delay and a jl feed; forager
also writes its store. metered.py says what is counted. The exit status is 1 if a goal is missed.
"""

import argparse
from statistics import median

import manuals
from crawls import concurrency, crawl

# How many times less CPU than the stock spider forager is to use.
GOALS = {"pg": 1.5, "dj": 3, "py": 7}
CONTENDERS = ("floor", "stock", "forager")


def measure(site, contender):
    """Milliseconds a page, and the number of pages that the server gave."""
    with manuals.serve(site) as server:
        seeds = server.url(manuals.HOST, "/index.html")
        if contender == "floor":
            seeds = [server.url(manuals.HOST, path) for path in manuals.paths(site)]
        with crawl(contender, seeds, concurrency(8)) as run:
            pages = len(manuals.pages_served(server))
            return 1000 * run.cpu / pages, pages


def compare(site, contenders, repeats):
    """Print a site's figures, and return whether its goal was missed."""
    # Taking turns spreads a change in the machine's load over all contenders.
    rounds = [{contender: measure(site, contender) for contender in contenders} for _ in range(repeats)]
    medians = {}
    for contender in contenders:
        costs, pages = zip(*(results[contender] for results in rounds), strict=True)
        medians[contender] = median(costs)
        print(
            f"{site}  {contender:8}{min(pages):6} pages{medians[contender]:8.2f} ms a page"
            f"  ({min(costs):.2f} to {max(costs):.2f})",
            flush=True,
        )
    if {"floor", "forager"} <= medians.keys():
        print(f"{site}  forager / floor: {medians['forager'] / medians['floor']:.2f}")
    if not {"stock", "forager"} <= medians.keys():
        return False
    ratio = medians["stock"] / medians["forager"]
    missed = ratio < GOALS[site]
    print(f"{site}  stock / forager: {ratio:.2f}, goal {GOALS[site]}: {'MISSED' if missed else 'met'}")
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    manuals.require(options.sites)
    missed = [compare(site, options.contenders, options.repeats) for site in options.sites]
    return int(any(missed))


if __name__ == "__main__":
    raise SystemExit(main())
