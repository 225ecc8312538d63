"""`urls`, `links` and `why`, on a site that has every kind of broken link."""

import csv
from itertools import islice

import pytest

from scrapy_forager import Collection, ForagerError, read
from scrapy_forager.commands.web.server import Reply
from support.sites import moved, page, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0, "RETRY_ENABLED": False}
NOINDEX = '<meta name="robots" content="noindex">'


def linking(name, links, head=""):
    anchors = " ".join(f'<a href="{href}">{text}</a>' for text, href in links.items())
    return page(name, head=head, text=f"{prose(name)} {anchors}")


def path(url):
    return url and "/" + url.split("/", 3)[3]


def audited_site():
    home = {"Gone": "/gone", "Tracked": "/gone?utm_source=x", "Old": "/old", "Loop": "/loop", "Ill": "/ill"}
    home |= {
        "Secret": "/private/a",
        "Abroad": "http://b.test:{port}/",
        "Hidden": "/hidden",
        "Fine": "/detour",
    }
    return {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", 200, {"Content-Type": "text/plain"}),
        "/": linking("home", home | {"Copy": "/story/copy"}),
        "/hidden": linking("hidden", {"=1+1": "/g%6Fne"}, NOINDEX),
        "/story": linking("story", {"Lost": "/gone"}),
        "/story/copy": linking("story", {"Lost": "/gone"}),
        "/detour": moved("/story", 301),
        "/old": moved("/older", 301),
        "/older": moved("/gone", 301),
        "/loop": moved("/pool"),
        "/pool": moved("/loop"),
        "/ill": Reply("", 500),
    }


@pytest.mark.parametrize("back_end", ["sqlite", "redis", "redis with texts in files"])
def test_an_audit(back_end, request, project, serve, tmp_path):
    server = serve(audited_site())
    location = str(project.store) if back_end == "sqlite" else request.getfixturevalue("redis_url")
    settings = {"FORAGER_STORE": location, "RETRY_ENABLED": False, "FORAGER_FIELDS": "links"}
    settings |= {"FORAGER_TEXT_DIR": str(tmp_path / "texts")} if "files" in back_end else {}
    run = project.crawl(seeds=server.url("a.test"), settings=settings)
    project.ask("copy", tmp_path / "copy", "--store", location)

    with Collection(location) as collection, Collection(tmp_path / "copy") as copy:
        why = lambda at: collection.why(server.url("a.test", at))  # noqa: E731
        broken = list(collection.links(broken=True))
        assert sorted((path(one.source), path(one.target), one.text) for one in broken) == [
            ("/", "/gone", "Gone"),
            ("/", "/gone", "Tracked"),
            ("/", "/ill", "Ill"),
            ("/", "/loop", "Loop"),
            ("/", "/old", "Old"),
            ("/hidden", "/gone", "=1+1"),
            ("/story", "/gone", "Lost"),
            ("/story/copy", "/gone", "Lost"),
        ]
        [old] = collection.links(to=server.url("a.test", "/old"), broken=True)
        assert (old.state, path(old.end), old.end_state, old.end_reason) == (
            "redirect",
            "/gone",
            "dead",
            "http-404",
        )
        assert not list(collection.links(to=server.url("a.test", "/detour"), broken=True))
        assert [link.text for link in collection.links(to=server.url("b.test"))] == ["Abroad"]
        assert list(copy.links()) == list(collection.links())
        assert {one.url: one.links for one in collection.pages()} == {i["url"]: i["links"] for i in run.items}

        assert sorted(one["text"] for one in why("/gone").referrers) == [
            "=1+1",
            "Gone",
            "Lost",
            "Lost",
            "Tracked",
        ]
        assert [path(hop["url"]) for hop in why("/old").redirects] == ["/old", "/older"]
        for member in map(why, ("/loop", "/pool")):
            assert (member.end_reason or member.reason).code == "redirect-loop"
            assert member.changes_per_day is None
        assert [site["changes_per_day"] for site in collection.status()["sites"] if site["stored"]] == [None]
        assert (why("/private/a").robots_rule, why("/private/a").history) == ("Disallow: /private", [])
        [duplicate] = collection.urls(state="duplicate")
        assert [one["url"] for one in collection.why(duplicate.target).copies] == [duplicate.url]

        everything, first = list(collection.urls()), list(islice(collection.urls(), 3))
        assert first + list(collection.urls(after=first[-1].key)) == everything
        assert [path(one.url) for one in collection.urls(reason="404")] == ["/gone"]
        sites = {
            "B.test.": 1,
            server.url("b.test", "/x"): 1,
            "b.test:80": 0,
            "test": len(everything),
            "est": 0,
        }
        assert {site: len(list(collection.urls(site=site))) for site in sites} == sites


def test_the_commands(project, serve):
    site = {f"/{number}": linking(f"p{number}", {"=1+1\x1b[2J": "/gone"}) for number in range(12)}
    server = serve(site | {"/": page("home", *site)})
    project.crawl(seeds=server.url("a.test"))
    gone = server.url("a.test", "/gone")

    def printed(*arguments):
        return project.start("forager", *arguments).wait().succeeded().out

    assert printed("urls", "--state", "dead") == f"{gone}\tdead\thttp-404\n"
    assert [line.split("\t")[1::2] for line in printed("links", "--broken").splitlines()] == [
        [gone, "dead"]
    ] * 12
    assert "\x1b" not in (why := printed("why", gone))
    assert (why.count("=1+1"), f"links --to {gone}" in why) == (10, True)
    assert len(project.why(gone)["referrers"]) == len(project.ask("links", "--to", gone)) == 12
    assert project.ask("links", "--broken", "-o", "broken.csv") == [{"file": "broken.csv", "rows": 12}]
    with (project.directory / "broken.csv").open(encoding="utf-8-sig") as file:
        assert {row["text"][:5] for row in csv.DictReader(file)} == {"'=1+1"}
    assert "is none" in project.start("forager", "urls", "-o", "urls.xlsx").wait().log
    with Collection(project.store) as collection:
        refused = {
            "state": ("gone", "states are"),
            "reason": ("soft404", "mean soft-404"),
            "site": ("", "a host"),
        }
        for name, (value, message) in refused.items():
            with pytest.raises(ForagerError, match=message):
                collection.urls(**{name: value})


def test_links_follow_their_page_and_turns_without_a_request_are_no_visits(project, serve):
    site = {f"/{name}": page(name, "/gone") for name in ("mended", "removed", "moved", "reported", "same")}
    site["/"] = page("home", *site)
    server = serve(site)
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    site |= {"/mended": page("mended", "/"), "/removed": Reply("", 410), "/moved": moved("/same", 301)}
    project.ask("submit", "--dead", server.url("a.test", "/reported"))
    project.crawl(settings=ALWAYS_DUE)

    with Collection(project.store) as collection:
        assert [path(link.source) for link in collection.links(to=server.url("a.test", "/gone"))] == ["/same"]
        assert [path(link["url"]) for link in collection.page(server.url("a.test", "/mended")).links] == ["/"]
        for name in ("/moved", "/reported"):
            visits = collection.why(server.url("a.test", name)).history
            assert len(visits) == [hit.path for hit in server.hits].count(name)


def test_a_page_gives_each_wording_of_a_link_once():
    html = f"""<nav><a href=/>Home</a> <a href=/a>First</a> <a href=/b aria-label=Bell><svg></svg></a></nav>
        <main><h1>Title</h1><p>{prose("a")} <a href="/a#part"><b>First</b></a> <a href=#top>Up</a>
        <a href=/c rel=nofollow> Paid\n for </a> <a href="mailto:a@a.test">Mail</a></p>
        <p><a href=/d> <img src=d.png alt=Chart> </a></p><p>{prose("b")}</p></main>"""
    assert [
        (path(one["url"]), one["text"], one["in_content"]) for one in read(html, "http://a.test/x").links
    ] == [
        ("/", "Home", False),
        ("/a", "First", True),
        ("/b", "Bell", False),
        ("/c", "Paid for", True),
        ("/d", "Chart", True),
    ]
