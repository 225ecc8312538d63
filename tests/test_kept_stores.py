"""A store of any released format opens whole. keep_store.py makes the folder for a new format."""

import json
import shutil
from types import SimpleNamespace

import pytest

from scrapy_forager.model.items import PageItem
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.format import VERSION
from support import kept

VERSIONS = sorted(folder.name for folder in kept.FOLDER.glob("[0-9]*"))
# All that the migration changes in the records of format 1. None deletes.
NEW_METADATA = {
    "http://news.test/story": {"etag": None},
    "http://news.test/story?view=1": {"hop": "canonical"},
    "http://news.test/old": {"hop": "HTTP 301"},
    "http://news.test/script": {"hop": "js"},
}


@pytest.fixture(params=[f"{version}-{kind}" for version in VERSIONS for kind in ("sqlite", "redis")])
def store(request, tmp_path):
    """A copy of a kept store, with its site and what was read from it when it was made."""
    version, kind = request.param.split("-")

    def read(name):
        return json.loads((kept.FOLDER / version / f"{name}.json").read_text())

    if kind == "sqlite":
        location = str(shutil.copytree(kept.FOLDER / version / "sqlite", tmp_path / "kept"))
    else:
        redis = request.getfixturevalue("redis_server")
        kept.load_redis(redis.client, read("redis"))
        location = redis.url
    return SimpleNamespace(location=location, version=version, site=read("site"), **read(f"expected-{kind}"))


def as_far_as(expected, found):
    """`found`, less the fields that later releases have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(expected[name], found[name]) for name in expected if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return found


def test_the_present_format_has_a_kept_store():
    assert str(VERSION) in VERSIONS


@pytest.mark.parametrize("is_opened", [False, True], ids=["as it was kept", "once a crawl has opened it"])
def test_every_record_reads_back_and_the_commands_answer(store, project, is_opened):
    def ask(*arguments):
        return project.ask(*arguments, "--store", store.location)

    for spider, held in store.records.items() if is_opened else ():
        open_for_crawl(store.location, spider).close()
        if store.version == "1":
            held["facts"]["order"] = None  # the next run rates the hosts anew
    for record in store.records["forager"]["entries"].values() if store.version == "1" else ():
        if new := NEW_METADATA.get(record["url"]):
            metadata = json.loads(record["memo"] or "{}") | new
            record["memo"] = json.dumps({name: v for name, v in metadata.items() if v is not None})

    status, orders = ask("status")

    assert as_far_as(store.records, kept.records(store.location)) == store.records
    assert as_far_as(store.pages, {page["url"]: page for page in ask("pages")}) == store.pages
    assert all(page.keys() >= PageItem.__annotations__.keys() for page in ask("pages"))
    assert as_far_as(store.seeds, ask("seeds", "list")) == store.seeds
    assert status.keys() >= store.status.keys()
    assert (status["counts"], orders["counts"]["queued"]) == (store.status["counts"], 1)
    for url, answer in store.why.items():
        # Format 1's release showed a turn that robots.txt had blocked as a visit.
        answer["history"] = [visit for visit in answer["history"] if visit["state"] != "blocked"]
        assert as_far_as(answer, ask("why", url)[0]) == answer
    ask("index", "-s", "FORAGER_SEARCH_DIR=index")
    assert [hit["title"] for hit in ask("search", "新闻", "-s", "FORAGER_SEARCH_DIR=index")] == ["New 新闻"]
    ask("report", "-o", "report.html")
    report = (project.directory / "report.html").read_text()
    assert [words for words in ("news.test/story", "HTTP 301", "Canonical link") if words not in report] == []


def test_the_crawls_resume_and_finish(store, project, serve):
    # The original is not sent again, so it is the kept text that catches the reprint.
    # A page of format 1 is asked for whole, to which 304 is no answer.
    status, expected_conditions = (500, []) if store.version == "1" else (304, ['"1"'])
    # Words of its own make a page of the same site distinct, so the reprint goes without its last ones.
    site = json.loads(json.dumps(store.site).replace(" The end.", "").replace("</p><p>The end.", ""))
    server = serve(kept.answering(site | {"news.test/story": {"status": status}}))
    options = {"settings": kept.SETTINGS | {"FORAGER_STORE": store.location}, "prepare": kept.through(server)}
    records = store.records["forager"]["entries"].values()
    unvisited = [record["url"] for record in records if record["state"] == "queued" and not record["history"]]

    pages = project.crawl(**options)
    conditions = [hit.headers.get("If-None-Match") for hit in server.hits if hit.path == "/story"]
    orders = project.crawl("orders", **options)

    assert [run.stats["finish_reason"] for run in (pages, orders)] == ["finished", "finished"]
    expected = [(url, "new") for url in (*unvisited, "http://news.test/submitted")]
    if store.version == "1":  # its text lacked the label of a button
        expected.append(("http://news.test/library", "changed"))
    assert sorted((item["url"], item["change"]) for item in pages.items) == sorted(expected)
    assert unvisited
    assert conditions
    # It may also be asked whether its site is alive.
    assert list(filter(None, conditions)) == expected_conditions
    [reprint] = project.ask("why", "http://news.test/reprint", "--store", store.location)
    assert (reprint["state"], reprint["target"]) == ("duplicate", "http://news.test/story")
    [post] = [hit for hit in server.hits if hit.method == "POST"]
    assert (post.path, post.body, post.headers["X-Shop"]) == ("/order", b"item=7", "kept")
    assert orders.items == [{"intact": True, "note": "kept"}]
