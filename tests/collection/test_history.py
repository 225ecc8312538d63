"""The change log and earlier versions, through real crawls."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from threading import Event

import pytest

from scrapy_forager import Collection
from scrapy_forager.commands.web.server import Reply
from scrapy_forager.model.records import Batch, LogEntry
from scrapy_forager.store import open_for_crawl
from support.sites import moved, page, paths, prose


def priced(price, more=""):
    return page("price", text=f"{prose('a')} It costs {price} euros. {prose('b')}{more}")


def told(changes):
    return sorted((paths([one])[0], one["change"], one["reason"]) for one in changes)


def texts(pages):
    return {one["url"]: one["text"] for one in pages}


@pytest.mark.parametrize("kind", ["sqlite", "redis", "redis with files"])
def test_a_mirror_misses_nothing_and_the_past_is_kept(project, serve, request, tmp_path, kind):
    location = str(project.store) if kind == "sqlite" else request.getfixturevalue("redis_url")
    settings = {"FORAGER_STORE": location, "FORAGER_VERSIONS": 2, "FORAGER_FIELDS": ["diff"]}
    settings |= {"FORAGER_TEXT_DIR": str(tmp_path / "texts")} if "files" in kind else {}
    site = {f"/{name}": page(name) for name in ("dead", "hidden", "copy", "old", "same")}
    site |= {"/price": priced(10)}
    site["/"] = page("home", *site)
    server = serve(site)
    url = server.url("a.test", "/price")
    project.crawl(seeds=server.url("a.test"), settings=settings)
    with Collection(location) as collection:
        first, at_first = list(collection.changes()), texts(collection.pages())
        assert told(first) == [(path, "new", None) for path in sorted(site)]
        site |= {"/price": priced(12), "/dead": Reply("", 410), "/copy": page("same")}
        site |= {"/hidden": page("hidden", head="<meta name=robots content=noindex>")}
        site |= {"/old": moved("/renamed", 301), "/renamed": page("old")}

        run = project.crawl(refresh=1, settings=settings)

        second, at_second = list(collection.changes(first[-1].at)), texts(collection.pages())
        assert [row[:2] for row in told(second)] == [
            *(("/copy", "gone"), ("/dead", "gone"), ("/hidden", "gone"), ("/old", "gone")),
            *(("/price", "changed"), ("/renamed", "new")),
        ]
        assert {("/hidden", "gone", "noindex"), ("/old", "gone", "permanent")} < set(told(second))
        [diff] = filter(None, (change.diff for change in second))
        assert [line[0] for line in diff.splitlines()[2:] if "It costs" in line] == ["-", "+"]
        assert [item["diff"] for item in run.items if item["diff"]] == [diff] == [collection.page(url).diff]
        assert texts(collection.pages(at=first[-1].at)) == at_first
        assert list(collection.pages(at="1d")) == []
        assert collection.latest_changes(2, before=second[1].at) == [second[0], first[-1]]
        assert [one.title for one in collection.versions(server.url("a.test", "/dead"))] == ["dead"]

        for price in (14, 16):
            site |= {"/price": priced(price), "/dead": page("dead")}
            project.crawl(refresh=1, settings=settings)

        assert [one.text.partition("costs ")[2][:2] for one in collection.versions(url)] == ["16", "14", "12"]
        assert texts(collection.pages(at=second[-1].at)) == at_second
        assert collection.page(url, at=first[-1].at) is None
        log = list(map(dict, collection.changes()))
    project.ask("copy", tmp_path / "copy", "--store", location)
    assert project.ask("changes", "--store", tmp_path / "copy") == log
    asked = project.start("forager", "pages", "--at", first[-1].at, "--store", tmp_path / "copy").wait()
    assert len(asked.out.splitlines()) == len(first) - 1
    assert f"no longer kept: 1, such as '{url}'" in asked.log
    if "files" in kind:
        assert len(list(tmp_path.glob("texts/*/*"))) == 5 + 5 + 1  # documents, versions, links


def test_noise_makes_no_version_and_leaves_the_latest_diff(project, serve):
    numbers, price = count(), 10
    server = serve({"/": lambda hit: priced(price, f"</p><p>Request {next(numbers)}")})
    project.crawl(seeds=server.url("a.test"))
    price = 12
    for _ in range(2):
        project.crawl(refresh=1)
    with Collection(project.store) as collection:
        _, edit = collection.changes()
        assert [one.diff for one in collection.versions(edit.url)] == [edit.diff, None]
        assert "costs 12" in edit.diff


def test_a_mirror_that_goes_by_its_clock_waits_for_a_commit_that_has_taken_its_time(tmp_path):
    has_time, has_answer = Event(), Event()
    with closing(open_for_crawl(str(tmp_path), "forager")) as store, ThreadPoolExecutor(1) as thread:
        store.commit(Batch(crawl_state={"spec": {}}), max)
        write = store._write_history

        def write_and_stall(batch):
            write(batch)
            has_time.set()
            has_answer.wait(0.3)

        store._write_history = write_and_stall
        thread.submit(store.commit, Batch(changes=[LogEntry(1, "http://a/", "new")]), max)
        has_time.wait()
        with Collection(tmp_path) as collection:
            called_at, seen = datetime.now(UTC), list(collection.changes())
            has_answer.set()
            assert (len(seen), list(collection.changes(called_at))) == (1, [])
