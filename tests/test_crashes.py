"""A run that is cut short, in any way, is resumed with nothing lost."""

import csv
import resource
import signal
import stat
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from support.articles import SPIDERS, tree
from support.crawls import ADDON, json_lines
from support.shop import Shop
from support.sites import Stalling, answering, fetched, paths

PROJECT = SPIDERS | ADDON | {"FORAGER_DEDUPE_FIELDS": "body", "LOG_LEVEL": "INFO"}


def test_kills_at_random_moments():
    benchmark = Path(__file__).parents[1] / "benchmarks" / "kills.py"

    run = subprocess.run(
        [sys.executable, benchmark, "--kills", "2"], capture_output=True, text=True, check=False
    )

    assert run.returncode == 0, run.stdout + run.stderr


def test_ctrl_c_and_budgets_repeat_only_the_start_page(new_project, serve):
    site = Stalling(answering(pages := tree(90)), after=10)
    project, server = new_project(PROJECT | {"FORAGER_STORE": None, "JOBDIR": "job"}), serve(site)
    crawl = partial(project.start_crawl, "articles", seeds=server.url("a.test"), feed="all.csv")

    run = crawl().until(site.stalled.is_set)
    run.signal(signal.SIGINT).until(lambda: "Closing spider" in run.log)
    site.go.set()
    runs = [run.wait(), crawl(settings={"CLOSESPIDER_ITEMCOUNT": 10}).wait(), crawl().wait()]

    assert [run.succeeded().stats["finish_reason"] for run in runs] == [
        "shutdown",
        "closespider_itemcount",
        "finished",
    ]
    assert Counter(fetched(server)) == dict.fromkeys(pages, 1) | {"/": 3}
    with (project.directory / "all.csv").open(newline="") as feed:
        assert paths(csv.DictReader(feed)) == sorted([*pages, "/", "/"])
    assert (project.directory / "job" / "forager").is_dir()


def test_the_login_comes_before_the_stored_queue(new_project, serve):
    shop, stalls = Shop(orders=60), {}
    project, server = new_project(PROJECT), serve(lambda hit: stalls.get(hit.path, shop)(hit))
    crawl = partial(project.start_crawl, "account", site=server.url("shop.test", ""), feed="all.jl")
    crawl(settings={"CLOSESPIDER_PAGECOUNT": 8}).wait().succeeded()
    # This run dies in its own resume phase, and leaves steps of that in the store.
    stalls["/account"] = stall = Stalling(shop, after=0)
    crawl().until(stall.stalled.is_set).kill()
    stall.go.set()
    server.hits.clear()

    run = crawl().wait().succeeded()

    assert [(hit.method, hit.path) for hit in server.hits[:3]] == [
        ("GET", "/login"),
        ("POST", "/login"),
        ("GET", "/account"),
    ]
    items = json_lines(project.directory / "all.jl")
    assert {item["cookie"] for item in items} == {"user=ann"}
    assert len({item["page"] for item in items}) == 61
    assert "Resuming" in run.log


def test_requests_in_memory_make_the_next_run_start_over(new_project, serve):
    project, seeds = new_project(PROJECT), serve(pages := tree(60)).url("a.test")
    project.crawl("lambdas", seeds=seeds, settings={"CLOSESPIDER_PAGECOUNT": 5})

    run = project.crawl("lambdas", seeds=seeds)

    assert paths(run.items) == sorted(pages)
    assert "starts from the beginning" in run.log


def test_a_spider_that_names_its_own_end_starts_afresh(new_project, serve):
    project, seeds = new_project(PROJECT), serve(pages := tree(10)).url("a.test")

    runs = [project.crawl("own-reason", seeds=seeds) for _ in range(2)]

    assert [paths(run.items) for run in runs] == [sorted(pages)] * 2


def test_a_budget_ends_an_endless_start(new_project, serve):
    project = new_project(PROJECT | {"FORAGER_DEDUPE_FIELDS": None, "CLOSESPIDER_PAGECOUNT": 3})
    seeds = f"seeds={serve(lambda hit: answering({hit.path: 'ok'})(hit)).url('a.test')}"

    first, second = (
        project.start("crawl", "endless", "-a", seeds, "-O", "all.jl").wait().succeeded() for _ in range(2)
    )

    fed = {item["url"] for item in json_lines(project.directory / "all.jl")}
    assert [run.stats["finish_reason"] for run in (first, second)] == ["closespider_pagecount"] * 2
    assert len(fed) >= first.stats["item_scraped_count"]


LIMIT = 400_000
FULL_DISKS = {
    "the store": ("articles", 0, {}),
    "the store of the forager spider": ("forager", 0, {"FORAGER_DEDUPE_FIELDS": "text"}),
    "the feed": ("articles", LIMIT - 3000, {}),
    "the feed, without asyncio": (
        "articles",
        LIMIT - 3000,
        {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    ),
}


@pytest.mark.parametrize(("spider", "filled", "settings"), FULL_DISKS.values(), ids=FULL_DISKS)
def test_a_full_disk(new_project, serve, spider, filled, settings):
    project, seeds = new_project(PROJECT | settings), serve(pages := tree(80)).url("a.test")
    feed = project.directory / "all.jl"
    feed.write_text(f'"{"x" * filled}"\n')
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (LIMIT, LIMIT))

    full = project.start_crawl(spider, seeds=seeds, feed=feed, prepare=limit).wait()
    project.crawl(spider, seeds=seeds, feed=feed)

    [error] = [line for line in full.log.splitlines() if "ERROR:" in line]
    assert str(feed if filled else project.store) in error
    assert "the next run resumes it" in error
    assert "Traceback" not in full.log
    assert full.status == 1
    assert set(paths(json_lines(feed)[1:])) == set(pages)


def test_a_store_in_use_is_refused_private_and_free_after_a_kill(new_project, serve):
    site = Stalling(answering(pages := tree(30)), after=3)
    project, server = new_project(), serve(site)
    seeds = f"http://ann:hunter2@a.test:{server.port}/"
    first = project.start_crawl(seeds=seeds).until(site.stalled.is_set)

    second = project.start_crawl(seeds=seeds).wait()
    modes = {stat.S_IMODE(path.stat().st_mode) for path in project.store.iterdir()}
    answers = project.ask("status") + project.ask("why", seeds) + project.ask("why", f"{seeds}1")
    first.kill()
    site.go.set()
    third = project.crawl(seeds=seeds)

    assert second.status == 1
    assert second.log.count("is in use by another crawl") == 1
    assert "Traceback" not in second.log
    assert (stat.S_IMODE(project.store.stat().st_mode), modes) == (0o700, {0o600})
    assert "hunter2" not in f"{answers}{first.log}{second.log}{third.log}"
    assert set(paths(first.items + third.items)) == set(pages)
