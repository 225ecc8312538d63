"""An owner's controls: `refresh`, `keep` and FORAGER_OBEY_ROBOTS_META."""

from collections import Counter

import pytest

from scrapy_forager.commands.web.server import Reply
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
