"""Many workers on a real Redis: trouble, scaling, scrapy-redis beside it, and the memory that a page takes.

    python benchmarks/workers.py [trouble] [latency] [cpu] [scrapy-redis] [memory]

Rates come from the server's log. Workers are up before the seeds are pushed, so start-up is left out.
The exit status is 1 if a goal is missed.
"""

import os
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import manuals

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
sys.path.append(TESTS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [TESTS, os.getenv("PYTHONPATH")]))
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

from scrapy_forager.commands.web.server import Reply, WebServer  # noqa: E402
from support.clusters import Ring, damage, put_through_trouble  # noqa: E402
from support.crawls import Project  # noqa: E402
from support.polite import PLAIN, gaps, hits, pages  # noqa: E402
from support.redis_server import RedisServer  # noqa: E402
from support.sites import page, prose  # noqa: E402


@contextmanager
def stage(settings=None):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="forager-workers-")))
        redis = stack.enter_context(RedisServer(folder))
        yield stack.enter_context(closing(Project(folder / "project", settings))), redis


def trouble():
    delay, missed = 0.25, False
    for seed in range(3):
        with stage() as (project, redis), WebServer(web := Ring([200] * 12, reprinted=5)) as server:
            put_through_trouble(
                project, redis, server, web, kills=8, lease=3, seed=seed, DOWNLOAD_DELAY=delay
            )
            faults, shortest = damage(project, redis, server, web)
            repeats = len(pages(server, *web.hosts)) - sum(web.sizes.values())
        counts = ", ".join(f"{len(texts)} {fault}" for fault, texts in faults.items())
        print(
            f"trouble {seed}: of {len(web.texts()):,} texts, {counts}; {repeats} fetches repeated;"
            f" shortest gap on a host {shortest:.3f} s of {delay} s"
        )
        missed |= any(faults.values()) or shortest < 0.95 * delay
    return missed


def rate(site, hosts, workers, settings):
    with stage() as (project, redis), WebServer(site) as server:
        runs = [project.start_crawl(settings=settings | {"FORAGER_STORE": redis.url}) for _ in range(workers)]
        for run in runs:
            run.until(lambda run=run: "no seeds yet" in run.log)
        redis.client.rpush("forager:start_urls", *map(server.url, hosts))
        for run in runs:
            run.wait(900).succeeded()
        asked = [(hit.host, hit.path) for hit in pages(server, *hosts)]
        if len(asked) != len(set(asked)):
            raise SystemExit("A page was fetched twice.")
        return len(asked) / (max(hit.done_at for hit in server.hits) - server.hits[0].at)


def scaling(name, site, hosts, workers, goal, settings):
    alone, together = (rate(site, hosts, number, settings) for number in (1, workers))
    print(f"{name}: {alone:.1f} pages/s alone, {together:.1f} with {workers}: {together / alone:.2f} times")
    return together < goal * alone


def latency():
    web = Ring([60] * 32, latency=0.25)
    return scaling(
        "latency", web, web.hosts, 4, 3.5, {"CONCURRENT_REQUESTS": 8, "FORAGER_IP_CONCURRENCY": 64}
    )


def cpu():
    """Long pages, made beforehand, since the server and Redis share the cores with the workers."""
    hosts, size = [f"h{number}.test" for number in range(8)], 500

    @cache
    def reply(host, number):
        links = [f"/{n}" for n in range(10 * number + 1, min(10 * number + 11, size))]
        text = "</p><p>".join(prose(f"{host} {number} {part}", 100) for part in range(30))
        return Reply(page(f"{host} {number}", *links, text=text).encode())

    def site(hit):
        name = hit.path.strip("/") or "0"
        return reply(hit.host, int(name)) if name.isdigit() else None

    for host in hosts:
        for number in range(size):
            reply(host, number)
    return scaling("cpu", site, hosts, 2, 1.6, {})


def paced(settings, spider, seconds=80):
    """Pages a second and round trips a page, after the first five seconds. The rate's course is printed."""
    web = Ring([5000] + [100] * 19, branches=50)
    with stage(settings) as (project, redis), WebServer(web) as server:
        own = {
            "DOWNLOAD_DELAY": 1,
            "DOWNLOAD_DELAY_JITTER": 0,
            "CONCURRENT_REQUESTS": 32,
            "REDIS_URL": redis.url,
        }
        own |= {"FORAGER_STORE": redis.url} if settings is None else {}
        run = project.start_crawl(spider, seeds=",".join(map(server.url, web.hosts)), settings=own)
        run.until(lambda: server.hits)
        readings = []
        for wait in (5, seconds):
            time.sleep(wait)
            readings.append((len(server.hits), redis.client.info("stats")["total_writes_processed"]))
        run.kill(signal.SIGKILL)
        began = server.hits[0].at
        tens = Counter(int((hit.at - began) // 10) for hit in server.hits)
        print(f"{spider}, in each ten seconds:", *(tens[at] / 10 for at in range(seconds // 10)))
        fetched, replies = (after - before for before, after in zip(*readings, strict=True))
        return fetched / seconds, replies / fetched, min(min(gaps(hits(server, h)) or [1]) for h in web.hosts)


def scrapy_redis():
    theirs = PLAIN | {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "LOG_LEVEL": "INFO",
    }
    results = {"forager": paced(None, "forager"), "scrapy-redis": paced(theirs, "plain")}
    for name, (speed, trips, gap) in results.items():
        print(f"{name}: {speed:.1f} pages/s, {trips:.1f} round trips a page, shortest gap {gap:.2f} s")
    (speed, trips, gap), (their_speed, their_trips, _) = results.values()
    return speed < 10 * their_speed or trips >= their_trips or gap < 0.95


def cpu_of(redis):
    used = redis.client.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


def memory():
    for outside in (False, True):
        with stage() as (project, redis), manuals.serve("pg") as server:
            before = cpu_of(redis)
            texts = {"FORAGER_TEXT_DIR": str(project.directory / "texts")} if outside else {}
            run = project.start_crawl(
                seeds=server.url(manuals.HOST, "/index.html"), settings={"FORAGER_STORE": redis.url} | texts
            )
            stored = len(run.wait(600).succeeded().items)
            sizes = {
                key.decode(): redis.client.memory_usage(key, samples=0) for key in redis.client.scan_iter()
            }
            urls = redis.client.hlen("forager:forager:entries")
            of_urls = sum(sizes[f"forager:forager:{name}"] for name in ("entries", "keys"))
            used = cpu_of(redis) - before
        print(
            f"memory, text {'outside' if outside else 'inside'}: {sum(sizes.values()) / stored:,.0f} bytes"
            f" a stored page and {of_urls / urls:.0f} a URL; {1000 * used / stored:.2f} ms a page in Redis"
        )


PARTS = {"trouble": trouble, "latency": latency, "cpu": cpu, "scrapy-redis": scrapy_redis, "memory": memory}

if __name__ == "__main__":
    missed = [PARTS[name]() for name in sys.argv[1:] or PARTS]
    raise SystemExit(int(any(missed)))
