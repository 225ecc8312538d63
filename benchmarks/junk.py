"""What a crawl of a hostile web keeps and wastes, beside stock Scrapy with as many fetches.

    python benchmarks/junk.py [--seed 0] [--size 3000] [--only Calendar Facets] [--no-stock]

Junk is every fetch but the first of a real page, those of calendar pages that lead to events, and robots.txt.
The exit status is 1 unless forager ends by itself, keeps 99.5% of the real pages and wastes under 10%.
"""

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from baselines import Stock
from crawls import crawl

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
sys.path.append(TESTS)

from scrapy_forager import settings as ready  # noqa: E402
from scrapy_forager.commands.web.server import WebServer  # noqa: E402
from support.hostile import FULL_SIZE, PASSAGE, ROBOTS, SITES, HostileWeb  # noqa: E402

LEAST_KEPT, MOST_JUNK = 0.995, 0.10
SETTINGS = {"STATS_CLASS": "support.crawls.SavedStats", "CLOSESPIDER_TIMEOUT": 1200}
STOCK_SETTINGS = {
    "SPIDER_MODULES": ["junk"],
    "LOG_LEVEL": "CRITICAL",  # it logs a traceback for an oversized body
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS": ready.CONCURRENT_REQUESTS,
    "DOWNLOAD_MAXSIZE": ready.DOWNLOAD_MAXSIZE,
}


class StockOnManySites(Stock):
    name = "stock-on-many-sites"

    def __init__(self, seeds):
        urls = Path(seeds).read_text().split()
        super().__init__(urls[0])
        self.start_urls, self.allowed_domains = urls, [urlsplit(url).hostname for url in urls]


class Result:
    """A crawl's first `budget` fetches, or all, judged by the truth about the web."""

    def __init__(self, web, hits, items, ended, budget=None):
        fetches = [hit for hit in hits if web.truth(hit.host, hit.path).kind != ROBOTS]
        self.ended = ended and len(fetches[:budget]) == len(fetches)
        self.robots = len(hits) - len(fetches)
        self.fetches = fetches[:budget]
        self.fetched = {web.truth(hit.host, hit.path).page for hit in self.fetches}
        self.junk = defaultdict(list)
        for kind, hit in web.wasted(self.fetches):
            self.junk[kind].append(hit.host + hit.path)
        self.kept, self.junk_kept = set(), Counter()
        for truth in (web.truth_of_url(item["url"]) for item in items if item.get("change") != "gone"):
            if truth.page and truth.page not in self.kept:
                self.kept.add(truth.page)
            elif truth.kind != PASSAGE:
                self.junk_kept[truth.kind] += 1
        self.kept &= self.fetched
        self.kept_share = len(self.kept) / len(web.real)
        self.junk_share = sum(map(len, self.junk.values())) / max(len(self.fetches), 1)


def measure(web, spider, settings, budget=None):
    with WebServer(web.answer) as server:
        with crawl(spider, list(map(server.url, web.seeds)), SETTINGS | settings) as run:
            stats, items = json.loads((run.folder / "stats.json").read_text()), run.items
        if broken := [hit for hit in server.hits if hit.status == 500]:
            raise SystemExit(f"The generated web failed to answer {broken[0].host}{broken[0].path}")
    # Scrapy's count of pages leaves out redirects and takes in robots.txt, so only the log can hold a budget.
    return Result(web, server.hits, items, stats["finish_reason"] == "finished", budget)


def summarise(name, web, result):
    print(
        f"{name}: {'ended by itself' if result.ended else 'was stopped'} after {len(result.fetches)} fetches"
        f" (and {result.robots} of robots.txt); kept {len(result.kept)} of {len(web.real)} real pages"
        f" ({result.kept_share:.2%}); {result.junk_share:.1%} of its fetches were junk",
        flush=True,
    )


def tabulate(web, ours, stock):
    print(f"\n{'Junk':<44}{'fetched':>8}{'in feed':>8}{'stock':>8}  the last that forager fetched")
    for kind in sorted({*ours.junk, *ours.junk_kept, *(stock.junk if stock else ())}):
        urls, theirs = ours.junk[kind], len(stock.junk[kind]) if stock else "-"
        print(f"{kind:<44}{len(urls):>8}{ours.junk_kept[kind]:>8}{theirs:>8}  {''.join(urls[-1:])[:90]}")
    print(f"\n{'Real pages lost':<44}{'of':>8}{'unseen':>8}{'dropped':>8}{'stock':>8}  examples")
    for kind in sorted(set(web.real.values())):
        pages = [page for page, its_kind in web.real.items() if its_kind == kind]
        unseen = [page for page in pages if page not in ours.fetched]
        dropped = [page for page in pages if page in ours.fetched and page not in ours.kept]
        theirs = len(set(pages) - stock.kept) if stock else "-"
        examples = " ".join("".join(page) for page in dropped[:2] + unseen[:1])
        print(f"{kind:<44}{len(pages):>8}{len(unseen):>8}{len(dropped):>8}{theirs:>8}  {examples}".rstrip())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=FULL_SIZE, help="about how many real pages")
    parser.add_argument("--cap", type=int, help="responses at most; by default twice the real pages, and 500")
    names = [site.__name__ for site in SITES]
    parser.add_argument("--only", nargs="+", choices=names, metavar="SITE", help=", ".join(names))
    parser.add_argument("--no-stock", action="store_true")
    options = parser.parse_args()
    paths = os.pathsep.join(filter(None, [TESTS, os.getenv("PYTHONPATH")]))
    os.environ.update(PYTHONPATH=paths, STATS_FILE="stats.json")

    web = HostileWeb(options.seed, options.size, options.only)
    ours = measure(web, "forager", {"CLOSESPIDER_PAGECOUNT": options.cap or 2 * len(web.real) + 500})
    summarise("forager", web, ours)
    stock = None
    if not options.no_stock:
        budget = len(ours.fetches)
        # Each fetch may be the first on its host, and bring one of robots.txt.
        settings = STOCK_SETTINGS | {"CLOSESPIDER_PAGECOUNT": 2 * budget}
        stock = measure(web, StockOnManySites.name, settings, budget)
        summarise("stock", web, stock)
    tabulate(web, ours, stock)
    return int(not (ours.ended and ours.kept_share >= LEAST_KEPT and ours.junk_share < MOST_JUNK))


if __name__ == "__main__":
    raise SystemExit(main())
