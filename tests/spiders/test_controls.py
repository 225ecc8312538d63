"""An owner's controls: `refresh`, `keep` and FORAGER_OBEY_ROBOTS_META."""

from collections import Counter
from datetime import datetime
from itertools import count

import pytest

from scrapy_forager.commands.web.server import Reply
from scrapy_forager.errors import ForagerError
from scrapy_forager.spiders.forager import ForagerSpider
from support.sites import Stalling, answering, fetched, moved, page, paths, prose

NOINDEX, NOFOLLOW = (f'<meta name="robots" content="{word}">' for word in ("noindex", "nofollow"))
STORIES = [f"/story-{name}" for name in "abcdefghijkl"]


def changes(*runs):
    return sorted((paths([item])[0], item["change"]) for run in runs for item in run.items)


def stories():
    return {"/": page("Home", *STORIES)} | {path: page(path) for path in STORIES}


def visits(server, site):
    """Less the made-up addresses that show what a missing page looks like."""
    return Counter(path for path in fetched(server) if path in site)


def with_lying_tag(html):
    return lambda hit: (
        Reply("", 304) if hit.headers.get("If-None-Match") else Reply(html, headers={"ETag": '"1"'})
    )


def test_refresh_visits_every_known_url_once_and_trusts_no_validator(project, serve):
    site = {
        "/": page("Home", "/a", "/copy", "/old", "/dead", "/draft", "/map.xml", "/denied", "/busy"),
        "/a": with_lying_tag(page("A")),
        "/b": page("B"),
        "/copy": page("B"),
        "/old": moved("/b", 301),
        "/dead": Reply("", 404),
        "/draft": page("Draft", head=NOINDEX),
        "/map.xml": Reply("<urlset></urlset>", headers={"Content-Type": "application/xml"}),
        "/denied": page("Denied"),
        "/busy": Reply("", 404, {"Retry-After": "9000"}),
    }
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), deny="denied")
    site["/a"] = with_lying_tag(page("A", text=prose("edited")))
    for expected in ([("/a", "changed")], []):
        server.hits.clear()
        assert changes(project.crawl(refresh=1)) == expected
        assert visits(server, site) == Counter(site.keys() - {"/denied", "/busy"})


def test_an_interrupted_refresh_goes_on_and_a_complete_one_starts_anew(project, serve):
    server = serve(site := stories())
    project.crawl(seeds=server.url("a.test"))
    server.hits.clear()
    project.crawl(refresh=1, settings={"CLOSESPIDER_PAGECOUNT": 4, "CONCURRENT_REQUESTS": 1})
    assert 0 < len(visits(server, site)) < len(site)
    assert "Going on with the last refresh" in project.crawl(refresh=1).log
    assert visits(server, site) == Counter(site.keys())
    project.crawl(refresh=1)
    assert set(visits(server, site).values()) == {2}


def test_workers_share_one_refresh(new_project, serve, redis_url):
    project, site = new_project(), stories()
    answer, shared = Stalling(answering(site), 6), {"FORAGER_STORE": redis_url}
    server = serve(lambda hit: answer(hit) if len(project.runs) > 1 else answering(site)(hit))
    project.crawl(seeds=server.url("a.test"), settings=shared)
    site["/story-c"] = page("/story-c", text=prose("edited"))
    server.hits.clear()
    first = project.start_crawl(refresh=1, settings=shared).until(answer.stalled.is_set)
    second = project.start_crawl(refresh=1, settings=shared)
    second.until(lambda: "Joining the run" in second.log)
    answer.go.set()
    assert changes(first.wait().succeeded(), second.wait().succeeded()) == [("/story-c", "changed")]
    assert visits(server, site) == Counter(site.keys())


def test_a_watch_begins_with_the_refresh(project, serve):
    server = serve(site := stories())
    project.crawl(seeds=server.url("a.test"))
    site["/story-c"] = page("/story-c", text=prose("edited"))
    run = project.start_crawl(refresh=1, watch=1)
    run.until(lambda: min(visits(server, site).values()) == 2).signal(2).wait()
    assert changes(run) == [("/story-c", "changed")]


@pytest.mark.parametrize(
    "off",
    [{"FORAGER_OBEY_ROBOTS_META": False}, {"FORAGER_SITES": {"a.test": {"obey_robots_meta": False}}}],
    ids=["setting", "site key"],
)
def test_turning_robots_meta_off_brings_back_what_it_withheld(project, serve, off):
    site = {path: page(path) for path in ("/by-link", "/by-tag", "/by-header")} | {
        "/": page("Home", "/tag", "/header") + '<a rel="nofollow" href="/by-link">link</a>',
        "/tag": with_lying_tag(page("Tag", "/by-tag", head=NOFOLLOW)),
        "/header": Reply(page("Header", "/by-header"), headers={"X-Robots-Tag": "none"}),
    }
    server = serve(site)
    first = project.crawl(seeds=server.url("www.a.test"))
    assert paths(first.items) == ["/", "/tag"]
    assert "FORAGER_OBEY_ROBOTS_META=False" in first.log
    assert paths(project.crawl(settings=off).items) == ["/by-header", "/by-link", "/by-tag", "/header"]
    server.hits.clear()
    project.crawl(settings=off)
    assert not fetched(server)


def test_keep_is_remembered_and_a_new_one_holds_at_the_next_run(project, serve):
    site = {"/": page("Home", "/posts/a", "/about"), "/posts/a": page("A"), "/about": page("About")}
    server = serve(site)
    assert changes(project.crawl(seeds=server.url("a.test"), keep="/posts/")) == [("/posts/a", "new")]
    site |= {"/": page("Home", "/posts/a", "/posts/b", "/about"), "/posts/b": page("B")}
    assert changes(project.crawl(refresh=1)) == [("/posts/b", "new")]
    assert project.why(server.url("a.test"))["reason"].startswith("not-kept")
    run = project.crawl(keep="/about|/b$")
    assert changes(run) == [("/about", "new"), ("/posts/a", "gone")]
    assert {item["reason"] for item in run.items} == {None, "not-kept"}
    assert "No page is kept" in project.crawl(keep="/nothing").log


@pytest.mark.parametrize(
    ("given", "error"), [({"keep": "("}, "`keep` is not a regular expression"), ({"refresh": "x"}, "1 or 0")]
)
def test_a_bad_argument_is_refused(given, error):
    with pytest.raises(ForagerError, match=error):
        ForagerSpider(**given)


def test_a_page_that_says_noindex_after_an_edit_is_looked_at_again_soon(project, serve):
    server = serve(site := {"/": page("Home", "/a"), "/a": page("A")})
    project.crawl(seeds=server.url("a.test"))
    site["/a"] = page("A", head=NOINDEX)
    (item,) = project.crawl(refresh=1).items
    assert (item["change"], item["reason"]) == ("gone", "noindex")
    due, at = map(datetime.fromisoformat, (project.why(item["url"])["next_visit"], item["fetched_at"]))
    assert (due - at).total_seconds() == pytest.approx(600, abs=2)


def test_an_edit_at_a_noisy_place_is_not_reported_late(project, serve):
    numbers = count()
    site = {"/": lambda hit: page("Home", text=f"{prose('home')}<p>Ticket {next(numbers)}")}
    project.crawl(seeds=serve(site).url("a.test"))
    assert not project.crawl(refresh=1).items
    site["/"] = page("Home", text=f"{prose('home')}<p>Ticket 999")
    assert changes(project.crawl(refresh=1)) == [("/", "changed")]
