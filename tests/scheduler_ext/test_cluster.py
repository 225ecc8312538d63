from threading import Event

import pytest

from support.articles import tree
from support.sites import answering, page, paths

KEY = "forager:start_urls"


@pytest.mark.parametrize(("kind", "push"), [("SET", ["SADD", KEY]), ("ZSET", ["ZADD", KEY, 1])])
def test_start_urls_in_a_set_or_a_sorted_set(project, redis_server, serve, kind, push):
    server = serve({"/one": page("one"), "/two": page("two")})
    for path in ("/one", "/two"):
        redis_server.client.execute_command(*push, server.url("a.test", path))

    run = project.crawl(settings={"FORAGER_STORE": redis_server.url, f"REDIS_START_URLS_AS_{kind}": True})

    assert paths(run.items) == ["/one", "/two"]
    assert not redis_server.client.exists(KEY)


def test_a_worker_that_joins_again_carries_on_its_feed(project, redis_url, serve):
    may_answer, pages = Event(), tree(30)
    site = answering(pages)
    server = serve(lambda hit: site(hit) if hit.host == "a.test" or may_answer.wait(60) else None)
    settings = {"FORAGER_STORE": redis_url}
    stays = project.start_crawl(seeds=server.url("slow.test", "/29"), settings=settings)
    stays.until(lambda: server.hits)
    command = ("crawl", "forager", "-a", f"seeds={server.url('a.test')}", "-O", "own.jl")

    project.start(*command, settings=settings | {"CLOSESPIDER_ITEMCOUNT": 3}).wait().succeeded()
    before = (project.directory / "own.jl").read_bytes()
    again = project.start(*command, settings=settings)
    again.until(lambda: "Joining the run" in again.log)
    may_answer.set()

    stays.wait().succeeded()
    again.wait().succeeded()
    assert before.count(b"\n") >= 3
    assert (project.directory / "own.jl").read_bytes().startswith(before)
