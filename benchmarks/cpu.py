"""CPU a page of a whole crawl, beside Scrapy's floor and other crawlers.

    python benchmarks/cpu.py [--pages FOLDER] [--sites real pg dj py] [--contenders ...] [--repeats N]

floor     Scrapy fetching known URLs and doing nothing with them
stock     a CrawlSpider that yields url, title and text
stack     that spider with trafilatura and datasketch; it runs only if it is named
crawlee   Crawlee's ParselCrawler, with the stock spider's output
crawl4ai  Crawl4AI without a browser, yielding Markdown
forager   with its defaults, but no rendering
markdown  forager with FORAGER_FIELDS = ["markdown"]
serial    forager with FORAGER_PARSE_PROCESSES = 0; on the real pages alone

Each crawls real pages from many hosts, and three of Debian's manuals, on loopback with eight concurrent
requests, no delay and a jl feed; forager also writes its store. metered.py says what counts for a page and
what as start-up. Elapsed time is that of the whole command. The exit status is 1 if a goal is missed.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

import manuals
from crawls import HERE, concurrency, crawl, crawl_with
from fit_content import WCXB
from loopback import isolate
from real_pages import RealPages

CONTENDERS = ("floor", "stock", "stack", "crawlee", "crawl4ai", "forager", "markdown", "serial")
VARIANTS = {"markdown": {"FORAGER_FIELDS": ["markdown"]}, "serial": {"FORAGER_PARSE_PROCESSES": 0}}
LIBRARIES = {"stack": "trafilatura", "crawlee": "crawlee"}
STOCK_GOALS = {"real": 2, "pg": 2, "dj": 5, "py": 10}


class Figures(NamedTuple):
    pages: float  # that the server gave
    items: float
    cpu: float  # ms a page
    start_up: float  # seconds of CPU
    elapsed: float  # seconds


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


def ratios(name):
    """A figure, two contenders, and the least that the first's is to be over the second's, if anything."""
    return [
        ("cpu", "forager", "floor", None),
        ("cpu", "stock", "forager", STOCK_GOALS[name]),
        ("cpu", "stack", "forager", None if name == "real" else 10),
        ("cpu", "crawlee", "forager", 1),
        ("cpu", "crawl4ai", "markdown", 8),
        ("elapsed", "serial", "forager", 1.4),
    ]


def measure(site, contender, options):
    with site.serve() as server, _crawl(site, contender, server, options) as run:
        if not (pages := len(site.served(server))):
            raise SystemExit(f"The crawl with {contender} fetched no page:\n{run.log[-8000:]}")
        if errors := run.log.count("Traceback"):  # a real page may be too much for another crawler
            print(f"Tracebacks in the log of {contender}: {errors}", file=sys.stderr)
        items = 0 if contender == "floor" else len(run.items)
        return Figures(pages, items, 1000 * run.cpu / pages, run.start_up, run.elapsed)


def _crawl(site, contender, server, options):
    seeds = site.urls(server) if contender == "floor" else site.seeds(server)
    if contender == "crawlee":
        return crawl_with("crawlee_baseline.py", seeds, strict=False)
    if contender == "crawl4ai":
        return crawl_with("crawl4ai_baseline.py", seeds, options.crawl4ai.absolute(), strict=False)
    spider = "forager" if contender in VARIANTS else contender
    return crawl(spider, seeds, concurrency(8) | VARIANTS.get(contender, {}), strict=spider == "forager")


def compare(name, site, options):
    """Print a site's figures, and return whether a goal was missed."""
    rounds = {contender: [] for contender in options.contenders if contender != "serial" or name == "real"}
    print(f"\n{name:10}{'pages':>7}{'items':>7}{'CPU ms a page':>15}{'start-up s':>12}{'elapsed s':>11}")
    # Taking turns spreads a change in the machine's load over all contenders.
    for _ in range(options.repeats):
        for contender, results in rounds.items():
            results.append(measure(site, contender, options))
            print("{:10}{:7}{:7}{:15.2f}{:12.1f}{:11.1f}".format(contender, *results[-1]), flush=True)
    missed = False
    for figure, over, under, goal in ratios(name):
        if over in rounds and under in rounds:
            pairs = zip(rounds[over], rounds[under], strict=True)
            ratio = median(getattr(first, figure) / getattr(second, figure) for first, second in pairs)
            verdict = f", goal {goal}: {'met' if ratio >= goal else 'MISSED'}" if goal else ""
            print(f"  {over} / {under}, {figure}: {ratio:.2f}{verdict}", flush=True)
            missed |= ratio < (goal or 0)
    return missed


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    usual = [contender for contender in CONTENDERS if contender != "stack"]
    python = HERE.parent / ".venv/crawl4ai/bin/python"
    parser.add_argument("--sites", nargs="+", choices=STOCK_GOALS, default=list(STOCK_GOALS))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=usual)
    parser.add_argument("--pages", type=Path, help="a folder of saved pages, in place of WCXB's")
    parser.add_argument("--crawl4ai", type=Path, default=python, help="a Python that has Crawl4AI")
    parser.add_argument("--repeats", type=int, default=1, help="rounds; a ratio is their median")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    if options.pages and not options.pages.expanduser().is_dir():
        parser.error(f"{options.pages} is not a folder")
    if "crawl4ai" in options.contenders and not options.crawl4ai.is_file():
        parser.error(f"there is no {options.crawl4ai}: run `make benchmark`, or name one with --crawl4ai")
    for contender, library in LIBRARIES.items():
        if contender in options.contenders and not find_spec(library):
            parser.error(f"{contender} needs {library}: pip install '.[benchmarks]'")
    return options


def main():
    options, sites = read_options(), {}
    isolate()
    for name in options.sites:
        if name != "real":
            sites[name] = Manual(name)
        elif options.pages or WCXB.is_file():
            sites[name] = RealPages(options.pages and options.pages.expanduser())
        else:
            print(f"The real pages are left out: there is no {WCXB}.", file=sys.stderr)
            print("Name a folder of saved pages: make benchmark PAGES=FOLDER", file=sys.stderr)
    missed = [compare(name, site, options) for name, site in sites.items()]
    return int(any(missed) or not sites)


if __name__ == "__main__":
    raise SystemExit(main())
