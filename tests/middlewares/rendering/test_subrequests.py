"""A page's requests go through the downloader, under the crawl's rules."""

import gzip
from signal import SIGINT

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse, Response

from scrapy_forager.browser.messages import Resource
from scrapy_forager.commands.web.server import Reply
from scrapy_forager.middlewares.rendering.cache import Outcome, Outcomes, freshness
from scrapy_forager.middlewares.rendering.subrequests import resource_of
from scrapy_forager.policies.politeness.limiters import BURST, HostLimiter
from support.sites import fetched, moved, page, paths
from support.subrequests import ASKING, asking

HOME, OTHER, DENIED = ADDRESSES = ("127.0.0.1", "127.0.0.2", "127.0.0.3")
ALLOWED = ASKING | {"FORAGER_ALLOW_IPS": [HOME, OTHER]}
ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
LOOPS = {
    "asyncio": {},
    "another reactor": {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    "no reactor": {"TWISTED_REACTOR_ENABLED": False},
}


def at(address, path):
    return f"http://{address}:{{port}}{path}"


def sent(server, path):
    (hit,) = [hit for hit in server.hits if hit.path == path]
    return hit.headers


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_answers_and_rules(project, serve, loop):
    packed = {"Content-Encoding": "gzip", "Content-Type": "text/javascript"}
    post = {"url": "/api", "method": "POST", "body": "q", "headers": {"X-App": "1", "User-Agent": "Chrome"}}
    answered = ["/app.js", "/moved", "/missing", "/broken", at(OTHER, "/lib.js")]
    unanswered = [
        "/private/a",
        "/ads.js",
        "/big",
        "/bomb",
        "/cut.js",
        at(DENIED, "/x"),
        at(OTHER, "/no"),
        "data:,x",
    ]
    site = {
        "/": asking("home", post, *answered, *unanswered),
        f"{HOME}/robots.txt": "User-agent: *\nDisallow: /private",
        f"{OTHER}/robots.txt": "User-agent: *\nDisallow: /no",
        "/app.js": Reply(gzip.compress(b"<html>"), headers=packed),
        "/cut.js": Reply(gzip.compress(page("cut").encode())[:200], headers=packed),
        "/bomb": Reply(gzip.compress(b"x" * 200_000), headers=packed),
        "/api": lambda hit: Reply(hit.method.encode() + hit.body),
        "/moved": moved("/elsewhere"),
        "/broken": Reply("", 500),
        "/big": "x" * 200_000,
        "/lib.js": "lib",
    }
    server = serve(site, ADDRESSES)

    settings = ALLOWED | ONE_AT_A_TIME | loop | {"DOWNLOAD_MAXSIZE": 100_000}
    run = project.crawl(seeds=server.url(HOME), deny="ads", settings=settings)

    outcome = run.stats["/"]
    got = outcome["got"]
    assert [one["status"] for one in got.values() if one] == [200, 200, 302, 404, 500, 200]
    assert (got["/app.js"]["body"], got["/api"]["body"]) == ("<html>", "POSTq")
    assert got["/app.js"]["headers"]["Content-Type"] == "text/javascript"
    assert not got["/app.js"]["headers"].keys() & {"Content-Encoding", "Content-Length"}
    assert outcome["failed"] == {"/broken": "http-500", "/cut.js": "cut-short"}
    assert outcome["refused"] == {
        "/private/a": "robots",
        "/no": "robots",
        "/ads.js": "denied",
        "/big": "too-large",
        "/bomb": "too-large",
        "/x": "denied-address",
    }
    assert not {"/private/a", "/no", "/ads.js", "/x", "/elsewhere"} & set(fetched(server))
    assert sent(server, "/api")["X-App"] == "1"
    assert sent(server, "/api")["User-Agent"] == sent(server, "/")["User-Agent"]
    assert "Authorization" not in sent(server, "/lib.js")
    assert paths(run.items) == ["/"]


def test_what_is_fetched_once(project, serve):
    asks = ["/app.js", "/app.js", "/live", "/fixed"]
    site = {
        "/": asking("home", *asks, links=["/a"]),
        "/a": asking("a", *asks),
        "/app.js": Reply("app", headers={"Set-Cookie": "a=1"}, delay=0.05),
        "/live": "live",
        "/fixed": Reply("fixed", headers={"Cache-Control": "max-age=600"}),
    }
    server = serve(site)

    run = project.crawl(seeds=server.url(HOME), settings=ASKING)

    assert [fetched(server).count(path) for path in ("/app.js", "/live", "/fixed")] == [1, 2, 1]
    assert run.stats["/"]["got"]["/app.js"]["headers"]["Set-Cookie"] == "a=1"
    assert "Set-Cookie" not in run.stats["/a"]["got"]["/app.js"]["headers"]


def test_an_aged_script_is_revalidated(project, serve):
    def script(hit):
        return Reply("", 304) if "If-None-Match" in hit.headers else Reply("app", headers={"ETag": '"1"'})

    server = serve(
        {"/": asking("home", "/app.js", links=["/a"]), "/a": asking("a", "/app.js"), "/app.js": script}
    )

    run = project.crawl(seeds=server.url(HOME), settings=ASKING | {"FORAGER_REVISIT_MIN": 0.0001})

    assert [hit.status for hit in server.hits if hit.path == "/app.js"] == [200, 304]
    assert run.stats["/a"]["got"]["/app.js"]["body"] == "app"


@pytest.mark.parametrize("login", ["seed", "cookies.txt", "header"])
def test_a_login_goes_only_from_its_origin_to_its_origin(project, serve, tmp_path, login):
    def whoami(hit):
        return Reply("member" if {"Authorization", "Cookie", "X-Key"} & set(hit.headers) else "visitor")

    frame = {"url": at(OTHER, "/frame"), "kind": "frame"}
    in_frame = {"url": "/in-frame", "headers": {"Origin": at(OTHER, "")}}
    own = {"url": "/own", "headers": {"Referer": at(HOME, "/")}}
    asks = ["/me.js", at(OTHER, "/cdn"), "/logout", frame, in_frame, "/unnamed", own]
    site = dict.fromkeys(["/me.js", "/cdn", "/in-frame", "/unnamed", "/own"], whoami)
    site |= {"/": asking("home", *asks, links=[at(OTHER, "/b")]), "/b": asking("b", at(HOME, "/me.js"))}
    server = serve(site, ADDRESSES)
    (tmp_path / "cookies.txt").write_text(f"{HOME}\tFALSE\t/\tFALSE\t0\tsid\t1\n")
    seed, settings = {
        "seed": (server.url(HOME).replace("//", "//me:secret@"), {}),
        "cookies.txt": (
            server.url(HOME),
            {"FORAGER_SITES": {HOME: {"cookies": str(tmp_path / "cookies.txt")}}},
        ),
        "header": (
            server.url(HOME),
            {"DEFAULT_REQUEST_HEADERS": {"Authorization": "Bearer 1", "X-Key": "1"}},
        ),
    }[login]

    run = project.crawl(seeds=seed, scope="any", settings=ALLOWED | settings)

    got = run.stats["/"]["got"]
    assert [url for url, one in got.items() if one and one["body"] == "member"] == ["/me.js", "/own"]
    assert [one["body"] for one in run.stats["/b"]["got"].values()] == ["visitor"]
    assert run.stats["/"]["refused"] == {"/logout": "acts"}


def test_cookies_of_the_jar_and_of_the_script(project, serve):
    own = {"url": "/api", "headers": {"Cookie": "b=2; c=3", "Referer": at(f"me:secret@{HOME}", "/")}}
    site = {
        "/": asking("home", own, links=[at(OTHER, "/b")], headers={"Set-Cookie": "a=1"}),
        "/b": asking("b", at(HOME, "/foreign")),
    }
    server = serve(site, ADDRESSES)

    project.crawl(seeds=server.url(HOME), scope="any", settings=ALLOWED)

    assert sent(server, "/api")["Cookie"] == "a=1; b=2; c=3"
    assert sent(server, "/api")["Referer"] == server.url(HOME)
    assert "Cookie" not in sent(server, "/foreign")


def test_the_next_page_pays_for_a_burst(project, serve):
    server = serve({"/": asking("home", *(f"/{n}.js" for n in range(6)), links=["/a"]), "/a": page("a")})

    project.crawl(seeds=server.url(HOME), settings=ASKING | {"DOWNLOAD_DELAY": 0.1})

    times = {hit.path: hit.at for hit in server.hits}
    assert times["/a"] - times["/"] > 0.65


def test_a_pages_requests_do_not_wait_for_their_turns(project, serve):
    scripts = {f"/{n}.js": "script" for n in range(BURST)}  # in turn, they would outlast the page
    server = serve({"/": asking("home", *scripts), **scripts})

    settings = ASKING | {"DOWNLOAD_DELAY": 60, "ROBOTSTXT_OBEY": False, "CLOSESPIDER_TIMEOUT": 20}
    run = project.start_crawl(seeds=server.url(HOME), settings=settings)

    run.until(lambda: set(scripts) <= set(fetched(server)))


def test_the_pages_proxy_and_the_archive(project, serve, tmp_path):
    proxy = serve({"/": asking("home", "http://cdn.test/lib.js"), "cdn.test/lib.js": "the library"})
    middlewares = ASKING["DOWNLOADER_MIDDLEWARES"] | {"support.subrequests.ProxyForPages": 10}
    settings = {"DOWNLOADER_MIDDLEWARES": middlewares, "FORAGER_WARC_DIR": str(tmp_path / "warc")}

    project.crawl(
        seeds="http://site.test/", settings=settings | {"PROXY": f"http://me:secret@{HOME}:{proxy.port}"}
    )

    assert sent(proxy, "/lib.js")["Proxy-Authorization"] == sent(proxy, "/")["Proxy-Authorization"]
    (archive,) = (tmp_path / "warc").glob("*.warc.gz")
    assert b"the library" in gzip.decompress(archive.read_bytes())


def test_two_workers_need_each_others_hosts(project, serve, redis_url):
    asks = [at(HOME, "/a.js"), at(OTHER, "/b.js")]
    site = {f"/{n}": lambda hit, n=n: asking(f"{hit.host} {n}", *asks, links=[f"/{n + 1}"]) for n in range(8)}
    server = serve(site | {"/a.js": "a", "/b.js": "b"}, ADDRESSES)
    seeds = ",".join(server.url(address) + "0" for address in (HOME, OTHER))
    settings = ALLOWED | {"FORAGER_STORE": redis_url, "DOWNLOAD_DELAY": 0.05}

    runs = [project.start_crawl(seeds=seeds, settings=settings) for _ in range(2)]

    assert sum(len(run.wait().succeeded().items) for run in runs) == 16
    outcomes = [outcome for run in runs for name, outcome in run.stats.items() if name.startswith("/")]
    assert {tuple(one["body"] for one in outcome["got"].values()) for outcome in outcomes} == {("a", "b")}


def test_a_burst_is_bounded_and_passes_to_the_next_run():
    host, later = HostLimiter(delay=2), HostLimiter(delay=2)
    host.start(100, is_page=True)
    while host.free_at(100, is_subrequest=True) <= 100:
        host.start(100, is_page=False)
        host.finish(0, 0, is_page=False)
    later.restore(host.metadata())

    assert host.free_at(100, is_subrequest=True) == 102
    assert host.free_at(100) == later.free_at(100) == 100 + 2 * (BURST + 1)


def test_the_last_page_of_a_quota_gets_its_scripts(project, serve):
    server = serve({"/": asking("home", "/a.js", "/b.js"), "/a.js": "a", "/b.js": "b"})

    run = project.crawl(
        seeds=server.url(HOME), settings=ASKING | {"FORAGER_SITES": {HOME: {"daily_quota": 1}}}
    )

    assert [one["body"] for one in run.stats["/"]["got"].values()] == ["a", "b"]


def test_a_busy_api_is_left_alone_and_its_host_is_not(project, serve):
    site = {f"/{n}": asking(f"p{n}", "/down", "wait", "/busy", links=[f"/{n + 1}"]) for n in range(8)}
    site |= {"/down": Reply("", 503), "/busy": Reply("", 503, {"Retry-After": "200"})}
    server = serve(site)

    run = project.crawl(seeds=server.url(HOME) + "0", settings=ASKING | {"RETRY_TIMES": 1})

    assert len(run.items) == 8
    assert fetched(server).count("/busy") == 1
    assert run.stats["/7"]["failed"] == {"/down": "http-503", "/busy": "http-503"}
    assert "forager/politeness/back-off" not in run.stats


def test_a_failure_is_retried(project, serve):
    replies = iter([Reply("", 500), Reply("data")])
    server = serve({"/": asking("home", "/api"), "/api": lambda hit: next(replies)})

    run = project.crawl(seeds=server.url(HOME), settings=ASKING | {"RETRY_TIMES": 1})

    assert (run.stats["/"]["got"]["/api"]["body"], run.stats["/"]["failed"]) == ("data", {})


def test_a_closed_page_sends_nothing_more(project, serve):
    slow = {f"/{n}": Reply("", delay=0.3) for n in range(5)}
    server = serve({"/": asking("home", *slow, "close", "/late"), **slow})

    run = project.crawl(seeds=server.url(HOME), settings=ASKING | ONE_AT_A_TIME)

    assert not {"/3", "/4", "/late"} & set(fetched(server))
    assert run.stats["/"]["failed"] == {}


def test_waiting_ends_with_the_crawl(project, serve):
    server = serve({"/": asking("home", "/a", "wait", "/b"), "/a": Reply("", 429, {"Retry-After": "9"})})

    run = project.start_crawl(seeds=server.url(HOME), settings=ASKING)
    run.until(lambda: "left alone" in run.log).signal(SIGINT).wait()

    assert run.stats["/"]["failed"] == {"/a": "http-429", "/b": "site-closed"}
    assert "/b" not in fetched(server)


DATE = "Tue, 01 Dec 2026 00:00:00 GMT"
FRESHNESS = {
    "nothing is guessed": ({"Last-Modified": DATE}, 0),
    "max-age less the age": ({"Cache-Control": "max-age=60", "Age": "20"}, 40),
    "Expires": ({"Date": DATE, "Expires": DATE.replace("00:00:00", "00:01:00")}, 60),
    "no-cache": ({"Cache-Control": "max-age=60, no-cache"}, 0),
    "it varies by cookie": ({"Cache-Control": "max-age=60", "Vary": "Cookie"}, 0),
    "a max-age that is no number": ({"Cache-Control": "max-age=soon"}, 0),
}


@pytest.mark.parametrize(("headers", "seconds"), FRESHNESS.values(), ids=FRESHNESS)
def test_freshness(headers, seconds):
    assert (
        max(freshness(Request("http://a.test"), Response("http://a.test", headers=headers), 1e9), 0)
        == seconds
    )


def test_the_cache_is_bounded_in_bytes():
    kept = Outcomes(100_000)
    for key, size in enumerate([40_000, 40_000, 40_000, 200_000]):
        kept.keep(key, Outcome(Resource(200, (), bytes(size))))

    assert sorted(kept) == [1, 2]


@pytest.mark.parametrize("charset", ["utf-8", "shift_jis", "euc-jp", "euc-kr", "iso-8859-16", "cp1251"])
def test_a_document_states_its_charset(charset):
    response = HtmlResponse("http://a.test", body=f"<meta charset={charset}>".encode())

    assert resource_of(response).headers == [("Content-Type", f"text/html; charset={charset}")]
