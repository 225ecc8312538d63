from threading import Event

import pytest

from support.sites import page, paths

KEY = "forager:start_urls"


@pytest.mark.parametrize(("kind", "push"), [("SET", ["SADD", KEY]), ("ZSET", ["ZADD", KEY, 1])])
def test_start_urls_in_a_set_or_a_sorted_set(project, redis_server, serve, kind, push):
    server = serve({"/one": page("one"), "/two": page("two")})
    for path in ("/one", "/two"):
        redis_server.client.execute_command(*push, server.url("a.test", path))

    run = project.crawl(settings={"FORAGER_STORE": redis_server.url, f"REDIS_START_URLS_AS_{kind}": True})

    assert paths(run.items) == ["/one", "/two"]
    assert not redis_server.client.exists(KEY)


def test_a_worker_that_joins_is_warned_if_it_overwrites_its_feed(project, redis_url, serve):
    may_answer = Event()
    server = serve({"/": lambda hit: may_answer.wait(60) and page("home")})
    settings = {"FORAGER_STORE": redis_url}
    (project.directory / "old.jl").write_text("{}\n")
    first = project.start_crawl(seeds=server.url("a.test"), settings=settings).until(lambda: server.hits)

    second = project.start("crawl", "forager", "-O", "old.jl", settings=settings)
    second.until(lambda: "append with -o instead of -O" in second.log)

    may_answer.set()
    assert "instead of -O" not in first.wait().succeeded().log
    second.wait().succeeded()
