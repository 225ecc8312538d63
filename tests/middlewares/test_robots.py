import gzip

import pytest

from scrapy_forager.commands.web.server import Reply
from support.polite import PLAIN, SPIDERS, Stars, gaps, hits, pages, seeds
from support.robots import let_robots_expire_at_once
from support.sites import answering, fetched, moved, page

NO_B = "User-agent: *\nDisallow: /b\n"
ALL, NOT_B, NOTHING = {"/", "/a?s=1", "/b"}, {"/", "/a?s=1"}, set()
PADDING = "# padding\n" * 50_000

FILES = {
    "rules": (NO_B, NOT_B),
    "a BOM": (Reply(b"\xef\xbb\xbf" + NO_B.encode()), NOT_B),
    "a wildcard in the query": ("User-agent: *\nDisallow: /*s=", {"/", "/b"}),
    "part of our name": ("User-agent: for\nDisallow: /", ALL),
    "our own group": ("User-agent: *\nDisallow: /\n\nUser-agent: Forager\nDisallow: /b", NOT_B),
    "401": (Reply(NO_B, 401), ALL),
    "403": (Reply(NO_B, 403), ALL),
    "403 that falsely says gzip": (Reply(NO_B, 403, {"Content-Encoding": "gzip"}), ALL),
    "rules that falsely say gzip": (Reply(NO_B, 200, {"Content-Encoding": "gzip"}), NOT_B),
    "rules in gzip": (Reply(gzip.compress(NO_B.encode()), 200, {"Content-Encoding": "gzip"}), NOT_B),
    "cp1251, which forbids one folder": (Reply(f"{NO_B}Disallow: /корзина".encode("cp1251")), NOT_B),
    "cp1251, which allows one": (
        Reply("User-agent: *\nDisallow: /\nAllow: /новости".encode("cp1251")),
        NOTHING,
    ),
    "404": (Reply(NO_B, 404), ALL),
    "429": (Reply("", 429, {"Retry-After": "0.1"}), NOTHING),
    "500": (Reply("", 500), NOTHING),
    "503": (Reply("", 503), NOTHING),
    "five redirects": (moved("/hop4"), NOT_B),
    "a redirect to another host": (moved("http://elsewhere.test:{port}/hop0", 301), NOT_B),
    "endless redirects": (moved("/robots.txt"), ALL),
    "a redirect to a file": (moved("file:///robots.txt"), ALL),
    "a page with a refresh": ('<meta http-equiv="refresh" content="0;url=/hop0">', ALL),
    "rules after 500,000 bytes, over DOWNLOAD_MAXSIZE": (PADDING + NO_B, NOT_B),
    "rules before the limit of an oversized file": (NO_B + 2 * PADDING + "Disallow: /a", NOT_B),
}


@pytest.mark.parametrize("spider", SPIDERS)
def test_what_each_file_allows(project, serve, spider):
    hosts = {name: f"host{number}.test" for number, name in enumerate(FILES)}
    site = {f"{hosts[name]}/robots.txt": file for name, (file, _) in FILES.items()}
    site |= {f"/hop{number}": moved(f"/hop{number - 1}") for number in range(1, 5)} | {"/hop0": NO_B}
    site |= {path: lambda hit: page(hit.host + hit.path, *ALL) for path in ALL}
    server = serve(site)

    run = project.crawl(
        spider, seeds=seeds(server, *hosts.values()), settings=PLAIN | {"DOWNLOAD_MAXSIZE": 100_000}
    )

    asked = {name: {hit.path for hit in hits(server, host)} & ALL for name, host in hosts.items()}
    assert asked == {name: allowed for name, (_, allowed) in FILES.items()}
    assert [hit.path for hit in hits(server, hosts["rules"])].count("/robots.txt") == 1
    blocked, unavailable = server.url(hosts["rules"], "/b"), server.url(hosts["503"])
    assert project.why(blocked)["state"] == "blocked"
    assert project.why(unavailable)["reason"].startswith("robots-unavailable")
    if spider == "plain":
        assert {blocked, unavailable} <= {item.get("failed") for item in run.items}


def in_turn(*replies):
    """The replies one by one, and then the last for ever."""
    left = list(replies)
    return lambda hit: left.pop(0) if left[1:] else left[0]


@pytest.mark.parametrize("spider", SPIDERS)
def test_a_file_expires_and_may_ask_for_a_pause(project, serve, spider):
    brief = {"Cache-Control": "public, max-age=1"}
    robots = {
        "changes.test": in_turn(Reply("", 200, brief), Reply("User-agent: *\nDisallow: /")),
        "breaks.test": in_turn(Reply("User-agent: *\nDisallow: /5", 200, brief), Reply("", 500)),
        "busy.test": in_turn(Reply("", 503, {"Retry-After": "1"}), Reply("User-agent: *\nDisallow: /5")),
    }
    server = serve(Stars(6, robots=robots))

    project.crawl(
        spider,
        seeds=seeds(server, *robots),
        settings=PLAIN | {"DOWNLOAD_DELAY": 0.25},
        prepare=let_robots_expire_at_once,
    )

    changes = [hit.path for hit in hits(server, "changes.test")]
    assert (changes.count("/robots.txt"), changes[-1]) == (2, "/robots.txt")
    for host in ("breaks.test", "busy.test"):
        assert sorted(hit.path for hit in pages(server, host)) == ["/", "/0", "/1", "/2", "/3", "/4"]
    assert gaps(hits(server, "busy.test"))[0] >= 1


def test_a_file_is_cached_for_a_minute_at_least(project, serve):
    server = serve(Stars(4, robots={"a.test": in_turn(Reply("", 200, {"Cache-Control": "max-age=1"}))}))
    project.crawl(seeds=server.url("a.test"), settings=PLAIN | {"DOWNLOAD_DELAY": 0.4})
    assert (len(pages(server, "a.test")), len(hits(server, "a.test"))) == (5, 6)


def test_a_site_is_crawled_once_its_file_is_back(project, serve):
    site = {"/robots.txt": Reply("", 500), "/": page("home")}
    server = serve(answering(site))
    assert not project.fail_to_crawl(seeds=server.url("a.test")).items
    del site["/robots.txt"]
    assert len(project.crawl(seeds=server.url("a.test")).items) == 1


def test_a_projects_own_middleware(project, serve):
    server = serve(Stars(1, robots={"strict.test": "User-agent: *\nDisallow: /0"}))
    settings = PLAIN | {"DOWNLOADER_MIDDLEWARES": {"support.polite.Picky": 500}}

    run = project.crawl("plain", seeds=seeds(server, "bare.test", "strict.test"), settings=settings)

    assert (len(pages(server, "bare.test")), len(pages(server, "strict.test"))) == (2, 1)
    assert run.stats[f"allowed {server.url('strict.test')}"] is False


def test_without_robotstxt_obey_the_file_is_not_asked_for(project, serve):
    server = serve({"/robots.txt": "User-agent: *\nDisallow: /", "/": page("home")})
    project.crawl(seeds=server.url("a.test"), settings={"ROBOTSTXT_OBEY": False})
    assert [hit.path for hit in server.hits] == ["/"]


def test_the_file_is_fetched_with_the_login_of_the_requests_proxy(project, serve):
    """A 407 would count as no rules."""
    site = answering(
        {
            "a.test/": moved("http://b.test:{port}/private"),
            "b.test/robots.txt": "User-agent: *\nDisallow: /private",
        }
    )
    proxy = serve(lambda hit: site(hit) if "Proxy-Authorization" in hit.headers else Reply("", 407))

    run = project.crawl(
        "plain", seeds=proxy.url("a.test"), proxy=proxy.url("ann:pw@127.0.0.1", ""), settings=PLAIN
    )

    assert fetched(proxy) == ["/"]
    assert [item["error"] for item in run.items] == ["IgnoreRequest"]
    assert 407 not in {hit.status for hit in proxy.hits}
