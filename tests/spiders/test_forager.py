import csv
import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from scrapy_forager.commands.web.server import Reply
from support.sites import fetched, page, paths, prose


def codes(project, server, *paths):
    answers = (project.why(server.url("a.test", path)) for path in paths)
    return [f"{answer['state']} {answer['reason'].partition(':')[0]}" for answer in answers]


def test_the_item(project, serve):
    head = '<meta property="article:published_time" content="2024-05-06T07:08:09Z">'
    server = serve({"/": page("Home", "/a"), "/a": page("A story", head=head)})

    item = project.crawl(seeds=server.url("a.test")).items[1]

    assert datetime.fromisoformat(item.pop("fetched_at")).utcoffset() == timedelta(0)
    assert item.pop("published").startswith("2024-05-06T07:08:09")
    assert item == {
        "url": server.url("a.test", "/a"),
        "status": 200,
        "depth": 1,
        "title": "A story",
        "text": f"A story\n{prose('A story')}",
        "language": "en",
        "change": "new",
        "redirects": [],
        "headline": "A story",
        "description": None,
        "author": None,
        "modified": None,
        "page_type": "content",
        "rendered": False,
        "reason": None,
    }
    assert server.hits[0].headers["User-Agent"].startswith("forager/")


def test_odd_links_and_pages_cost_no_other_page(project, serve):
    odd = {
        "/empty": Reply(""),
        "/binary": Reply(bytes(range(256)) * 50),
        "/charset": Reply(page("charset"), headers={"Content-Type": "text/html; charset=nonsense"}),
        "/gbk": Reply(
            page("地铁", text="北京地铁").encode("gbk"), headers={"Content-Type": "text/html; charset=gbk"}
        ),
        "/deep": "<div>" * 20_000 + prose("deep"),
        "/gzip": Reply("not gzip", headers={"Content-Encoding": "gzip"}),
        "/json": Reply("{}", headers={"Content-Type": "application/json"}),
        "/large": Reply("x" * 600_000),
        "/a|b%20c": page("pipe"),
    }
    links = [
        "http://[bad",
        "http://a.test:99999/",
        "javascript:x()",
        "mailto:a@a.test",
        "/x/../a",
        "/%61",
        "/a#b",
    ]
    server = serve({"/": page("home", *links, *odd), "/a": page("a"), **odd})

    run = project.crawl(seeds=server.url("a.test"), settings={"DOWNLOAD_MAXSIZE": 500_000})

    assert paths(run.items) == ["/", "/a", "/a|b%20c", "/binary", "/charset", "/gbk"]
    assert fetched(server).count("/a") == 1
    assert "地铁" in [item["title"] for item in run.items]
    assert codes(project, server, "/deep", "/empty", "/json", "/large", "/gzip") == [
        "skipped too-deeply-nested",
        "skipped thin",
        "skipped not-html",
        "skipped too-large",
        "failed unreadable",
    ]


def test_what_a_page_asks_of_crawlers(project, serve):
    def robots(value, name="robots"):
        return f'<meta name="{name}" content="{value}">'

    site = {
        "/noindex": page("1", "/via-noindex", head=robots("NOINDEX")),
        "/nofollow": page("2", "/not-1", head=robots("nofollow", "forager")),
        "/header": Reply(page("3", "/not-2"), headers={"X-Robots-Tag": "none"}),
        "/others": Reply(
            page("4", head=robots("noindex", "otherbot")), headers={"X-Robots-Tag": "otherbot: none"}
        ),
        "/rel": page("5", text='<a rel="ugc nofollow" href="/not-3">x</a><a rel=nofollow href="/both">y</a>'),
        "/late": page("6", "/later"),
    }
    rest = {"/via-noindex": page("7"), "/later": page("8", "/both"), "/both": page("9")}
    server = serve({"/": page("home", *site), **site, **rest})

    run = project.crawl(seeds=server.url("a.test"))

    assert paths(run.items) == sorted(["/", "/nofollow", "/others", "/rel", "/late", *rest])
    assert not [path for path in fetched(server) if path.startswith("/not")]
    assert codes(project, server, "/header", "/not-3", "/never") == [
        "skipped noindex",
        "skipped nofollow",
        "unknown not-seen",
    ]


def test_a_duplicate_is_explained_and_its_links_are_followed(project, serve):
    server = serve(
        {
            "a.test/": page("story", "http://b.test:{port}/"),
            "b.test/": page("story", "/only-here", text=prose("story") + " Reprinted by kind permission."),
            "/only-here": page("other"),
        }
    )

    run = project.crawl(seeds=server.url("a.test"), scope="any")

    answer = project.why(server.url("b.test"))
    assert [item["title"] for item in run.items] == ["story", "other"]
    assert (answer["state"], answer["target"]) == ("duplicate", server.url("a.test"))
    assert 0.9 < answer["similarity"] < 1


def test_a_page_within_the_depth_limit_is_reached_although_the_long_way_was_found_first(project, serve):
    server = serve(
        {
            "/": page("home", "/long1", "/short"),
            "/short": Reply(page("short", "/meet"), delay=1.5),
            "/long1": page("long1", "/long2"),
            "/long2": page("long2", "/meet"),
            "/meet": page("meet", "/within"),
            "/within": page("within", "/beyond"),
            "/beyond": page("beyond"),
        }
    )

    run = project.crawl(seeds=server.url("a.test"), settings={"DEPTH_LIMIT": 3})

    assert paths(run.items) == ["/", "/long1", "/long2", "/meet", "/short", "/within"]
    assert codes(project, server, "/beyond") == ["skipped too-deep"]


def test_later_runs_remember_the_arguments_and_take_up_what_new_ones_allow(project, serve):
    site = {"/a": page("a", "/a/deep"), "/a/deep": page("deep"), "/old": page("old")}
    server = serve({"/": page("home", "/a", "/old"), **site})

    limited = project.crawl(seeds=server.url("a.test"), deny="/old", settings={"DEPTH_LIMIT": 1})
    deeper = project.crawl()
    wider = project.crawl(seeds=server.url("a.test"))
    nothing_new = project.crawl()

    runs = [paths(run.items) for run in (limited, deeper, wider, nothing_new)]
    assert runs == [["/", "/a"], ["/a/deep"], ["/old"], []]
    assert len(fetched(server)) == 4


def test_a_csv_feed_holds_no_formula(project, serve):
    server = serve({"/": page("=1+1")})

    project.crawl(seeds=server.url("a.test"), feed="pages.csv")

    with (project.directory / "pages.csv").open() as file:
        [row] = csv.DictReader(file)
    assert (row["title"], json.loads(row["redirects"])) == ("'=1+1", [])


SEED = {"seeds": "http://a.test/"}
BAD_INPUT = {
    "no seeds": ({}, {}, "There are no seeds"),
    "a bad URL": ({"seeds": "htp://a.test"}, {}, "'htp://a.test', is not an http or https URL"),
    "a misspelt argument": ({"seed": "http://a.test/"}, {}, "Did you mean seeds?"),
    "an unknown scope": (SEED | {"scope": "domian"}, {}, "Did you mean domain?"),
    "a bad pattern": (SEED | {"allow": "("}, {}, "`allow` is not a regular expression"),
    "an unknown order": (SEED, {"FORAGER_ORDER": "page-rank"}, "Did you mean pagerank?"),
    "a misspelt setting": (SEED, {"FORAGER_STOER": "x"}, "Did you mean FORAGER_STORE?"),
    "a bad value": (SEED, {"FORAGER_DEDUPE_THRESHOLD": "80"}, "FORAGER_DEDUPE_THRESHOLD must be a number"),
    "an unwritable store": (SEED, {"FORAGER_STORE": "/proc/store"}, "/proc/store cannot be written"),
    "a folder of other files": (SEED, {"FORAGER_STORE": "."}, "is not a forager store"),
    "a file": (SEED, {"FORAGER_STORE": "kept.jl"}, "is not a forager store"),
}


def assert_refused(run, message):
    assert run.status == 1
    [error] = [line for line in run.log.splitlines() if "ERROR" in line]
    assert message in error
    assert "Traceback" not in run.log


@pytest.mark.parametrize(("arguments", "settings", "message"), BAD_INPUT.values(), ids=BAD_INPUT)
def test_bad_input_gets_one_message_and_harms_nothing(project, arguments, settings, message):
    feed = project.directory / "kept.jl"
    feed.write_text("{}\n")
    options = [f"-a{name}={value}" for name, value in arguments.items()]

    assert_refused(project.start("crawl", "forager", "-O", feed, *options, settings=settings).wait(), message)

    assert feed.read_text() == "{}\n"
    assert not project.store.exists()


STORES = {
    "newer": ("PRAGMA user_version = 99", "upgrade scrapy-forager"),
    "another program's": ("PRAGMA application_id = 1", "is not a forager store"),
    "not a database": (None, "is not a forager store"),
}


@pytest.mark.parametrize(("change", "message"), STORES.values(), ids=STORES)
def test_a_store_that_is_not_ours_is_refused_untouched(project, serve, change, message):
    project.crawl(seeds=serve({"/": page("home")}).url("a.test"))
    [file] = project.store.glob("*.sqlite3")
    if change:
        with closing(sqlite3.connect(file)) as database:
            database.execute(change)
    else:
        file.write_text("some notes, long enough to be taken for a header " * 5)
    before = {path: path.read_bytes() for path in project.store.iterdir()}

    assert_refused(project.start_crawl().wait(), message)
    status = project.start("forager", "status").wait()

    assert status.status == 1
    assert message in status.log
    assert {path: path.read_bytes() for path in project.store.iterdir()} == before


def test_a_page_that_turns_into_a_copy_says_nothing_more(project, serve):
    head = "<meta name=author content=Ada><meta name=date content=2024-05-06>"
    site = {"/": page("Home", "/a", "/b"), "/a": page("A story", head=head), "/b": page("Another", head=head)}
    always_due = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
    project.crawl(seeds=serve(site).url("a.test"), settings=always_due)
    site["/b"] = site["/a"]

    [item] = project.crawl(settings=always_due).items

    assert item["change"] == "gone"
    assert [item[name] for name in ("published", "headline", "author", "page_type")] == [None] * 4
