"""Peak memory and time of the commands that list a large collection, and the time of one page's referrers.

    python benchmarks/collection.py FOLDER [--pages N] [--redis URL] [--only WORD]

The store is built through its contract, and kept for the next run: in FOLDER, or in a Redis of your own.
The goals are 300 MB for each command, and a second for the referrers.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random

from scrapy_forager import Collection
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Batch, Document, LogEntry, PageLinks, State, UrlRecord
from scrapy_forager.pages.urls import host_of, url_key
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.base import batched
from scrapy_forager.store.cluster import WorkerStatus

# The arguments of each command that is measured. {page} is a page's URL, and {out} a folder for files.
COMMANDS = [
    "why {page}",
    "links --to {page}",
    "urls --json",
    "urls --state dead --site site3.test -o {out}/urls.csv",
    "links --broken -o {out}/broken.csv",
    "pages --json",
    "links",
    "changes --json",
    "export -o {out}/pages.jl",
    "export -o {out}/pages.csv",
    "export -o {out}/pages.parquet",
    "export --format markdown -o {out}/pages",
]
MENU, IN_CONTENT = 20, 30  # links on a page
SITES = 20
BUILT = "benchmark_pages"
AT = 1_750_000_000.0
WORDS = [a + b + c for a in "bdfgklmnprstv" for b in ("a", "e", "i", "o", "u", "ai") for c in "lmnrstx"]


def url_of(number):
    return f"https://site{number % SITES}.test/articles/{WORDS[number % len(WORDS)]}-{number}"


def record_of(number, pages):
    """The numbers from `pages` on are no pages: dead addresses, and redirects to them, in turn."""
    url, state, reason, target = url_of(number), State.STORED, Reason(Code.FETCHED), None
    if number >= pages and (number - pages) % 2:
        state, reason, target = State.REDIRECT, Reason(Code.PERMANENT), url_key(url_of(number - 1))
    elif number >= pages:
        state, reason = State.DEAD, Reason(Code.http(404))
    known = {"key": url_key(url), "via": url_key(url_of(number // 10)), "target": target, "number": number}
    history = json.dumps([(AT, state, reason)])
    return UrlRecord(url, host_of(url), state=state, reason=reason, history=history, **known)


def fields_of(url, random):
    lines = [" ".join(random.choices(WORDS, k=60)) for _ in range(10)]
    fields = {"url": url, "status": 200, "fetched_at": "2025-06-15T15:06:40+00:00", "depth": 0}
    fields |= {"title": lines[0][:40], "text": "\n".join(lines), "markdown": "\n\n".join(lines)}
    return fields | {"language": "en", "change": "new", "redirects": []}


def build(location, pages):
    with closing(open_for_crawl(location, "forager")) as store:
        if store.crawl_state().get(BUILT) == pages:
            return
        if store.counts():
            sys.exit(f"{location} holds another store. Name an empty place.")
        if store.cluster:
            store.cluster.join(600, WorkerStatus())
        random, urls = Random(0), [url_of(number) for number in range(pages + pages // 200)]
        keys, texts = list(map(url_key, urls)), [" ".join(random.choices(WORDS, k=3)) for _ in urls]
        # In the order of the keys, which SQLite writes fastest.
        for numbers in batched(sorted(range(len(urls)), key=keys.__getitem__), 500):
            batch = Batch([record_of(number, pages) for number in numbers])
            for number in (number for number in numbers if number < pages):
                key, url = keys[number], urls[number]
                menu = range(number % SITES, MENU * SITES, SITES)
                linked = [*menu, *random.choices(range(len(urls)), k=IN_CONTENT)]
                columns = ([column[at] for at in linked] for column in (keys, urls, texts))
                batch.page_links[key] = PageLinks(*columns, [False] * MENU + [True] * IN_CONTENT)
                batch.links[key] = batch.page_links[key].keys
                batch.documents.append(Document(key, key, (), fields_of(url, random)))
                batch.changes.append(LogEntry(key, url, "new"))
            store.commit(batch, max)
        store.commit(Batch(crawl_state={"spec": {}, BUILT: pages}), max)


def measure(arguments):
    """Peak megabytes, seconds on the processor, and seconds by the clock."""
    began = time.monotonic()
    command = [sys.executable, "-m", "scrapy", "forager", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`{' '.join(arguments)}` has failed.")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime, time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=200_000)
    parser.add_argument("--redis", metavar="URL")
    parser.add_argument("--only", metavar="WORD", default="", help="the commands that have this word")
    parser.add_argument("--build", action="store_true", help="build the store, and measure nothing")
    options = parser.parse_args()
    location, page = options.redis or str(options.folder / "store"), url_of(options.pages // 2)
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.build:
        build(location, options.pages)
        return
    # In a process of its own, since a child's peak memory starts at its parent's.
    subprocess.run([sys.executable, *sys.argv, "--build"], check=True)
    with Collection(location) as collection:
        began = time.monotonic()
        referrers = len(list(collection.links(to=page)))
        print(f"{referrers} referrers of one page in {time.monotonic() - began:.2f} s")
    for command in (command for command in COMMANDS if options.only in command):
        arguments = [word.format(page=page, out=options.folder) for word in command.split()]
        peak, cpu, clock = measure([*arguments, "--store", location])
        print(f"{peak:5.0f} MB {cpu:6.1f} s CPU {clock:6.1f} s  {command}", flush=True)


if __name__ == "__main__":
    main()
