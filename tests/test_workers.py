"""Many workers on a real Redis."""

import json
import signal
from collections import Counter, defaultdict
from threading import Event

import pytest

from support.crews import SPIDERS, Ring, damage, put_through_trouble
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
    server = serve(web := Ring([40] * 8, reprinted=5))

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
    hosts = [f"h{number}.test" for number in range(4)]
    narrow, slow, rationed = (serve(Stars(10, latency=lambda *_: 0.05)) for _ in range(3))
    workers = [
        start(
            name,
            settings={"FORAGER_STORE": f"{redis_server.url[:-1]}{db}"} | settings,
            seeds=seeds(server, *names),
        )
        for db, (server, names, settings) in enumerate(
            [
                (narrow, hosts, {"FORAGER_IP_CONCURRENCY": 2, "DOWNLOAD_DELAY": 0.2}),
                (slow, hosts, {"FORAGER_IP_DELAY": 0.1}),
                (
                    rationed,
                    [f"{host}.x.test" for host in "abcd"],
                    {"FORAGER_SITES": {"x.test": {"daily_quota": 30, "delay": 0.4}}},
                ),
            ]
        )
        for name in "ab"
    ]
    for worker in workers:
        worker.wait().succeeded()

    assert peak(narrow.hits) <= 2
    assert_spaced(hits(slow, *hosts), 0.1)
    assert [len(fetched(server)) for server in (narrow, slow, rationed)] == [44, 44, 30]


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


def test_an_ordinary_spider_is_shared_and_starts_afresh_after_it_has_finished(redis_server, serve, start):
    web, both_there = Ring([20] * 2, latency=0.1), Event()
    server = serve(lambda hit: both_there.wait(60) and web(hit))
    options = {"seeds": seeds(server, *web.hosts), "settings": {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}}

    first = start("a", "plain", **options).until(lambda: server.hits)
    second = start("b", "plain", **options).until(lambda: joined(redis_server, "plain") == 2)
    both_there.set()
    together = finish(first, second)
    again = finish(start("c", "plain", seeds=options["seeds"]))

    assert Counter(item["url"] for item in together) == Counter(item["url"] for item in again)
    assert len(again) == 40


def test_scrapy_rediss_spiders_get_pushed_urls_while_busy(redis_server, serve, start):
    server, push = serve(Stars(200)), redis_server.client
    settings = {"FORAGER_STORE": "redis://", "REDIS_URL": redis_server.url, "MAX_IDLE_TIME_BEFORE_CLOSE": 1}
    push.rpush("pushed_crawl:start_urls", json.dumps({"url": server.url("a.test")}))
    push.sadd("mine", json.dumps({"url": server.url("b.test"), "meta": {"tag": 7}}))

    crawler = start("a", "pushed_crawl", settings | {"DOWNLOAD_DELAY": 0.2})
    local = {"FORAGER_STORE": None, "REDIS_START_URLS_KEY": "mine", "REDIS_START_URLS_AS_SET": True}
    single = start("b", "pushed", settings | local)
    crawler.until(lambda: len(pages(server, "a.test")) > 3)
    push.rpush("pushed_crawl:start_urls", server.url("a.test", "/pushed"))
    crawler.until(lambda: "/pushed" in fetched(server)).signal(signal.SIGINT).wait().succeeded()

    assert len(pages(server, "a.test")) < 40
    assert finish(single) == [{"url": server.url("b.test"), "tag": 7}]
    assert not push.exists("pushed_crawl:start_urls", "mine")


def test_workers_wait_for_a_full_redis_and_warn_of_its_settings(redis_server, serve, start):
    server, redis = serve(Stars(30)), redis_server.client
    redis.config_set("appendonly", "no")
    worker = start("a", seeds=seeds(server, "a.test"), settings={"DOWNLOAD_DELAY": 0.05})
    worker.until(lambda: len(server.hits) > 5)

    redis.config_set("maxmemory", 1)
    worker.until(lambda: "the crawl pauses" in worker.log)
    redis.config_set("maxmemory", 0)

    assert len(finish(worker)) == 31
    assert "The crawl carries on" in worker.log
    assert "appendonly yes" in worker.log


def test_a_crawl_moves_to_redis_and_back_with_its_text_kept_outside(project, redis_server, serve, tmp_path):
    site = {"/": page("home", *(f"/{n}" for n in range(30)))} | {
        f"/{n}": page(f"p{n % 29}") for n in range(30)
    }
    server, back = serve(site), tmp_path / "back"
    on_redis = {"FORAGER_STORE": redis_server.url, "FORAGER_TEXT_DIR": str(tmp_path / "texts")}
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
    }
    runs = [project.start_crawl(seeds="http://a.test/", settings={"FORAGER_STORE": url}) for url in problems]

    for run, problem in zip(runs, problems.values(), strict=True):
        assert (run.wait().status, problem in run.log) == (1, True), run.log
        assert "sesame" not in run.log
        assert "Traceback" not in run.log
    assert redis_server.client.keys() == [b"forager:spiders"]
