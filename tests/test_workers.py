"""Many workers on a real Redis."""

import json
import signal
from collections import Counter, defaultdict
from threading import Event

import pytest
from redis import Redis

from support.clusters import SPIDERS, Ring, damage, put_through_trouble
from support.polite import Stars, assert_spaced, hits, pages, peak, seeds
from support.sites import fetched, moved, page, paths


@pytest.fixture
def start(project, redis_url):
    """Start a worker. Its user agent is its name, so that a server's log tells who asked."""

    def start_worker(name, spider="forager", settings=None, **arguments):
        own = SPIDERS | {"FORAGER_STORE": redis_url, "USER_AGENT": f"forager {name}"} | (settings or {})
        return project.start_crawl(spider, settings=own, **arguments)

    return start_worker


def finish(*workers):
    return [item for worker in workers for item in worker.wait().succeeded().items]


def fetchers(server):
    names = defaultdict(list)
    for hit in pages(server, *{hit.host for hit in server.hits}):
        names[hit.host].append(hit.headers["User-Agent"].split()[1])
    return names


def joined(redis_server, spider="forager"):
    return redis_server.client.zcard(f"forager:{spider}:workers")


def test_kills_a_stop_and_a_restart_of_redis_lose_nothing(project, redis_server, serve):
    server = serve(web := Ring([30] * 8, reprinted=5))

    put_through_trouble(project, redis_server, server, web, kills=2, lease=2, DOWNLOAD_DELAY=0.2)

    faults, _ = damage(project, redis_server, server, web)
    assert not any(faults.values()), faults
    for host in web.hosts:
        assert_spaced(hits(server, host), 0.2)


def test_workers_share_the_hosts_and_the_scope_and_end_together(project, redis_server, serve, start):
    web = Ring([25] * 4, reprinted=2, latency=0.1)
    front = {"old.test": lambda hit: moved(server.url("h0.test"), 301)}
    server = serve(lambda hit: front.get(hit.host, web)(hit) if hit.path != "/robots.txt" else None)
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}

    idle = start("b", settings=settings)
    idle.until(lambda: "no seeds yet" in idle.log)
    busy = start("a", seeds=seeds(server, "old.test", *web.hosts[1:]), settings=settings)
    busy.until(lambda: len(server.hits) > 20)
    [status] = project.ask("status", "--store", redis_server.url)
    items = finish(busy, idle)

    assert (status["run"], status["workers"]) == ("running", 2)
    assert sorted(item["title"] for item in items) == sorted(web.texts())
    assert min(len(busy.items), len(idle.items)) > len(items) / 5
    assert len(pages(server, *web.hosts)) == 100
    assert project.ask("status", "--store", redis_server.url)[0]["run"] == "finished"


def test_limits_of_an_address_and_a_sites_quota_hold_across_workers(redis_server, serve, start):
    hosts, rationed = ["a.test", "b.test", "c.test", "d.test"], ["a.x.test", "b.x.test"]
    narrow, slow = serve(Stars(5, latency=lambda *_: 0.15)), serve(Stars(2))
    few = {"FORAGER_IP_CONCURRENCY": 2, "FORAGER_SITES": {"x.test": {"daily_quota": 9, "delay": 0.5}}}
    spaced = {
        "FORAGER_IP_DELAY": 0.1,
        "FORAGER_STORE": redis_server.url.removesuffix("0") + "1",
    }
    workers = [start(name, settings=settings) for settings in (few, spaced) for name in "ab"]
    workers[0].until(lambda: all("no seeds yet" in worker.log for worker in workers))

    redis_server.client.rpush("forager:start_urls", *map(narrow.url, rationed + hosts))
    with Redis.from_url(spaced["FORAGER_STORE"]) as other:
        other.rpush("forager:start_urls", *map(slow.url, hosts))
    finish(*workers)

    assert all(worker.items for worker in workers)
    assert peak(narrow.hits) <= 2
    assert_spaced(hits(slow, *hosts), 0.1)
    assert [len(pages(narrow, *hosts)), len(pages(narrow, *rationed)), len(fetched(slow))] == [24, 9, 12]


def test_a_region_fetches_its_own_hosts_and_those_of_a_region_without_workers(redis_server, serve, start):
    hosts = ["a.eu.test", "shop.test", "127.0.0.2", "b.us.test", "c.asia.test"]
    server = serve(Stars(12), ["127.0.0.1", "127.0.0.2"])
    settings = {
        "FORAGER_REGIONS": {"eu": [".eu.test", "127.0.0.2/32"], "us": "us.test", "asia": "asia.test"},
        "FORAGER_SITES": {"shop.test": {"region": "EU"}},
        "DOWNLOAD_DELAY": 0.1,
    }
    workers = [start(region, settings=settings | {"FORAGER_REGION": region}) for region in ("eu", "us")]
    workers[0].until(lambda: all("no seeds yet" in worker.log for worker in workers))

    redis_server.client.rpush("forager:start_urls", "not a URL", *map(server.url, hosts[1:]))
    redis_server.client.rpush("forager:start_urls", json.dumps({"url": server.url(hosts[0])}))
    items, by_host = finish(*workers), fetchers(server)

    assert len(items) == 13 * len(hosts)
    assert [set(by_host[host]) for host in ("a.eu.test", "shop.test", "b.us.test")] == [
        {"eu"},
        {"eu"},
        {"us"},
    ]
    assert by_host["127.0.0.2"][-1] == "eu"
    assert "Passing over an entry" in workers[0].log + workers[1].log
    assert not redis_server.client.exists("forager:start_urls")


def test_an_ordinary_spider_is_shared_and_starts_afresh_though_an_idle_worker_died(
    redis_server, serve, start
):
    web, all_there, last_page = Ring([10] * 2, latency=0.05), Event(), Event()
    server = serve(lambda hit: all_there.wait(60) and (hit.path != "/9" or last_page.wait(60)) and web(hit))
    options = {"seeds": seeds(server, *web.hosts), "settings": {"FORAGER_LEASE": 3}}

    def holds_a_host(worker):
        return redis_server.client.keys(f"forager:plain:held:*/{worker.process.pid}/*")

    workers = [start(name, "plain", **options) for name in "abc"]
    workers[0].until(lambda: joined(redis_server, "plain") == 3)
    all_there.set()
    workers[0].until(lambda: sum(len(worker.items) for worker in workers) == 18)
    workers.remove(idle := next(worker for worker in workers if not holds_a_host(worker)))
    idle.kill()
    last_page.set()
    together = finish(*workers) + idle.items
    again = finish(start("d", "plain", **options))

    assert Counter(item["url"] for item in together) == Counter(item["url"] for item in again)
    assert len(again) == 20


def test_scrapy_rediss_spiders_get_pushed_urls_while_busy(redis_server, serve, start):
    server, push = serve(Stars(200)), redis_server.client
    settings = {"MAX_IDLE_TIME_BEFORE_CLOSE": 1}
    push.rpush("pushed_crawl:start_urls", json.dumps({"url": server.url("a.test")}))
    push.sadd("mine", json.dumps({"url": server.url("b.test"), "meta": {"tag": 7}}))

    crawler = start("a", "pushed_crawl", settings | {"DOWNLOAD_DELAY": 0.2})
    local = {"FORAGER_STORE": None, "REDIS_START_URLS_KEY": "mine", "REDIS_START_URLS_AS_SET": True}
    single = start("b", "pushed", settings | local | {"REDIS_URL": redis_server.url})
    crawler.until(lambda: len(pages(server, "a.test")) > 3)
    push.rpush("pushed_crawl:start_urls", server.url("a.test", "/pushed"))
    crawler.until(lambda: "/pushed" in fetched(server)).signal(signal.SIGINT).wait().succeeded()

    assert len(pages(server, "a.test")) < 40
    assert finish(single) == [{"url": server.url("b.test"), "tag": 7}]
    assert not push.exists("pushed_crawl:start_urls", "mine")


def test_workers_wait_for_a_full_redis_and_make_up_for_one_that_went_back_in_time(redis_server, serve, start):
    web, redis, full, rolled_back = Ring([60], branches=2), redis_server.client, Event(), Event()
    gates = {"/1": full, "/2": full} | {f"/{number}": rolled_back for number in range(31, 60)}
    server = serve(lambda hit: (hit.path not in gates or gates[hit.path].wait(60)) and web(hit))
    spiders = ["forager", "plain"]
    redis.config_set("appendonly", "no")
    settings = {"FORAGER_ORDER": "bfs", "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
    workers = [start("a", spider, settings, seeds=server.url("h0.test")) for spider in spiders]

    def stored(spider):
        return int(redis.hget(f"forager:{spider}:counts", "stored h0.test") or 0)

    workers[0].until(lambda: all(map(stored, spiders)))
    redis.config_set("maxmemory", 1)
    full.set()
    workers[0].until(lambda: all("the crawl pauses" in worker.log for worker in workers))
    snapshot = {key: redis.dump(key) for key in redis.scan_iter()}
    redis.config_set("maxmemory", 0)
    workers[0].until(lambda: min(map(stored, spiders)) > 25)
    with redis.pipeline() as rollback:
        rollback.flushdb()
        for key, value in snapshot.items():
            rollback.restore(key, 0, value)
        rollback.execute()
    rolled_back.set()
    finish(*workers)

    assert list(map(stored, spiders)) == [60, 60]
    for news in ("appendonly yes", "The crawl carries on", "gone back in time"):
        assert all(news in worker.log for worker in workers)


def test_a_crawl_moves_to_redis_and_back_with_its_text_kept_outside(project, redis_server, serve, tmp_path):
    site = {"/": page("home", *(f"/{n}" for n in range(30)))} | {
        f"/{n}": page(f"p{n % 29}") for n in range(30)
    }
    server, back = serve(site), tmp_path / "back"
    on_redis = {
        "FORAGER_STORE": "redis://",
        "REDIS_URL": redis_server.url,
        "FORAGER_TEXT_DIR": str(tmp_path / "texts"),
    }
    budget = {"CLOSESPIDER_ITEMCOUNT": 5, "CONCURRENT_REQUESTS": 1}
    first = project.crawl(seeds=server.url("a.test"), settings=budget)

    project.ask("copy", redis_server.url, "-s", f"FORAGER_TEXT_DIR={on_redis['FORAGER_TEXT_DIR']}")
    second = project.crawl(settings=on_redis)
    [copied] = project.ask("copy", back, "--store", redis_server.url)
    refused = project.start("forager", "copy", redis_server.url).wait()

    assert sorted(fetched(server)) == sorted(site)
    assert len(first.items + second.items) == copied["pages"] == 30
    assert paths(project.ask("pages", "--store", back)) == paths(first.items + second.items)
    assert max(map(len, redis_server.client.hvals("forager:forager:documents"))) < 30
    answers = [
        project.ask("why", server.url("a.test", "/29"), "--store", at) for at in (back, redis_server.url)
    ]
    assert answers[0] == answers[1]
    assert (refused.status, "already holds" in refused.log) == (1, True)


def test_a_redis_that_cannot_be_used_is_named_at_once_without_its_password(project, redis_server):
    redis_server.client.hset("forager:spiders", "forager", 99)
    problems = {
        redis_server.url: "newer than this",
        redis_server.url.replace("//", "//stranger:sesame@"): "cannot be used",
        "redis://:sesame@127.0.0.1:port/0": "malformed",
        f"{redis_server.url}?pasword=sesame": "pasword",
    }
    runs = [project.start_crawl(seeds="http://a.test/", settings={"FORAGER_STORE": url}) for url in problems]

    for run, problem in zip(runs, problems.values(), strict=True):
        assert (run.wait().status, problem in run.log) == (1, True), run.log
        assert "sesame" not in run.log
        assert "Traceback" not in run.log
    assert redis_server.client.keys() == [b"forager:spiders"]
