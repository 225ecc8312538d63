"""Redirects and busy URLs cost an existing spider no item that it yields on stock Scrapy."""

from collections import Counter

import pytest

from scrapy_forager.commands.web.server import Reply
from support.crawls import ADDON
from support.hopping import HOPPING
from support.polite import OTHER_SCHEDULER, gaps
from support.sites import fetched, moved, page, paths

LEAVE = "<script>setTimeout(() => location = '/b', 6000)</script>"
LOOPS = {"a reactor": {}, "no reactor": {"TWISTED_REACTOR_ENABLED": False}}


def refresh(value):
    return f'<meta http-equiv="refresh" content="{value}">'


def urls(server, paths):
    return ",".join(server.url("127.0.0.1", path) for path in paths)


def yielded(run):
    return sorted((item["seed"], item["url"], item["body"]) for item in run.items)


def busy(seconds, status=503):
    return Reply("", status, {"Retry-After": str(seconds)})


def in_turn(*answers):
    """The last answer stays."""
    left = list(answers)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


# The answer, and the kind of hop that `meta` notes.
WITH_CONTENT = {
    "/script": (page("article", head=LEAVE), "js"),
    "/at-once": (page("article", head="<script>location = '/b'</script>"), "js"),
    "/header": (Reply(page("article"), headers={"Refresh": "6;url=/b"}), "refresh"),
    "/small": (f"<h1>Kettle</h1><p>12 EUR</p>{LEAVE}", "js"),
    "/json": (Reply("[1]", headers={"Refresh": "0;url=/b", "Content-Type": "application/json"}), "refresh"),
    "/pdf": (Reply(b"%PDF\0", headers={"Refresh": "1;url=/b", "Content-Type": "application/pdf"}), "refresh"),
    "/late-meta": (page("article", head=f"<!--{'x' * 5000}-->{refresh('1;url=/b')}"), "meta"),
}


def test_a_page_with_content_reaches_its_callback(new_project, serve):
    server = serve({path: answer for path, (answer, _) in WITH_CONTENT.items()} | {"/b": page("b")})
    project, seeds = new_project(HOPPING), urls(server, WITH_CONTENT)

    stock, ours = (project.crawl("hopping", seeds=seeds, settings=more) for more in ({}, ADDON))

    assert yielded(ours) == yielded(stock)
    assert {paths([item])[0]: (item["hop"]["url"], item["hop"]["kind"]) for item in ours.items} == {
        path: (urls(server, ["/b"]), kind) for path, (_, kind) in WITH_CONTENT.items()
    }


def test_a_page_without_content_is_left(new_project, serve):
    stubs = {
        "/script": "<p>Redirecting…</p><script>location = '/1'</script>",
        "/header": Reply("", headers={"Refresh": "0;url=/2", "Content-Type": "text/plain"}),
    }
    server = serve(stubs | {"/1": page("1"), "/2": page("2")})

    run = new_project(HOPPING | ADDON).crawl("hopping", seeds=urls(server, stubs))

    assert paths(run.items) == ["/1", "/2"]


@pytest.mark.parametrize("scheduler", [{}, OTHER_SCHEDULER], ids=["our scheduler", "another"])
def test_a_meta_refresh_is_followed_as_on_stock(new_project, serve, scheduler):
    def waiting():
        wait = page("wait", head=refresh("1;url=/wait"))
        return {
            "/wait": in_turn(wait, wait, Reply("", 500), wait, "ready"),
            "/bare": in_turn(refresh("30"), refresh("30"), "ready"),
            "/never": refresh("1"),
            "/slow": page("article", head=refresh("60;url=/c")),
            "/both": refresh("5;url=/c") + "<script>location = '/b'</script>",
            "/error": Reply(refresh("0;url=/c"), 404),
        }

    site = waiting()
    server, project, runs = serve(site), new_project(HOPPING | scheduler), []
    for more in ({}, ADDON):
        site.update(waiting(), **{"/c": "ready"})
        runs.append(project.crawl("hopping", seeds=urls(server, waiting()), dont_filter=1, settings=more))

    assert yielded(runs[1]) == yielded(runs[0])
    assert Counter(item["body"] for item in runs[1].items) == {"ready": 5, "failed": 1}


def test_a_reload_that_stock_drops_with_its_page_is_no_redirect(new_project, serve):
    server = serve({"/news": page("news", head=refresh("60"))})
    run = new_project(HOPPING | ADDON).crawl("hopping", seeds=urls(server, ["/news"]))
    assert paths(run.items) == fetched(server) == ["/news"]


@pytest.mark.parametrize("host", ["b.test", "a.test"], ids=["another host", "another port"])
def test_the_users_headers_stay_at_their_origin(new_project, serve, host):
    other = serve(
        {
            "/1": moved("/on", **{"Set-Cookie": "theirs=1"}),
            "/on": in_turn(Reply("", 500), "own request"),
            "/2": page("2"),
            "/3": page("copy"),
            "/own": page("own"),
        }
    )
    site = {
        "/script": f"<script>location = '{other.url(host, '/1')}'</script>",
        "/header": Reply("", headers={"Refresh": f"0;url={other.url(host, '/2')}"}),
        "/copy": page("copy", head=f'<link rel="canonical" href="{other.url(host, "/3")}">'),
        "/near": "<script>location = '/home'</script>",
    }
    first = serve(site | {"/home": page("home")})
    settings = {
        "DEFAULT_REQUEST_HEADERS": {"Authorization": "secret", "Accept-Language": "secret"},
        "DOWNLOADER_MIDDLEWARES": {"support.hopping.Signer": 543},
        "FORAGER_GUESSES": ["canonical"],
    }
    project, seeds = new_project(HOPPING | settings), ",".join(first.url("a.test", path) for path in site)

    project.crawl("hopping", seeds=seeds)
    assert other.hits == []
    project.crawl("hopping", seeds=seeds, settings=ADDON)

    sent = {hit.path: hit.headers for hit in first.hits + other.hits}
    assert set(fetched(other)) == {"/1", "/on", "/2", "/3", "/own"}
    assert [hit.path for hit in other.hits if "secret" in repr(hit.headers)] == ["/own"]
    assert sent["/on"]["Cookie"] == "theirs=1"
    assert sent["/home"]["X-Api-Key"] == sent["/home"]["Authorization"] == "secret"


TWENTY = {f"/{number}": page(str(number)) for number in range(20)}
ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}
BUSY = {
    "with a store": ("/7", 503, ONE_AT_A_TIME),
    "without a store": ("/0", 503, {"FORAGER_STORE": None}),
    "the last": ("/19", 503, ONE_AT_A_TIME),
    "429": ("/7", 429, {}),
    "another scheduler": ("/7", 503, OTHER_SCHEDULER | {"TWISTED_REACTOR": None}),
}


@pytest.mark.parametrize(("path", "status", "settings"), BUSY.values(), ids=BUSY)
def test_one_busy_url_holds_up_no_other(new_project, serve, path, status, settings):
    server, project = serve(TWENTY | {path: busy(3600, status)}), new_project(HOPPING | settings)

    stock, ours = (project.crawl("hopping", seeds=urls(server, TWENTY), settings=s) for s in ({}, ADDON))

    assert yielded(ours) == yielded(stock)
    assert (len(ours.items), ours.stats["finish_reason"]) == (20, "finished")
    assert fetched(server).count(path) == 3 + 1


def test_a_spider_whose_only_url_is_busy_finishes_each_night(new_project, serve):
    server, project = serve({"/": busy(3600)}), new_project(HOPPING | ADDON)
    for _ in range(2):
        run = project.crawl("hopping", seeds=urls(server, ["/"]))
        assert ([item["body"] for item in run.items], run.stats["finish_reason"]) == (["failed"], "finished")


def test_a_url_waits_out_a_short_pause_by_itself(new_project, serve):
    server = serve(TWENTY | {"/7": in_turn(busy(3), page("7"))})
    project = new_project(HOPPING | ADDON | ONE_AT_A_TIME)

    run = project.crawl("hopping", seeds=urls(server, TWENTY))

    assert [item["body"] != "failed" for item in run.items] == [True] * 20
    assert gaps([hit for hit in server.hits if hit.path == "/7"])[0] > 2.95
    assert "asks to be left alone" not in run.log


def test_the_first_busy_url_waits_with_the_rest_when_the_host_pauses(new_project, serve):
    server = serve(lambda hit: busy(3600) if len(server.hits) > 3 else Reply("fine"))
    project = new_project(HOPPING | ADDON | ONE_AT_A_TIME)

    run = project.crawl("hopping", seeds=urls(server, TWENTY))

    assert ([item["body"] for item in run.items], run.stats["finish_reason"]) == (["fine"] * 3, "paused")
    assert len(server.hits) == 5


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
@pytest.mark.parametrize("spider", ["hopping", "forager"])
def test_location_is_resolved_as_in_a_browser(new_project, serve, spider, loop):
    ways = {"/s?f%5B0%5D=a": moved("/s?f[0]=a", 301), "/x//y/rel": moved("rel2")}
    server = serve(ways | {"/s?f[0]=a": page("found"), "/x//y/rel2": page("relative")})

    run = new_project(HOPPING | ADDON | loop).crawl(spider, seeds=urls(server, ways))

    assert paths(run.items) == ["/s?f[0]=a", "/x//y/rel2"]
