"""Relevant pages among the first tenth of a manual's fetches, with a topic and breadth-first.

    python benchmarks/topic.py [--set fresh|development] [--sites pg dj py zh]

A page is relevant if the manual itself files it under the topic's chapter: by its chain of "up" links, or
by its folder. The topic's scoring was adjusted on the development set alone.
The exit status is 1 unless every topic gathers three times as many as `bfs`, which counts as at least one.
"""

import argparse
import re
from functools import cache
from urllib.parse import urljoin

import manuals
from crawls import concurrency, crawl

GOAL = 3
# The manual, the topic, and the chapter pages or folders that hold what is relevant.
TOPICS = {
    "development": [
        ("pg", "full text search", ["/textsearch.html"]),
        ("pg", "client authentication", ["/client-authentication.html"]),
        ("pg", "logical replication", ["/logical-replication.html"]),
        ("dj", "forms", ["/topics/forms/", "/ref/forms/"]),
        ("py", "asynchronous I/O with asyncio", ["/library/asyncio.html"]),
        ("py", "internet protocols", ["/library/internet.html"]),
        ("zh", "高级管理 虚拟化", ["/advanced-administration.html"]),
        ("zh", "网络服务", ["/network-services.html"]),
        ("zh", "工作站 桌面", ["/workstation.html"]),
        ("pg", "server configuration", ["/runtime-config.html"]),
        ("py", "data compression and archiving", ["/library/archiving.html"]),
        ("py", "concurrent execution", ["/library/concurrency.html"]),
    ],
    "fresh": [
        ("pg", "indexes", ["/indexes.html"]),
        ("pg", "data types", ["/datatype.html"]),
        ("pg", "backup and restore", ["/backup.html"]),
        ("pg", "concurrency control and locking", ["/mvcc.html"]),
        ("pg", "foreign data wrappers", ["/fdwhandler.html"]),
        ("pg", "performance tips and query plans", ["/performance-tips.html"]),
        ("dj", "geographic data GIS", ["/ref/contrib/gis/"]),
        ("dj", "class-based views", ["/topics/class-based-views/", "/ref/class-based-views/"]),
        ("py", "structured markup: XML and HTML", ["/library/markup.html"]),
        ("py", "debugging and profiling", ["/library/debug.html"]),
        ("zh", "安全", ["/security.html"]),
        ("zh", "APT 维护和更新", ["/apt.html"]),
    ],
}
_UP = re.compile(r'<(?:a|link)\b(?=[^>]*(?:accesskey|rel)="up?")[^>]*href="([^"#]+)', re.IGNORECASE)


@cache
def parents(site):
    folder = manuals.MANUALS[site][1]
    found = {path: _UP.search((folder / path[1:]).read_text()) for path in manuals.paths(site)}
    return {path: urljoin(path, up[1]) for path, up in found.items() if up}


def filed_under(site, chapters):
    relevant = {path for path in manuals.paths(site) if path.startswith(tuple(chapters))}
    while below := {path for path, up in parents(site).items() if up in relevant} - relevant:
        relevant |= below
    return relevant


def first_tenth(site, order="blend", **arguments):
    """The first paths that the server is asked for, a tenth as many as the manual has pages."""
    budget = len(manuals.paths(site)) // 10
    settings = concurrency(1) | {"FORAGER_ORDER": order, "CLOSESPIDER_PAGECOUNT": budget + 1}
    with (
        manuals.serve(site) as server,
        crawl("forager", server.url(manuals.HOST, "/index.html"), settings, **arguments),
    ):
        return [hit.path for hit in server.hits if hit.path != "/robots.txt"][:budget]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--set", choices=TOPICS, default="fresh")
    parser.add_argument("--sites", nargs="+", choices=manuals.MANUALS, default=list(manuals.MANUALS))
    options = parser.parse_args()
    topics = [row for row in TOPICS[options.set] if row[0] in options.sites]
    manuals.require({site for site, _, _ in topics})
    breadth_first, missed = cache(lambda site: first_tenth(site, "bfs")), 0
    print("site  fetches  in chapter  bfs  topic")
    for site, topic, chapters in topics:
        relevant, fetches = filed_under(site, chapters), first_tenth(site, topic=topic)
        plain, focused = len(relevant.intersection(breadth_first(site))), len(relevant.intersection(fetches))
        met = focused >= GOAL * max(plain, 1)
        missed += not met
        row = f"{site:4}  {len(fetches):7}  {len(relevant):10}  {plain:3}  {focused:5}"
        print(f"{row}  {'met   ' if met else 'MISSED'}  {topic}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
