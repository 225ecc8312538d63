"""A watch with bounds of seconds."""

from contextlib import closing
from itertools import pairwise

from scrapy_forager.collection.status import summarise
from scrapy_forager.collection.why import explain
from scrapy_forager.store import open_for_reading
from support.sites import fetched, page, prose


def test_a_watch_returns_most_to_what_changes_and_says_so(project, serve):
    site = {
        "/": page("home", "/p/busy", "/p/calm", "/copy"),
        "/p/busy": lambda hit: page("busy", text=prose(str(hit.at))),
        "/p/calm": page("calm"),
        "/copy": page("calm"),
    }
    server = serve(site)
    settings = {"FORAGER_REVISIT_MIN": 0.3, "FORAGER_REVISIT_MAX": 6}
    watch = project.start_crawl(seeds=server.url("a.test"), watch=1, settings=settings)
    watch.until(lambda: fetched(server).count("/p/busy") >= 6).kill()

    with closing(open_for_reading(str(project.store), "forager")) as store:
        [status] = summarise(store)["sites"]
        busy, calm = (explain(store, server.url("a.test", path)) for path in ("/p/busy", "/"))
    table = project.start("forager", "status").wait().succeeded().out
    why = project.start("forager", "why", busy["url"]).wait().succeeded().out

    assert max(fetched(server).count(path) for path in ("/", "/p/calm", "/copy")) < 6
    times = [hit.at for hit in server.hits if hit.path == "/p/busy"]
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.3
    assert busy["changes_per_day"] > 3 * calm["changes_per_day"] > 0
    assert status["changes_per_day"] > busy["changes_per_day"]
    assert 0 < status["freshness"] < 1
    assert status["mean_age"] > 0
    assert (status["warning"], status["daily_quota"]) == (None, None)
    assert "changes a day" in table
    assert "about every" in why


def test_status_warns_of_a_site_whose_pages_have_all_gone(project, serve):
    site = {"/": page("home", "/a"), "/a": page("a")}
    server = serve(site)
    settings = {"FORAGER_REVISIT_MAX": 0}
    project.crawl(seeds=server.url("a.test"), settings=settings)
    site.clear()
    project.fail_to_crawl(settings=settings)

    assert "a.test: stopped yielding" in project.start("forager", "status").wait().succeeded().out
