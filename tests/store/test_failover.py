"""A primary and its replica change places behind one address."""

from threading import Event

import pytest

from support.clusters import Ring
from support.redis_server import RedisServer, Relay


@pytest.mark.parametrize(
    "replica_lags", [False, True], ids=["FAILOVER", "the replica lacks the last commits"]
)
def test_a_crawl_goes_on_after_a_failover_and_loses_nothing(project, serve, tmp_path, replica_lags):
    web, midway, switched = Ring([40], branches=2), Event(), Event()
    gates = {f"/{n}": midway if n < 20 else switched for n in range(7, 40)}
    server = serve(lambda hit: (hit.path not in gates or gates[hit.path].wait(60)) and web(hit))

    def stored(redis):
        return int(redis.client.hget("forager:forager:counts", "stored h0.test") or 0)

    with (
        RedisServer(tmp_path, "--repl-diskless-sync-delay", "0") as old,
        RedisServer(tmp_path, "--replicaof", "127.0.0.1", str(old.port)) as new,
        Relay(old) as relay,
    ):
        settings = {"FORAGER_STORE": relay.url, "FORAGER_ORDER": "bfs", "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
        worker = project.start_crawl(seeds=server.url("h0.test"), settings=settings)
        worker.until(lambda: new.client.info()["master_link_status"] == "up" and stored(new) >= 5)
        if replica_lags:
            new.client.replicaof("NO", "ONE")
        midway.set()
        worker.until(lambda: stored(old) > 10)
        if replica_lags:
            old.client.replicaof("127.0.0.1", new.port)
        else:
            old.client.execute_command("FAILOVER")
        worker.until(lambda: "the crawl pauses" in worker.log and new.client.info()["role"] == "master")
        relay.primary = new
        new.client.rpush("forager:start_urls", server.url("h0.test", "/40"))
        worker.until(lambda: not new.client.exists("forager:start_urls"))
        switched.set()
        worker.wait().succeeded()

        texts = web.texts() | {"h0.test 40"}
        assert sorted(page["title"] for page in project.ask("pages", "--store", new.url)) == sorted(texts)
        assert stored(new) == len(texts)
    assert {item["title"] for item in worker.items} == texts
    assert ("gone back in time" in worker.log) == replica_lags
    assert replica_lags or len(worker.items) == len(texts)
