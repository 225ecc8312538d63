"""What a watch costs: CPU while nothing is due, and memory over many revisits. It reads Linux's /proc.

PYTHONPATH=tests python benchmarks/watch.py [--visits N]
"""

import argparse
import os
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from scrapy_forager.commands.web.server import WebServer
from support.crawls import Project
from support.sites import answering, page, prose

PAGES = 200
IDLE_SECONDS = 20


def usage(run):
    """Seconds of CPU, and megabytes resident."""
    fields = Path(f"/proc/{run.process.pid}/stat").read_text().rpartition(")")[2].split()
    ticks, resident = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), resident * os.sysconf("SC_PAGE_SIZE") / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=12_000)
    visits, versions = parser.parse_args().visits, count()
    site = {f"/{n}": lambda hit: page(hit.path, text=prose(next(versions))) for n in range(PAGES - 1)}
    site["/"] = page("home", *site)
    with TemporaryDirectory() as folder, WebServer(answering(site)) as server:
        calm, busy = Project(Path(folder, "calm")), Project(Path(folder, "busy"))
        try:
            run = calm.start_crawl(seeds=server.url("a.test"), watch=1)
            before, _ = usage(run.until(lambda: len(run.items) == PAGES))
            time.sleep(IDLE_SECONDS)
            print(f"Idle: {(usage(run)[0] - before) / IDLE_SECONDS:.2%} of a core")
            run.kill()
            server.hits.clear()
            restless = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
            run = busy.start_crawl(seeds=server.url("a.test"), watch=1, settings=restless)
            for goal in range(visits // 4, visits + 1, visits // 4):
                run.until(lambda goal=goal: len(server.hits) >= goal, timeout=600)
                size = sum(path.stat().st_size for path in busy.store.rglob("*") if path.is_file())
                print(f"After {goal:,} visits: {usage(run)[1]:.0f} MB resident, store {size / 2**20:.1f} MB")
        finally:
            calm.close()
            busy.close()


if __name__ == "__main__":
    main()
