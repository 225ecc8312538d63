"""Kill crawls at seeded random moments, and check that nothing is lost or kept twice.

    python benchmarks/kills.py [--kills 100] [--seed 1] [--spiders forager articles]

Each spider is killed that many times, with SIGKILL: as it starts, a moment after some request, or as it
ends. A crawl of a generated web is resumed until it finishes, and is then checked; a new one follows
while kills are left. `articles` is an ordinary spider with FORAGER_DEDUPE_FIELDS. An item may reach the
feed more than once. The exit status is 1 if anything else goes wrong.
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
sys.path.append(TESTS)
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [TESTS, os.getenv("PYTHONPATH")]))

from scrapy_forager import store  # noqa: E402
from scrapy_forager.commands.web.server import WebServer  # noqa: E402
from scrapy_forager.model.records import State  # noqa: E402
from support.articles import SPIDERS  # noqa: E402
from support.crawls import Project, json_lines  # noqa: E402
from support.sites import answering, moved, page, prose  # noqa: E402

FAULTS = ("lost", "stored twice", "own duplicate", "missing from the feed", "left waiting")
HOSTS = 4
KILLS_A_CRAWL = 20
PAGES_A_KILL = 30
SETTINGS = {"forager": {}, "articles": SPIDERS | {"FORAGER_DEDUPE_FIELDS": ["body"]}}


def make_web(size):
    """A tree of articles across hosts. Some are reached by a redirect, and some leaves are reprinted."""
    pages, article_at = {}, {}

    def add(host, path, n, links=()):
        pages[f"site{host % HOSTS}.test{path}"] = page(f"Article {n}", *links, text=prose(f"article {n}"))
        article_at[path] = n
        return f"http://site{host % HOSTS}.test:{{port}}{path}"

    addresses = {}
    for n in reversed(range(size)):
        links = [url for child in range(4 * n + 1, min(4 * n + 5, size)) for url in addresses[child]]
        addresses[n] = [add(n, f"/{n}", n, links)]
        if n % 7 == 3:
            pages[f"/old/{n}"] = moved(addresses[n][0], 301)
            addresses[n] = [f"/old/{n}"]
        if n % 5 == 4 and not links:
            addresses[n].append(add(n + 1, f"/reprint/{n}", n))
    return pages, article_at


def kill_at_random(run, server, random):
    """Whether the crawl was still running when its moment came."""
    requests = len(server.hits) + random.choice([0, *[random.randint(1, 2 * PAGES_A_KILL)] * 5])
    while run.process.is_alive() and len(server.hits) < requests:
        time.sleep(0.001)
    time.sleep(random.uniform(0, 0.03 if random.random() < 0.8 else 0.5))
    run.process.kill()
    return run.wait().status < 0


def has_finished(project, spider):
    if not store.exists(str(project.store), spider) or not (project.directory / "all.jl").exists():
        return False
    opened = store.open_for_reading(str(project.store), spider)
    try:
        return opened.crawl_state().get("run", {}).get("reason") == "finished"
    finally:
        opened.close()


def check(project, spider, article_at):
    def article(url):
        return article_at[urlsplit(url).path]

    opened = store.open_for_reading(str(project.store), spider)
    urls = [document.fields["url"] for document in opened.all_documents()]
    dropped = {record.url for record in opened.each(State.DUPLICATE)}
    waiting = sum(host.waiting for host in opened.hosts())
    opened.close()
    stored = Counter(map(article, urls))
    fed = Counter(item["url"] for item in json_lines(project.directory / "all.jl"))
    copies = Counter(article_at.values())
    return Counter(
        {
            "articles": len(copies),
            "lost": len(copies.keys() - stored.keys()),
            "stored twice": sum(count > 1 for count in stored.values()),
            "own duplicate": sum(copies[article(url)] == 1 for url in dropped),
            "missing from the feed": len(set(urls) - fed.keys()),
            "left waiting": waiting,
            "repeated in the feed": fed.total() - len(fed),
        }
    )


def crawl_with_kills(spider, kills, random):
    pages, article_at = make_web(kills * PAGES_A_KILL)
    with TemporaryDirectory() as directory, WebServer(answering(pages)) as server:
        project = Project(Path(directory))
        options = {"seeds": server.url("site0.test", "/0"), "scope": "any", "feed": "all.jl"}
        killed = 0
        while not has_finished(project, spider):
            run = project.start_crawl(spider, settings=SETTINGS[spider], **options)
            if killed < kills and kill_at_random(run, server, random):
                killed += 1
            else:
                run.wait().succeeded()
        return check(project, spider, article_at) + Counter(kills=killed, crawls=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--spiders", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    options = parser.parse_args()
    faults = 0
    for spider in options.spiders:
        random, totals = Random(options.seed), Counter()
        while totals["kills"] < options.kills:
            totals += crawl_with_kills(spider, min(options.kills - totals["kills"], KILLS_A_CRAWL), random)
        names = ("kills", "crawls", "articles", *FAULTS, "repeated in the feed")
        print(f"{spider}:", ", ".join(f"{name} {totals[name]}" for name in names), flush=True)
        faults += sum(totals[name] for name in FAULTS)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
