"""After an interruption, the same command leaves one valid feed with the whole run's items."""

import csv
import gzip
import json
import xml.etree.ElementTree as ET

import pytest

from support.articles import SPIDERS, tree
from support.crawls import ADDON, json_lines
from support.sites import Stalling, answering, paths

PAGES = tree(60)
CUT_SHORT = {"CLOSESPIDER_ITEMCOUNT": 10}


def rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


READERS = {
    "jl": json_lines,
    "csv": rows,
    "json": lambda path: json.loads(path.read_bytes()),
    "xml": lambda path: [{"url": item.findtext("url")} for item in ET.parse(path).getroot()],
}


@pytest.fixture
def crawl(project, serve):
    """Crawl into a feed until the spider closes, or, as `crawl.killed`, until a kill."""
    site = Stalling(answering(PAGES), after=25)
    seeds = f"seeds={serve(site).url('a.test')}"

    def start(option, name, **settings):
        return project.start("crawl", "forager", "-a", seeds, option, name, settings=settings)

    def to_end(option, name, **settings):
        site.go.set()
        return start(option, name, **settings).wait().succeeded()

    def killed(option, name):
        run = start(option, name).until(site.stalled.is_set)
        run.until(lambda: project.ask("status")[0]["counts"]["stored"] >= 10).kill()

    to_end.killed = killed
    return to_end


@pytest.mark.parametrize("option", ["-o", "-O"])
@pytest.mark.parametrize("kind", READERS)
def test_a_run_in_three_parts(project, crawl, kind, option):
    for settings in (CUT_SHORT, CUT_SHORT, {}):
        crawl(option, f"pages.{kind}", **settings)

    assert paths(READERS[kind](project.directory / f"pages.{kind}")) == sorted(PAGES)


@pytest.mark.parametrize("option", ["-o", "-O"])
@pytest.mark.parametrize("kind", ["jl", "csv", "json"])
def test_a_kill_in_the_middle_of_an_item(project, crawl, kind, option):
    feed = project.directory / f"pages.{kind}"
    crawl.killed(option, feed)
    with feed.open("ab") as file:
        file.write(b'{"url": "http://half\nof it')

    crawl(option, feed)

    assert set(paths(READERS[kind](feed))) == set(PAGES)


@pytest.mark.parametrize("is_killed", [False, True], ids=["stopped", "killed"])
def test_rows_of_others_are_never_touched(project, crawl, is_killed):
    feed = project.directory / "pages.csv"
    own = b'name,size\r\n27" monitor,1\r\n' + b"cable,2\r\n" * 999
    feed.write_bytes(own)
    crawl.killed("-o", feed) if is_killed else crawl("-o", feed, **CUT_SHORT)
    feed.write_bytes(before := feed.read_bytes() + own)

    crawl("-o", feed)

    assert before.startswith(own)
    assert feed.read_bytes().startswith(before)
    assert all(f"{path},200,".encode() in feed.read_bytes() for path in PAGES)
    assert feed.read_bytes().count(b"url,status") == 1


def test_a_file_that_has_taken_the_place_of_the_feed_is_only_added_to(project, crawl):
    feed = project.directory / "pages.jl"
    crawl.killed("-o", feed)
    feed.write_text(own := json.dumps({"url": "http://own.test/" + "x" * 100_000}))

    crawl("-o", feed)

    assert json_lines(feed)[0] == json.loads(own)


def test_a_new_run_overwrites(project, crawl):
    crawl("-O", "pages.jl")
    crawl("-O", "pages.jl")

    assert json_lines(project.directory / "pages.jl") == []


def test_a_feed_that_cannot_be_carried_on_is_put_aside(project, crawl):
    packed = {
        "format": "jl",
        "overwrite": True,
        "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
    }

    crawl("-s", "LOG_LEVEL=INFO", FEEDS={"pages.gz": packed}, **CUT_SHORT)
    run = crawl("-s", "LOG_LEVEL=INFO", FEEDS={"pages.gz": packed})

    parts = [gzip.decompress((project.directory / name).read_bytes()) for name in ("1-pages.gz", "pages.gz")]
    assert paths(map(json.loads, b"".join(parts).splitlines())) == sorted(PAGES)
    assert "That file is now 1-pages.gz" in run.log


def test_an_existing_spider_keeps_its_columns(new_project, serve):
    project = new_project(SPIDERS | ADDON | {"FEED_EXPORT_ENCODING": "utf-8-sig"})
    command = ("crawl", "articles", "-a", f"seeds={serve(PAGES).url('a.test')}", "-O", "pages.csv")
    project.start(*command, settings=CUT_SHORT).wait().succeeded()

    project.start(*command, settings={"ITEM_PIPELINES": {"support.articles.Reversing": 1}}).wait().succeeded()

    assert set(paths(rows(project.directory / "pages.csv"))) == set(PAGES)


def test_a_feed_that_cannot_be_opened_stops_the_crawl(project, serve):
    (project.directory / "pages.jl").mkdir()

    run = project.start_crawl(seeds=serve(PAGES).url("a.test"), feed="pages.jl").wait()

    assert run.status == 1
    assert "pages.jl cannot be written: Is a directory." in run.log
