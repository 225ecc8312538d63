import time

import psutil

from support.sites import page, paths, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
SLOW = "<i>a</i> " * 400_000


def workers_of(run):
    # A child that is just starting or ending has no command line, which `as_dict` gives as None.
    children = psutil.Process(run.process.pid).children()
    return [child for child in children if "pool_worker" in str(child.as_dict(["cmdline"]))]


def is_parsing(run):
    return any(worker.memory_info().rss > 120 * 2**20 for worker in workers_of(run))


def test_processes_give_the_items_of_an_inline_parse(new_project, serve):
    server = serve({"/": page("Home", "/long"), "/long": page("Long", "/end", text=prose("Long", 110_000))})
    runs = [
        new_project().crawl(seeds=server.url("site.test"), settings={"FORAGER_PARSE_PROCESSES": processes})
        for processes in (0, 2)
    ]
    inline, pooled = ([item | {"fetched_at": ""} for item in run.items] for run in runs)
    assert inline == pooled
    assert paths(pooled) == ["/", "/long"]


def test_a_worker_that_dies_costs_one_visit_and_no_stored_page(project, serve):
    site = {"/": page("Home", "/a"), "/a": page("A")}
    server, settings = serve(site), ALWAYS_DUE | {"FORAGER_PARSE_PROCESSES": 1}
    project.crawl(seeds=server.url("site.test"), settings=settings)
    site.update({"/": page("Home", "/a", "/b"), "/a": page("A", text=SLOW), "/b": page("B")})
    run = project.start_crawl(settings=settings)
    run.until(lambda: is_parsing(run))
    workers_of(run)[0].kill()
    assert paths(run.wait().succeeded().items) == ["/b"]
    answer = project.why(server.url("site.test", "/a"))
    assert answer["state"] == "stored"
    assert answer["history"][-1]["reason"].startswith("unreadable: its process died")


def test_no_worker_outlives_a_killed_crawl(project, serve):
    server = serve({"/": page("Home", text=SLOW)})
    run = project.start_crawl(seeds=server.url("site.test"), settings={"FORAGER_PARSE_PROCESSES": 1})
    run.until(lambda: is_parsing(run))
    [worker] = workers_of(run)
    run.kill()
    deadline = time.monotonic() + 30
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.01)
