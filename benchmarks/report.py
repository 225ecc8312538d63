"""How long the report takes on a large store, beside merely reading that store's records.

    python benchmarks/report.py [--pages 100000] [--store DIR_OR_REDIS_URL]

The store is generated: the stored pages lie on 2,000 hosts and have had up to twelve visits each, and there
are three other URLs for every two. The exit status is 1 if the report takes over ten seconds of CPU.
"""

import argparse
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from scrapy_forager import store as stores
from scrapy_forager.commands.report import write_report
from scrapy_forager.model.records import Batch, Document, HostNote, State, UrlRecord
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.lifecycle import DAY, note
from scrapy_forager.policies.revisits.profiles import Profile
from scrapy_forager.spiders.tuning import light_collection
from scrapy_forager.store.format import REVISITS

GOAL = 10.0
HOSTS = 2_000
PORTION = 2_000
# For every 100 stored pages: state, reason, how many, and whether they were fetched.
MIX = [
    (State.STORED, "fetched", 100, True),
    (State.DUPLICATE, "near-duplicate: 90% the same", 15, True),
    (State.REDIRECT, "permanent: HTTP 301 redirect to https://site0.test/", 12, True),
    (State.REDIRECT, "temporary: js redirect to https://site0.test/", 3, True),
    (State.DEAD, "http-404", 6, True),
    (State.FAILED, "timeout: no answer", 2, True),
    (State.SKIPPED, "thin: the page is empty", 5, True),
    (State.BLOCKED, "robots: Forbidden by robots.txt", 7, True),
    (State.SKIPPED, "out-of-scope", 50, False),
    (State.QUEUED, "waiting", 50, False),
]


def host_name(number):
    return f"site{number}.test"


def generated_records(pages, now):
    random, latest = Random(1), {}
    kinds = [kind for kind in MIX for _ in range(kind[2])]
    total = pages * len(kinds) // 100
    for number in range(total):
        state, reason, _, fetched = kinds[number % len(kinds)]
        host = host_name(int(HOSTS * random.random() ** 4))
        url = f"https://{host}/articles/{number}"
        record = UrlRecord(url, host, number=number, key=url_key(url), state=state, reason=reason)
        record.rank, record.waiting = random.expovariate(1), state is State.QUEUED
        if state in (State.DUPLICATE, State.REDIRECT):
            record.target, record.similarity = latest.get(host, record.key), 0.9
        if fetched:
            first = now - 20 * DAY * (1 - number / total) ** 2
            returns = random.randrange(12) if state is State.STORED else 0
            for at in sorted([first, *(random.uniform(first, now) for _ in range(returns))]):
                note(record, at, state, reason)
            record.due = at + random.expovariate(1 / (5 * DAY))
            latest[host] = record.key
        yield record


def fill(store, pages):
    now = time.time()
    records, profiles = generated_records(pages, now), {}
    text = "word " * 300
    while portion := list(islice(records, PORTION)):
        stored = [record for record in portion if record.state is State.STORED]
        documents = [
            Document(
                page.key, page.key, (), {"url": page.url, "title": f"Article {page.number}", "text": text}
            )
            for page in stored
        ]
        for record in stored:
            profile = profiles.setdefault(record.host, Profile(returns=1, daily_quota=1_000))
            profile.rates.add(record.rank / (9 * DAY), now - DAY)
        store.commit(Batch(portion, documents=documents), max)
    hosts = [
        HostNote(host_name(n), 0, {"faults": {"timeout": 3} if n % 97 == 5 else {}}) for n in range(HOSTS)
    ]
    site_state = {f"{REVISITS} {host}": profile.saved() for host, profile in profiles.items()}
    run = {"started": now - DAY, "ended": now, "reason": "finished"}
    store.commit(Batch(hosts=hosts, site_state=site_state, crawl_state={"run": run}), max)


@light_collection()
def read_records(store):
    for _ in store.portions(*State):
        pass


def timed(work, *arguments):
    cpu, wall = time.process_time(), time.perf_counter()
    work(*arguments)
    return time.process_time() - cpu, time.perf_counter() - wall


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--store", help="filled if it holds no crawl, and kept")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="forager-benchmark-") as folder:
        location, file = options.store or f"{folder}/store", Path(folder, "report.html")
        if not stores.exists(location, "forager"):
            with closing(stores.open_for_crawl(location, "forager")) as store:
                fill(store, options.pages)
        with closing(stores.open_for_reading(location)) as store:
            reading, _ = timed(read_records, store)
            cpu, wall = timed(write_report, store, file)
        print(f"reading every record: {reading:.1f} s of CPU")
        print(
            f"the report: {cpu:.1f} s of CPU ({cpu / reading:.2f} times that), {wall:.1f} s in all,", end=" "
        )
        print(f"{file.stat().st_size / 1000:.0f} kB")
    raise SystemExit(cpu > GOAL)


if __name__ == "__main__":
    main()
