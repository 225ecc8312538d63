"""The text, dates and headlines that a real crawl makes of the WCXB pages.

    python benchmarks/wcxb.py

Each host is served on a loopback address of its own, and no link is followed. A page that does not reach the
feed scores 0. The model was fitted to these pages; fit_content.py measures it on unseen domains.
"""

from collections import defaultdict
from ipaddress import ip_address
from statistics import fmean
from urllib.parse import urlsplit

from crawls import concurrency, crawl
from fit_content import LISTINGS, f1, wcxb
from w3lib.url import safe_url_string

from scrapy_forager.commands.web.server import Reply, WebServer

FIRST_ADDRESS = ip_address("127.1.0.1")


def located(pages):
    """Each page by its address and its path, which may hold its date."""
    addresses, site = {}, {}
    for html, label in pages:
        url = urlsplit(safe_url_string(label["url"]))
        address = addresses.setdefault(url.hostname or label["id"], str(FIRST_ADDRESS + len(addresses)))
        site[address, f"{url.path or '/'}?id={label['id']}"] = html, label
    return site


def folded(text):
    return " ".join((text or "").casefold().split())


def scores_of(item, label):
    page_type = "listing" if label["type"] in LISTINGS else "content"
    yield "in feed", bool(item)
    yield "F1", f1(item.get("text") or "", label["main_content"])
    yield "type", item.get("page_type") == page_type
    if label["publish_date"]:
        yield "date", (item.get("published") or "")[:10] == label["publish_date"]
    if label["title"]:
        yield "headline", folded(item.get("headline")) == folded(label["title"])


def main():
    site = located(wcxb())

    def answer(hit):
        return Reply(site[hit.host, hit.path][0]) if (hit.host, hit.path) in site else None

    with WebServer(answer, [address for address, _ in site]) as server:
        seeds = [server.url(*where) for where in site]
        with crawl("forager", seeds, concurrency(8), deny=".") as run:
            items = {item["url"].rpartition("?id=")[2]: item for item in run.items}
    scores = defaultdict(lambda: defaultdict(list))
    for _, label in site.values():
        for name, score in scores_of(items.get(label["id"], {}), label):
            scores["all"][name].append(score)
            scores[label["type"]][name].append(score)
    names = ("in feed", "F1", "type", "date", "headline")
    print(f"{'':14}{'pages':>6}" + "".join(f"{name:>9}" for name in names))
    for group, values in sorted(scores.items()):
        means = "".join(f"{fmean(values[name]):9.3f}" if values[name] else " " * 9 for name in names)
        print(f"{group:14}{len(values['F1']):6}{means}")
    print("Not in the feed:", *(label["id"] for _, label in site.values() if label["id"] not in items))


if __name__ == "__main__":
    main()
