"""How the add-on and its parts fit into a project that has components of its own."""

import gzip
import re

import pytest

from scrapy_forager.commands.web.server import Reply
from support.articles import SPIDERS
from support.crawls import ADDON
from support.sites import moved, page, paths, prose

STOCK = "scrapy.downloadermiddlewares.redirect."
ALONE = {
    "DOWNLOADER_MIDDLEWARES": {
        f"{STOCK}RedirectMiddleware": None,
        f"{STOCK}MetaRefreshMiddleware": None,
        "scrapy_forager.RedirectMiddleware": 580,
    },
    "ITEM_PIPELINES": {"scrapy_forager.DuplicatePipeline": 100},
}
REDIS = {
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
}
WITH_ADDON = ADDON | {"FORAGER_DEDUPE_FIELDS": "body"}
SITE = {
    "/": page("home", "/http", "/header", "/meta", "/script", "/gate", "/copy1", "/copy2"),
    "/http": moved("/a", 301),
    "/header": Reply("", headers={"Refresh": "0;url=/b"}),
    "/meta": Reply(
        gzip.compress(b'<html><meta http-equiv="refresh" content="0;url=/c">'),
        headers={"Content-Encoding": "gzip"},
    ),
    "/script": '<html><script>location.replace("/d")</script>',
    "/gate": lambda hit: page("gate") if "Cookie" in hit.headers else moved("/gate", **{"Set-Cookie": "a=b"}),
    **{f"/{name}": page(name) for name in "abcd"},
    **{f"/copy{n}": page("copy", text=prose("copy")) for n in (1, 2)},
}
EXPECTED = ["/", "/a", "/b", "/c", "/copy", "/d", "/gate"]


def found(run):
    return [path.rstrip("12") for path in paths(run.items)]


def warnings(run):
    return re.findall(r"\[scrapy_forager\S* WARNING: (.*)", run.log)


LISTINGS = {
    "alone": ALONE,
    "alone, before decompression": ALONE
    | {
        "DOWNLOADER_MIDDLEWARES": ALONE["DOWNLOADER_MIDDLEWARES"] | {"scrapy_forager.RedirectMiddleware": 600}
    },
    "beside the add-on": ADDON
    | ALONE
    | {"DOWNLOADER_MIDDLEWARES": {"scrapy_forager.RedirectMiddleware": 543}},
}


@pytest.mark.parametrize("settings", LISTINGS.values(), ids=LISTINGS)
def test_the_parts_listed_by_hand(new_project, serve, settings):
    run = new_project(SPIDERS | settings).crawl("articles", seeds=serve(SITE).url("a.test"))

    assert (found(run), warnings(run)) == (EXPECTED, [])


@pytest.mark.parametrize(("settings", "messages"), [(ALONE, 0), (WITH_ADDON, 1)], ids=["alone", "add-on"])
def test_beside_the_scheduler_of_scrapy_redis(new_project, serve, redis_url, settings, messages):
    project = new_project(SPIDERS | REDIS | settings | {"REDIS_URL": redis_url})

    run = project.crawl("articles", seeds=serve(SITE).url("a.test"))

    assert found(run) == EXPECTED
    assert run.stats["scheduler/dequeued/redis"] > len(EXPECTED)
    assert ["scrapy_redis.scheduler.Scheduler" in message for message in warnings(run)] == [True] * messages


OWN_CLASSES = """
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.dupefilters import RFPDupeFilter

class Filter(RFPDupeFilter):
    def request_seen(self, request):
        return request.url.endswith("/script") or super().request_seen(request)

class Redirects(RedirectMiddleware):
    def process_response(self, request, response):
        return response if request.url.endswith("/http") else super().process_response(request, response)
"""
CONFLICTS = {
    "a dupefilter": ({"DUPEFILTER_CLASS": "own.Filter"}, "own.Filter", "/d"),
    "a redirect subclass": (
        {"DOWNLOADER_MIDDLEWARES": {f"{STOCK}RedirectMiddleware": None, "own.Redirects": 600}},
        "own.Redirects",
        "/a",
    ),
    "a middleware that is turned off": (
        {"DOWNLOADER_MIDDLEWARES": {f"{STOCK}MetaRefreshMiddleware": None}},
        None,
        "/c",
    ),
}


@pytest.mark.parametrize(("settings", "named", "missing"), CONFLICTS.values(), ids=CONFLICTS)
def test_what_the_project_chose_stays_in_charge(new_project, serve, settings, named, missing):
    project = new_project(SPIDERS | WITH_ADDON | settings)
    (project.directory / "own.py").write_text(OWN_CLASSES)

    run = project.crawl("articles", seeds=serve(SITE).url("a.test"))

    assert [named in message for message in warnings(run)] == ([True] if named else [])
    assert missing not in found(run)
    assert found(run).count("/copy") == 1


MISTAKES = {
    "a misspelt setting": ({"FORAGER_DEDUP_FIELDS": "body"}, "FORAGER_DEDUPE_FIELDS"),
    "a store that is a file": ({"FORAGER_STORE": "run0_settings.py"}, "it is a file"),
    "a store among other files": ({"FORAGER_STORE": "."}, "it holds other files"),
    "a URL with a password": ({"FORAGER_STORE": "nonsense://ann:hunter2@127.0.0.1/"}, "nonsense://"),
}


@pytest.mark.parametrize(("settings", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_one_message(new_project, settings, cause):
    run = new_project(SPIDERS | ADDON | settings).start_crawl("kinds").wait()

    [error] = [line for line in run.log.splitlines() if "ERROR" in line]
    assert cause in error
    assert run.status == 1
    assert "Traceback" not in run.log
    assert "hunter2" not in run.log


@pytest.mark.parametrize("fields", ["body", "title,body"])
def test_the_forager_spider_compares_text_where_the_project_names_fields_of_its_own(
    new_project, serve, fields
):
    site = serve(SITE)

    run = new_project(ADDON | {"FORAGER_DEDUPE_FIELDS": fields}).crawl(
        "forager", seeds=site.url("a.test", "/")
    )

    assert found(run) == EXPECTED


ENRICHING = """
from datetime import date

class Pipeline:
    def process_item(self, item):
        item.update(text=item["text"].upper(), published=date(2020, 1, 2), digest=2**100, counts={1: 2})
        return item
"""


def test_a_page_is_stored_as_it_was_made_whatever_an_earlier_pipeline_puts_in(new_project, serve):
    project = new_project(
        ADDON | {"ITEM_PIPELINES": {"own.Pipeline": 1, "scrapy_forager.DuplicatePipeline": 2}}
    )
    (project.directory / "own.py").write_text(ENRICHING)

    run = project.crawl("forager", seeds=serve(SITE).url("a.test", "/"))

    assert found(run) == EXPECTED
    assert {item["digest"] for item in run.items} == {2**100}
    stored = project.ask("pages")
    assert paths(stored) == paths(run.items)
    assert not any("digest" in page or page["published"] or page["text"].isupper() for page in stored)
