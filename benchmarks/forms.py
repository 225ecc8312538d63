"""How many of the records behind a search form a crawl reaches, and for how many queries.

    python benchmarks/forms.py [--sites jobs flights library chinese]

Each site is really crawled, with FORAGER_FORMS alone but for the libraries' five seed words. Brute force is
worked out from the site's data: every combination of the menus' values, or every word of the titles.
The exit status is 1 if a site is under its target.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

from crawls import concurrency, crawl

from scrapy_forager.commands.web.server import WebServer
from scrapy_forager.pages.terms import terms_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import hidden

HOST = "hidden.test"
SITES = {
    "jobs": lambda: hidden.jobs(1000),
    "flights": hidden.flights,
    "library": lambda: hidden.library(600),
    "chinese": lambda: hidden.library(600, chinese=True),
}


def brute_force(site):
    """Its queries, and the records that they show."""
    if site.box:
        words = {word for record in site.records for word in terms_of(record["title"])}
        return len(words), len({record["code"] for word in words for record in site.matches({"q": word})})
    # The narrowest queries, in each order, show all that any does.
    cells = {tuple(record[name] for name in site.menus) for record in site.records}
    queries = (
        dict(zip(site.menus, cell, strict=True), o=sort) for cell, sort in product(cells, hidden.SORTS)
    )
    return site.product, len({record["code"] for query in queries for record in site.matches(query)})


def measure(name):
    """Print a site's row, and say whether it meets its target."""
    site = SITES[name]()
    settings = concurrency(8) | {"FORAGER_FORMS": True}
    if site.box:
        settings["FORAGER_SITES"] = {HOST: {"form_words": hidden.seed_words(site)}}
    with WebServer(site) as server, crawl("forager", server.url(HOST), settings) as run:
        share = len(site.found_in(run.items)) / len(site.records)
    goal = (0.9 if site.box else 0.95) * len(site.records)
    reached = next((number for number, shown in enumerate(site.progress, 1) if shown >= goal), 0)
    queries, (all_queries, reachable) = sum("page" not in asked for asked in site.asked), brute_force(site)
    print(
        f"{name:8} {len(site.records):7,} {share:7.1%} {queries:8,} {len(site.asked):6,} {reached:10,}"
        f" {all_queries:12,} {reachable / len(site.records):7.1%} {len(site.asked) / all_queries:7.1%}",
        flush=True,
    )
    return share * len(site.records) >= goal and (site.box or len(site.asked) < 0.05 * all_queries)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sites", nargs="+", choices=SITES, default=list(SITES))
    names = parser.parse_args().sites
    print("site     records  stored  queries  pages  to target  brute force   shows   ratio")
    results = [measure(name) for name in names]
    sys.exit(not all(results))
