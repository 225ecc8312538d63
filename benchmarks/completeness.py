"""Whether every HTML page that a stock CrawlSpider reaches is stored by forager, or has a reason.

    python benchmarks/completeness.py [--sites pg dj py zh]

Each page that is not stored is listed with the answer of `scrapy forager why`, for a person to check.
The exit status is 1 if a page is not accounted for, or if the feed and the store differ.
"""

import argparse
from contextlib import closing

import manuals
from crawls import concurrency, crawl

from scrapy_forager import store
from scrapy_forager.collection.why import explain

# After a whole crawl of a site that answers, these states explain nothing.
UNACCOUNTED = ("unknown", "queued", "failed", "stored")


def check(site):
    """Print what became of a site's pages, and return the number of faults."""
    with manuals.serve(site) as server:
        seed = server.url(manuals.HOST, "/index.html")
        with crawl("stock", seed, concurrency(8)) as run:
            reached = {item["url"].partition("#")[0] for item in run.items}
        with (
            crawl("forager", seed, concurrency(8)) as run,
            closing(store.open_for_reading(run.store)) as opened,
        ):
            stored = sorted(document.fields["url"] for document in opened.all_documents())
            fed = sorted(item["url"] for item in run.items)
            answers = {url: explain(opened, url) for url in sorted(reached.difference(stored))}
    # The store may know a page by another spelling of its address.
    absent = {url: answer for url, answer in answers.items() if answer["url"] not in stored}
    faults = sum(answer["state"] in UNACCOUNTED for answer in absent.values())
    print(
        f"{site}: the stock spider reached {len(reached)} pages; forager stored {len(stored)};"
        f" {len(absent) - faults} have a reason, {faults} have none",
        flush=True,
    )
    for url, answer in absent.items():
        target = f" -> {answer['target']}" if answer["target"] else ""
        print(
            f"  {url}  {answer['state']}, {answer['reason']}{target}".replace(server.url(manuals.HOST), "/")
        )
    if fed != stored:
        print(f"  The feed has {len(fed)} items, which are not the stored pages.")
    return faults + (fed != stored) + (not reached)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", nargs="+", choices=manuals.MANUALS, default=list(manuals.MANUALS))
    sites = parser.parse_args().sites
    manuals.require(sites)
    return int(sum(map(check, sites)) > 0)


if __name__ == "__main__":
    raise SystemExit(main())
