import os
import signal
import time
from datetime import UTC, datetime
from email.utils import formatdate
from math import ceil
from pathlib import Path
from threading import Barrier, Event

import pytest

from scrapy_forager.commands.web.server import Reply
from support.polite import (
    OTHER_SCHEDULER,
    PLAIN,
    SPIDERS,
    Stars,
    assert_spaced,
    gaps,
    hits,
    pages,
    peak,
    seeds,
)
from support.sites import moved, page

ADDRESSES = [f"127.0.0.{number}" for number in range(1, 6)]
CRAWLS = {
    "forager": ("forager", PLAIN),
    "plain, without asyncio": ("plain", PLAIN | {"TWISTED_REACTOR": None}),
    "another scheduler": ("plain", PLAIN | OTHER_SCHEDULER),
}
every_kind_of_crawl = pytest.mark.parametrize(("spider", "settings"), CRAWLS.values(), ids=CRAWLS)


def refusal(retry_after, status=429):
    return Reply("", status, {"Retry-After": str(retry_after)})


def fetched_all(server, host, size):
    return {hit.path for hit in pages(server, host) if hit.status == 200} == {
        "/",
        *(f"/{n}" for n in range(size)),
    }


@every_kind_of_crawl
def test_delays_and_pauses(project, serve, spider, settings):
    until = {}

    def twist(hit, number):
        if hit.host == "detours.test" and number in (1, 2):
            return moved("/elsewhere") if number == 1 else Reply("", 500)
        if hit.host in ("seconds.test", "date.test") and number == 2:
            until[hit.host] = ceil(time.time()) + 1 if hit.host == "date.test" else time.time() + 1
            return (
                refusal(1)
                if hit.host == "seconds.test"
                else refusal(formatdate(until[hit.host], usegmt=True))
            )
        return None

    robots = {
        "crawl-delay.test": "User-agent: *\nCrawl-delay: 0.45",
        "rate.test": "User-agent: forager\nRequest-rate: 2/1s",
        "owned.test": "User-agent: *\nCrawl-delay: 1000",
        "capped.test": "User-agent: *\nCrawl-delay: 1000\nDisallow: /",
    }
    delays = {
        "detours.test": 0.25,
        "crawl-delay.test": 0.45,
        "rate.test": 0.5,
        "own.test": 0.4,
        "owned.test": 0.35,
    }
    server = serve(Stars(3, twist, robots))

    run = project.crawl(
        spider,
        seeds=seeds(server, *delays, "seconds.test", "date.test", "capped.test"),
        settings=settings
        | {
            "DOWNLOAD_DELAY": 0.25,
            "DOWNLOAD_SLOTS": {"own.test": {"delay": 0.4}},
            "FORAGER_SITES": {"owned.test": {"delay": 0.35}},
        },
    )

    for host, delay in delays.items():
        assert len(hits(server, host)) == (7 if host == "detours.test" else 5)
        assert_spaced(hits(server, host), delay)
    for host in ("seconds.test", "date.test"):
        assert pages(server, host)[3].at >= until[host]
        assert fetched_all(server, host, 3)
    assert "crawl-delay.test asks for a crawl delay of 0.45 s; that is kept to" in run.log
    assert "capped.test asks for a crawl delay of 1000 s; that is capped at 60 s" in run.log
    assert "owned.test asks for a crawl delay of 1000 s; FORAGER_SITES overrides that" in run.log


@pytest.mark.parametrize("spider", SPIDERS)
def test_concurrency(project, serve, spider):
    sharing = [f"{name}.test" for name in "abcd"]
    limits = {"ip2.usual.test": 2, "ip3.own.test": 1, "ip4.owned.test": 3}
    server = serve(Stars(6, latency=lambda hit, number: 0.15), ADDRESSES)
    settings = PLAIN | {
        "CONCURRENT_REQUESTS_PER_DOMAIN": 2,
        "DOWNLOAD_SLOTS": {"ip3.own.test": {"concurrency": 1}},
        "FORAGER_SITES": {"owned.test": {"concurrency": 3}},
        "FORAGER_IP_CONCURRENCY": 3,
    }

    project.crawl(spider, seeds=seeds(server, *sharing, *limits), settings=settings)

    assert all(fetched_all(server, host, 6) for host in (*sharing, *limits))
    assert peak(hits(server, *sharing)) <= 3
    assert all(peak(hits(server, host)) <= limit for host, limit in limits.items())


def test_the_owners_concurrency_is_reached(project, serve):
    together = Barrier(4, timeout=20)

    def twist(hit, number):
        if number:
            together.wait()

    server = serve(Stars(4, twist))
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "FORAGER_SITES": {"a.test": {"concurrency": 4}}}
    project.crawl(seeds=seeds(server, "a.test"), settings=settings)
    assert not together.broken
    assert fetched_all(server, "a.test", 4)


@pytest.mark.parametrize("spider", SPIDERS)
def test_an_address_has_one_delay_and_the_worker_one_limit(project, serve, spider):
    sharing, others = ["a.test", "b.test", "c.test"], [f"ip{number}.x.test" for number in range(2, 6)]
    server = serve(Stars(1, latency=lambda hit, number: 0.3 * (hit.host in others)), ADDRESSES)
    settings = PLAIN | {"FORAGER_IP_DELAY": 0.2, "CONCURRENT_REQUESTS": 2}

    project.crawl(spider, seeds=seeds(server, *sharing, *others), settings=settings)

    assert len(server.hits) == 7 * 3
    assert_spaced(hits(server, *sharing), 0.2)
    assert peak(server.hits) <= 2


def test_a_slot_that_the_spider_names_keeps_its_limits_and_the_hosts_keep_theirs(project, serve):
    server = serve(Stars(3, robots={"slot-b.test": "User-agent: *\nCrawl-delay: 0.5"}))
    settings = PLAIN | {"DOWNLOAD_SLOTS": {"named": {"delay": 0.2}}}

    project.crawl("plain", seeds=seeds(server, "slot-a.test", "slot-b.test"), settings=settings)

    assert len(server.hits) == 10
    assert_spaced(pages(server, "slot-a.test", "slot-b.test"), 0.2)
    assert_spaced(hits(server, "slot-b.test"), 0.5)


def test_scrapys_own_limit_per_address(project, serve):
    server = serve(Stars(2))
    settings = {
        "CONCURRENT_REQUESTS_PER_IP": 1,
        "DOWNLOAD_DELAY": 0.2,
        "TWISTED_DNS_RESOLVER": "support.polite.CountingResolver",
    }
    project.crawl(seeds=seeds(server, "a.test", "b.test"), settings=settings)
    assert len(server.hits) == 8
    assert_spaced(hits(server, "a.test", "b.test"), 0.2)


@pytest.mark.parametrize("spider", SPIDERS)
def test_autothrottle(project, serve, spider):
    server = serve(Stars(4, latency=lambda hit, number: 0.15))
    settings = {
        "AUTOTHROTTLE_ENABLED": True,
        "AUTOTHROTTLE_START_DELAY": 0.3,
        "AUTOTHROTTLE_TARGET_CONCURRENCY": 0.5,
    }

    project.crawl(spider, seeds=seeds(server, "a.test"), settings=PLAIN | settings)

    assert_spaced(hits(server, "a.test"), 0.3)


def test_jitter_on_request(project, serve):
    server = serve(Stars(20))
    project.crawl(
        seeds=seeds(server, "a.test"), settings={"DOWNLOAD_DELAY": 0.1, "DOWNLOAD_DELAY_JITTER": 0.9}
    )
    between = gaps(hits(server, "a.test"))
    assert max(between) - min(between) > 0.06


@pytest.mark.parametrize("spider", SPIDERS)
def test_back_off_for_the_whole_host(project, serve, spider):
    def twist(hit, number):
        return Reply("", int(hit.host[1:4])) if hit.host != "tiring.test" and number in (2, 3) else None

    def latency(hit, number):
        return 0.6 * (hit.host == "tiring.test" and number >= 8)

    sizes = {"s429.test": 5, "s503.test": 5, "tiring.test": 14}
    sites = {host: Stars(size, twist, latency=latency) for host, size in sizes.items()}
    server = serve(lambda hit: sites[hit.host](hit))
    slots = {host: {"concurrency": 2 if host == "tiring.test" else 1} for host in sizes}

    run = project.crawl(spider, seeds=seeds(server, *sizes), settings=PLAIN | {"DOWNLOAD_SLOTS": slots})

    assert all(fetched_all(server, host, size) for host, size in sizes.items())
    for host in ("s429.test", "s503.test"):
        first, second, recovering = gaps(pages(server, host))[2:5]
        assert (first > 0.45, second > 0.95, recovering > 0.5) == (True, True, True)
    assert_spaced(pages(server, "tiring.test")[-3:], 0.6)
    assert run.stats["forager/politeness/back-off"] == 4


BANDWIDTHS = {
    "the worker's": ("forager", {"FORAGER_BANDWIDTH": 80_000}),
    "a site's": ("plain", {"FORAGER_SITES": {"site.test": {"bandwidth": 80_000}}}),
}


@pytest.mark.parametrize(("spider", "settings"), BANDWIDTHS.values(), ids=BANDWIDTHS)
def test_bandwidth(project, serve, spider, settings):
    def padded(hit, number):
        links = [f"/{link}" for link in range(7)]
        return Reply(page(hit.host + hit.path, *links, head=f"<!--{'x' * 20_000}-->"))

    server = serve(Stars(7, padded))
    project.crawl(spider, seeds=seeds(server, "a.site.test", "b.site.test"), settings=PLAIN | settings)

    log = pages(server, "a.site.test", "b.site.test")
    assert len(log) == 16
    assert sum(hit.size for hit in log[:-1]) / (log[-1].at - log[0].at) < 88_000


@pytest.mark.parametrize("spider", SPIDERS)
def test_hosts_that_hang_hold_up_no_other(project, serve, spider):
    """The slow hosts answer only once the quick one is done, so a crawl that waits for them never ends."""
    done, gave_up = Event(), []

    def twist(hit, number):
        if hit.host == "quick.test":
            time.sleep(0.01)
            if number == 20:
                done.set()
        elif hit.path != "/" and not done.wait(20):
            gave_up.append(hit)

    slow = [f"slow{number}.test" for number in range(4)]
    server = serve(Stars(20, twist, robots={"stuck.test": lambda hit: twist(hit, 0)}))
    settings = PLAIN | {"FORAGER_BANDWIDTH": 10**8, "DOWNLOAD_SLOTS": {"quick.test": {"delay": 0.03}}}

    project.crawl(spider, seeds=seeds(server, *slow, "stuck.test", "quick.test"), settings=settings)

    assert not gave_up
    assert all(fetched_all(server, host, 20) for host in (*slow, "stuck.test", "quick.test"))


@pytest.mark.parametrize("spider", SPIDERS)
def test_closed_sites_are_left_to_a_later_run(project, serve, spider):
    now = datetime.now(UTC)
    # Midnight must not fall within the test.
    zone = "UTC" if 1 <= now.hour < 23 else "Asia/Tokyo"
    closed = {"hours": f"{(now.hour + 3) % 24}-{(now.hour + 4) % 24}"}
    rules = {"quota.test": {"daily_quota": 3, "timezone": zone}, "night.test": closed}
    server = serve(
        Stars(
            5,
            lambda hit, number: refusal(3600) if hit.host == "paused.test" else None,
            robots={"busy.test": lambda hit: refusal(3600, 503)},
        )
    )
    hosts = ["open.test", "a.quota.test", "b.quota.test", "night.test", "paused.test", "busy.test"]

    def crawl(rules):
        run = project.crawl(spider, seeds=seeds(server, *hosts), settings=PLAIN | {"FORAGER_SITES": rules})
        assert run.stats["finish_reason"] == "paused"
        assert not [item for item in run.items if "failed" in item]
        assert (len(hits(server, "paused.test")), len(hits(server, "busy.test"))) == (2, 1)
        return len(pages(server, "a.quota.test", "b.quota.test")), len(hits(server, "night.test"))

    assert crawl(rules) == (3, 0)
    assert fetched_all(server, "open.test", 5)
    assert crawl(rules) == (3, 0)
    crawl({})
    assert all(fetched_all(server, host, 5) for host in ("a.quota.test", "b.quota.test", "night.test"))
    assert project.why(server.url("busy.test"))["state"] == "queued"


def cpu_seconds(run):
    fields = Path(f"/proc/{run.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="reads a process's CPU time from /proc")
@every_kind_of_crawl
def test_a_waiting_crawl_sleeps_and_ends_at_ctrl_c(project, serve, spider, settings):
    pauses = {"long.test": 200, "short.test": 19}
    robots = {"busy.test": lambda hit: refusal(200, 503), "rare.test": "User-agent: *\nCrawl-delay: 60"}
    server = serve(Stars(5, lambda hit, number: refusal(pauses[hit.host]) if number else None, robots))
    settings = settings | {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    run = project.start_crawl(spider, seeds=seeds(server, *pauses, *robots), settings=settings)
    run.until(lambda: run.log.count("asks to be left alone") == 3 and "crawl delay" in run.log)
    time.sleep(0.3)

    before = cpu_seconds(run)
    time.sleep(1)
    assert cpu_seconds(run) - before < 0.3
    os.kill(run.process.pid, signal.SIGINT)
    run.wait(15).succeeded()

    assert run.stats["finish_reason"] == "shutdown"
    assert len(server.hits) == 8
    assert not [item for item in run.items if "failed" in item]


def test_a_pause_and_a_crawl_delay_outlast_a_kill(project, serve):
    server = serve(
        Stars(
            1,
            lambda hit, number: refusal(4) if hit.host == "paused.test" and not number else None,
            robots={"rare.test": lambda hit: Reply(f"User-agent: *\nCrawl-delay: {0 if again else 4}")},
        )
    )
    again, urls = False, seeds(server, "paused.test", "rare.test")
    run = project.start_crawl(seeds=urls)

    def noted():
        sites = {site["host"]: site for site in project.ask("status")[0]["sites"]}
        return sites["rare.test"]["crawl_delay"] and (
            sites["paused.test"]["paused_until"] or len(server.hits) > 3
        )

    run.until(lambda: len(server.hits) >= 3).until(noted).kill()
    again = True
    project.crawl(seeds=urls)

    assert gaps(hits(server, "paused.test"))[1] > 3.85
    assert gaps(hits(server, "rare.test"))[0] > 3.85
    assert fetched_all(server, "paused.test", 1)
