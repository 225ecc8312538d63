import gzip
from base64 import b64encode
from functools import partial

import pytest

from scrapy_forager.commands.web.server import Reply
from support.conditions import set_variable
from support.sites import fetched, moved, page, paths, prose


def stub(head="", script=""):
    return f"<html><head>{head}<script>{script}</script></head><body></body></html>"


def refresh(value):
    return f'<meta http-equiv="refresh" content="{value}">'


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def hops(item):
    return [("/" + hop["url"].split("/", 3)[3], hop["kind"], hop["permanent"]) for hop in item["redirects"]]


def gate(target, name):
    return lambda hit: page(name) if name in hit.headers.get("Cookie", "") else target


# The pages, the address that is linked, the page that must come of it, and the hops that lead there.
CASES = {
    "301": ({"/a": moved("/b", 301), "/b": page("b")}, "/a", "/b", [("/a", "http", True)]),
    "307": ({"/a": moved("/b", 307), "/b": page("b")}, "/a", "/b", [("/a", "http", False)]),
    "a fragment and a login in Location": (
        {"/a": lambda hit: moved(f"http://ann:pw@{hit.host}:{{port}}/b#top"), "/b": page("b")},
        "/a",
        "/b",
        [("/a", "http", False)],
    ),
    "a cookie gate on the page itself": (
        {"/a": gate(moved("/a", **{"Set-Cookie": "in=1"}), "in")},
        "/a",
        "/a",
        [("/a", "http", False)],
    ),
    "a cookie gate on another page": (
        {"/a": gate(moved("/gate"), "in"), "/gate": moved("/a", **{"Set-Cookie": "in=1"})},
        "/a",
        "/a",
        [("/a", "http", False), ("/gate", "http", False)],
    ),
    "the same parameters in another order": (
        {"/a?y=2&x=1": moved("/a?x=1&y=2", 301), "/a?x=1&y=2": page("a")},
        "/a?y=2&x=1",
        "/a?x=1&y=2",
        [("/a?y=2&x=1", "http", True)],
    ),
    "a script, with a refresh for those without": (
        {
            "/a": stub(f"<noscript>{refresh('0;url=/c')}</noscript>", 'location.replace("/b")'),
            "/b": page("b"),
        },
        "/a",
        "/b",
        [("/a", "js", False)],
    ),
    "the Refresh header": (
        {"/a": Reply(stub(), headers={"Refresh": "0;url=/b"}), "/b": page("b")},
        "/a",
        "/b",
        [("/a", "refresh", True)],
    ),
    "a compressed page's refresh": (
        {"/a": Reply(gzip.compress(stub(refresh("2;url=/b")).encode()), headers={"Content-Encoding": "gzip"})}
        | {"/b": page("b")},
        "/a",
        "/b",
        [("/a", "meta", False)],
    ),
    "a 30x whose body cannot be decompressed": (
        {"/a": Reply("moved", 302, {"Location": "/b", "Content-Encoding": "gzip"}), "/b": page("b")},
        "/a",
        "/b",
        [("/a", "http", False)],
    ),
    "a reload": ({"/a": page("a", head=refresh("60;url=/a"))}, "/a", "/a", []),
    "a slow logout": ({"/a": page("a", head=refresh("90;url=/bye")), "/bye": page("bye")}, "/a", "/a", []),
    "a refresh in noscript": (
        {"/a": page("a", head=f"<noscript>{refresh('0;url=/b')}</noscript>"), "/b": page("b")},
        "/a",
        "/a",
        [],
    ),
    "raw UTF-8 in Location": (
        {"/a": moved("/é".encode().decode("latin-1")), "/%C3%A9": page("b")},
        "/a",
        "/%C3%A9",
        [("/a", "http", False)],
    ),
    "a script's query in the page's encoding": (
        {
            "/a": Reply(
                stub(script='location="/b?q=é"').encode("cp1252"),
                headers={"Content-Type": "text/html; charset=cp1252"},
            ),
            "/b?q=%E9": page("b"),
        },
        "/a",
        "/b?q=%E9",
        [("/a", "js", False)],
    ),
    "a canonical link": (
        {"/a?ref=x": page("a", head=canonical("/a")), "/a": page("a", head=canonical("/a"))},
        "/a?ref=x",
        "/a",
        [("/a?ref=x", "canonical", True)],
    ),
    "a canonical link in the header": (
        {"/print": Reply(page("a"), headers={"Link": '</a>; rel="canonical"'}), "/a": page("a")},
        "/print",
        "/a",
        [("/print", "canonical", True)],
    ),
    "a canonical link to a dead page": ({"/a": page("a", head=canonical("/dead"))}, "/a", "/a", []),
    "a canonical link to a page that redirects back": (
        {"/a/": page("a", head=canonical("/a")), "/a": moved("/a/", 301)},
        "/a/",
        "/a/",
        [],
    ),
    "a canonical link to a noindex copy": (
        {
            "/a": page("a", head=canonical("/b")),
            "/b": page("a", head='<meta name="robots" content="noindex">'),
        },
        "/a",
        "/a",
        [],
    ),
    "two copies that name each other": (
        {"/a": page("a", head=canonical("/b")), "/b": page("a", head=canonical("/a"))},
        "/a",
        "/a",
        [],
    ),
    "a chain of every kind": (
        {
            "/1": moved("/2", 308),
            "/2": Reply(stub(), headers={"Refresh": "1;url=/3"}),
            "/3": stub(refresh("0;url=/4")),
            "/4": stub(script="setTimeout(() => { window.location.href = '/' + 5 }, 100)"),
            "/5": page("a", head=canonical("/6")),
            "/6": page("a"),
        },
        "/1",
        "/6",
        [
            ("/1", "http", True),
            ("/2", "refresh", False),
            ("/3", "meta", True),
            ("/4", "js", False),
            ("/5", "canonical", True),
        ],
    ),
}


def test_each_case_ends_on_its_page(project, serve):
    """Every case has a host of its own, so one crawl serves them all."""
    hosts = {name: f"case{number}.test" for number, name in enumerate(CASES)}
    site = {}
    for name, (pages, linked, _, _) in CASES.items():
        site[f"{hosts[name]}/"] = page(name, linked)
        site.update({hosts[name] + path: answer for path, answer in pages.items()})
    server = serve(site)

    run = project.crawl(
        seeds=",".join(map(server.url, hosts.values())), settings={"FORAGER_DEDUPE_FIELDS": []}
    )

    found = {
        name: [
            (paths([item])[0], hops(item))
            for item in run.items
            if item["depth"] and f"//{host}:" in item["url"]
        ]
        for name, host in hosts.items()
    }
    assert found == {name: [(final, way)] for name, (_, _, final, way) in CASES.items()}


def test_distinct_pages_that_all_name_the_home_page_are_kept(project, serve):
    site = {f"/{n}": page(f"page {n}", head=canonical("/")) for n in range(6)}
    server = serve({"/": page("home", *site), **site})

    run = project.crawl(seeds=server.url("a.test"))

    assert paths(run.items) == sorted(fetched(server)) == ["/", *site]


def test_a_target_that_many_lead_to_is_stored_once(project, serve):
    ways = {
        "/301": moved("/b", 301),
        "/meta": stub(refresh("0;url=/b")),
        "/copy": page("b", head=canonical("/b")),
    }
    server = serve({"/": page("home", "/b", *ways), "/b": page("b"), **ways})

    run = project.crawl(seeds=server.url("a.test"))

    assert paths(run.items) == ["/", "/b"]
    assert fetched(server).count("/b") == 1
    for path in ways:
        answer = project.why(server.url("a.test", path))
        assert (answer["state"], answer["target"]) == ("redirect", server.url("a.test", "/b"))


def test_chains_that_lead_nowhere_end_with_a_reason(project, serve):
    def endless(hit):
        number = int(hit.path.rpartition("/")[2])
        return moved(f"/on/{number + 1}") if number % 2 else stub(script=f"location='/on/{number + 1}'")

    site = {
        "/ping": moved("/pong"),
        "/pong": stub(refresh("0;url=/ping")),
        "/self": moved("/self"),
        "/file": moved("file:///etc/hostname"),
        "/broken": moved("http://[oops/"),
        "/away": moved("http://elsewhere.test:{port}/"),
        "/missing": Reply(stub(refresh("0;url=/")), 404),
        "/script-file": page("stays", head="<script>location='file:///etc/hostname'</script>"),
    }
    linked = [path for path in site if path != "/pong"]
    server = serve({"/": page("home", *linked, "/on/0"), **site, **{f"/on/{n}": endless for n in range(99)}})

    run = project.crawl(seeds=server.url("a.test"), settings={"REDIRECT_MAX_TIMES": 6})

    def verdict(path, host="a.test"):
        answer = project.why(server.url(host, path))
        return answer["state"], answer["reason"].partition(":")[0]

    assert paths(run.items) == ["/", "/script-file"]
    assert {hit.host for hit in server.hits} == {"a.test"}
    assert (fetched(server).count("/ping"), fetched(server).count("/self")) == (2, 2)
    assert sum(path.startswith("/on/") for path in fetched(server)) == 7
    assert verdict("/pong") == verdict("/self") == ("failed", "redirect-loop")
    assert verdict("/on/6") == ("failed", "too-many-redirects")
    assert verdict("/file") == verdict("/broken") == ("failed", "http-302")
    assert verdict("/missing") == ("dead", "http-404")
    assert verdict("/", "elsewhere.test") == ("skipped", "out-of-scope")


def test_a_seed_that_moves_brings_its_new_site_into_scope_for_later_runs_too(project, serve):
    server = serve(
        {
            "old.test/": moved("http://www.new.test:{port}/", 301),
            "www.new.test/": page("home", "/a", "http://blog.new.test:{port}/b", "http://other.test:{port}/"),
            "/a": page("a"),
            "/b": page("b"),
        }
    )

    first = project.crawl(
        seeds=server.url("old.test"), settings={"CLOSESPIDER_ITEMCOUNT": 1, "DOWNLOAD_DELAY": 0.1}
    )
    second = project.crawl()

    assert paths(first.items + second.items) == ["/", "/a", "/b"]
    assert "other.test" not in {hit.host for hit in server.hits}


@pytest.mark.parametrize(
    "other", ["b.test:{port}", "a.test:{other_port}"], ids=["another host", "another port"]
)
def test_a_login_stays_on_its_origin(project, serve, other):
    second = serve(lambda hit: Reply(page(hit.path)))
    away = f"http://{other}".replace("{other_port}", str(second.port))
    site = {
        "/http": moved(f"{away}/1"),
        "/header": Reply(stub(), headers={"Refresh": f"0;url={away}/2"}),
        "/meta": stub(refresh(f"0;url={away}/3")),
        "/js": stub(script=f"location='{away}/4'"),
        "/canonical": page("c", head=canonical(f"{away}/5"), text=prose("c")),
    }
    first = serve({"/": page("home", *site), **site})

    run = project.crawl(seeds=first.url("ann:hunter2@a.test"), scope="any")

    own = [hit for hit in first.hits if hit.host == "a.test"]
    others = [hit for hit in first.hits + second.hits if hit not in own]
    assert all("Authorization" in hit.headers for hit in own if hit.path != "/robots.txt")
    assert {hit.path for hit in others} >= {"/1", "/2", "/3", "/4", "/5"}
    assert not any("Authorization" in hit.headers for hit in others)
    assert "hunter2" not in run.log + str(run.items) + str(project.why(first.url("a.test", "/http")))


def test_logins_stay_out_of_the_store_while_a_redirect_waits(project, serve):
    site = {"/": moved("/slow"), "/slow": Reply(delay=60)}
    server = serve(site)  # it is the proxy too
    options = {
        "seeds": server.url("ann:hunter2@a.test"),
        "prepare": partial(set_variable, "http_proxy", server.url("bob:sesame@127.0.0.1", "")),
    }

    project.start_crawl(**options).until(lambda: "/slow" in fetched(server)).kill()
    kept = b"".join(file.read_bytes() for file in project.store.iterdir())
    site["/slow"] = page("slow")
    [item] = project.crawl(**options).items

    assert b"/slow" in kept
    assert hops(item) == [("/", "http", False)]
    for header, login in (("Authorization", b"ann:hunter2"), ("Proxy-Authorization", b"bob:sesame")):
        sent = [hit.headers.get(header) for hit in server.hits if hit.path == "/slow"]
        assert sent == [f"Basic {b64encode(login).decode()}"] * 2
        assert b64encode(login) not in kept


def test_a_project_may_ask_for_the_refresh_in_noscript(project, serve):
    server = serve({"/": stub(f"<noscript>{refresh('0;url=/b')}</noscript>"), "/b": page("b")})

    [item] = project.crawl(seeds=server.url("a.test"), settings={"METAREFRESH_IGNORE_TAGS": []}).items

    assert (paths([item]), hops(item)) == (["/b"], [("/", "meta", True)])
