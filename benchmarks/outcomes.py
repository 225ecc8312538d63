"""Records the items, reasons and stats of whole crawls, to show that a change to the code alters none.

    python benchmarks/outcomes.py record before.json
    python benchmarks/outcomes.py compare before.json [-s FORAGER_PARSE_PROCESSES=0]

It crawls the generated web and three manuals, one request at a time and breadth first, so that two runs
meet the pages in the same order. The exit status of `compare` is 1 if anything differs.
"""

import argparse
import json
import os
import re
import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import manuals
from crawls import concurrency, crawl

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [TESTS, os.getenv("PYTHONPATH")]))
os.environ["STATS_FILE"] = "stats.json"

from scrapy_forager import store  # noqa: E402
from scrapy_forager.commands.web.generated import GeneratedWeb  # noqa: E402
from scrapy_forager.commands.web.server import WebServer  # noqa: E402
from scrapy_forager.model.records import State  # noqa: E402

SITES = ("web", "pg", "dj", "py")
SETTINGS = concurrency(1) | {"FORAGER_ORDER": "bfs", "STATS_CLASS": "support.crawls.SavedStats"}
STATS = ("forager/", "item_", "downloader/request_count", "downloader/response_status", "finish_reason")


def outcomes(site, settings):
    web = GeneratedWeb(pages=1000)
    with WebServer(web.answer) if site == "web" else manuals.serve(site) as server:
        seeds = list(map(server.url, web.seeds)) if site == "web" else server.url(manuals.HOST, "/index.html")
        with (
            crawl("forager", seeds, SETTINGS | settings) as run,
            closing(store.open_for_reading(run.store)) as kept,
        ):
            stats = json.loads((run.folder / "stats.json").read_text())
            found = {
                **{f"item {item['url']}": _digested(item, server.port) for item in run.items},
                **{f"url {known.url}": f"{known.state}, {known.reason}" for known in kept.each(*State)},
                **{f"stat {name}": value for name, value in stats.items() if name.startswith(STATS)},
            }
        return json.loads(re.sub(rf":{server.port}\b", "", json.dumps(found)))


def _digested(item, port):
    text = item["text"].replace(f":{port}", "")
    return item | {"fetched_at": None, "text": sha256(text.encode()).hexdigest()[:16]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("record", "compare"))
    parser.add_argument("file", type=Path)
    parser.add_argument("--sites", nargs="+", choices=SITES, default=SITES)
    parser.add_argument("-s", dest="settings", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    manuals.require(set(options.sites) - {"web"})
    settings = dict(setting.split("=", 1) for setting in options.settings)
    found = {site: outcomes(site, settings) for site in options.sites}
    if options.action == "record":
        options.file.write_text(json.dumps(found))
        return 0
    recorded, differences = json.loads(options.file.read_text()), 0
    for site, now in found.items():
        before = recorded[site]
        differing = sorted(name for name in before | now if before.get(name) != now.get(name))
        print(f"{site}: {len(now):,} outcomes, of which {len(differing):,} differ")
        for name in differing[:10]:
            print(f"  {name}\n    was {before.get(name)}\n    is  {now.get(name)}")
        differences += len(differing)
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
