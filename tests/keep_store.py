"""Make the kept stores of this format version, by real crawls: python tests/keep_store.py [--replace]

They go to tests/stores/VERSION/, where test_kept_stores.py finds them. Once a version is released, its
folder is never made again: it stands for the stores that users have.
"""

import argparse
import json
import os
import shutil
import socket
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from scrapy_forager.commands.web.server import Reply, WebServer
from scrapy_forager.store.format import VERSION
from support import kept
from support.crawls import Project
from support.redis_server import RedisServer
from support.sites import moved, page, prose

LATER = [f"/later/{number}" for number in range(6)]
SUBMITTED = "http://news.test/submitted"
SEEDS = "http://news.test/ 9 site\nhttp://soft.test/ host\n"
LINKS = [
    "/story",
    "/copy",
    "/old",
    "/script",
    "/gone",
    "/private",
    "/broken",
    "/draft",
    "/edited",
    "/library",
]
FORM = """<form action="/search"><select name="kind"><option>maps<option>books</select>
<button>Search</button></form>"""
SITEMAP = """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>http://news.test/listed</loc><lastmod>2020-02-29</lastmod></url></urlset>"""
ROBOTS_TXT = "User-agent: *\nDisallow: /private\nSitemap: http://news.test/sitemap.xml\n"
FIRST_DAY = {
    "news.test/robots.txt": Reply(ROBOTS_TXT, headers={"Content-Type": "text/plain"}),
    "news.test/sitemap.xml": Reply(SITEMAP, headers={"Content-Type": "application/xml"}),
    "news.test/": page("Home", *LINKS, "/story?view=1", "http://elsewhere.test/"),
    "news.test/story": Reply(page("Story", "/"), headers={"ETag": '"1"'}),
    "news.test/story?view=1": page("Story", "/", head='<link rel="canonical" href="/story">'),
    "news.test/copy": page("Edited"),
    "news.test/edited": page("Edited"),
    "news.test/old": moved("/new", 301),
    "news.test/script": "<script>location.replace('/new')</script>",
    "news.test/new": page("New 新闻"),
    "news.test/gone": Reply("Gone", 410),
    "news.test/broken": Reply("Broken", 500),
    "news.test/draft": page("Draft", head='<meta name="robots" content="noindex">'),
    "news.test/listed": page("Listed"),
    "news.test/library": page("Library", text=prose("Library") + FORM),
    "news.test/search?kind=maps": page("Maps", "/record/1"),
    "news.test/search?kind=books": page("Books", "/record/2"),
    "news.test/record/1": page("A map"),
    "news.test/record/2": page("A book"),
    "news.test/order": page("Ordered"),
    "soft.test/": page("Soft", "/missing"),
    "soft.test/robots.txt": Reply("", 404),
    "soft.test/*": page("Page not found", text="Sorry, this page was not found."),
}
SECOND_DAY = {"news.test/new": page("New 新闻", text=prose("rewritten"))}
THIRD_DAY = {
    "news.test/": page("Home, with more", *LINKS, *LATER),
    **{f"news.test{path}": page(path) for path in LATER},
    "news.test/submitted": page("Submitted", "/reprint"),
    "news.test/reprint": page("Story", text=f"{prose('Story')}</p><p>The end."),
}


def as_json(pages):
    return {name: asdict(Reply(reply) if isinstance(reply, str) else reply) for name, reply in pages.items()}


def make(project, location):
    """Fill a store, and give what it holds and what the commands say of it."""
    site = as_json(FIRST_DAY)
    # Every page is due at the next run, so a test meets the same state at any later date.
    settings = kept.SETTINGS | {"FORAGER_STORE": location, "FORAGER_REVISIT_MAX": 0.001}
    store = ("--store", location)
    (project.directory / "seeds.txt").write_text(SEEDS)
    project.ask("seeds", "import", "seeds.txt", *store)
    with WebServer(kept.answering(site)) as server:
        # A feed in a file would leave its path in the store.
        crawl = partial(project.crawl, feed="-:jsonlines", prepare=kept.through(server))
        crawl(settings=settings)
        site |= as_json(SECOND_DAY)
        crawl(settings=settings)
        site |= as_json(THIRD_DAY)
        cut_short = {"CLOSESPIDER_ITEMCOUNT": 1, "CONCURRENT_REQUESTS": 1}
        crawl(settings=settings | cut_short)
        crawl("orders", settings=settings | {"STOP": True})
    project.ask("submit", SUBMITTED, *store)
    records = kept.records(location)
    by_state = {record["state"]: record["url"] for record in records["forager"]["entries"].values()}
    missing = {"queued", "stored", "duplicate", "redirect", "dead", "blocked", "skipped", "failed"} - {
        *by_state
    }
    if missing or not records["forager"]["lore"]:
        raise SystemExit(f"The crawls left no {', '.join(missing) or 'site state'} in the store.")
    return {
        "records": records,
        "pages": {item["url"]: item for item in project.ask("pages", *store)},
        "seeds": project.ask("seeds", "list", *store),
        "status": project.ask("status", *store)[0],
        "why": {url: project.ask("why", url, *store)[0] for url in by_state.values()},
    }


def write(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replace", action="store_true", help="for a version that is not released yet")
    folder = kept.FOLDER / str(VERSION)
    if not parser.parse_args().replace and folder.exists():
        parser.error(f"{folder} exists")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), os.getenv("PYTHONPATH", "")])
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    with TemporaryDirectory() as name, RedisServer(Path(name)) as redis:
        project, made = Project(Path(name, "project")), Path(name, "made")
        (made / "sqlite").mkdir(parents=True)
        write(made / "site.json", as_json(FIRST_DAY | SECOND_DAY | THIRD_DAY))
        write(made / "expected-sqlite.json", make(project, str(project.store)))
        write(made / "expected-redis.json", make(project, redis.url))
        write(made / "redis.json", kept.dump_redis(redis.client))
        for file in project.store.glob("*.sqlite3*"):
            shutil.copyfile(file, made / "sqlite" / file.name)
        for file in made.rglob("*.*"):
            for trace in (name, f"{socket.gethostname()}/", "127.0.0.1"):
                if trace.encode() in file.read_bytes():
                    raise SystemExit(f"{file.name} has a trace of this machine: {trace}")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(made, folder)
    print(f"Made {folder}")


if __name__ == "__main__":
    main()
