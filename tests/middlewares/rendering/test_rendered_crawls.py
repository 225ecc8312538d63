"""Crawls with real Chromium."""

import pytest

from scrapy_forager.commands.web.server import Reply
from support.scripted import AUTO, application, article, hide_playwright, shell, with_comments
from support.sites import answering, fetched, page, paths, prose

NAMES = ["alpha", "beta", "gamma"]
NEVER = {"FORAGER_RENDER": "never"}


def changes(run):
    return sorted((item["title"], item["change"]) for item in run.items)


@pytest.mark.parametrize("prefix", ["/#/", "/"], ids=["hash routes", "history routes"])
def test_an_application_is_crawled_and_its_edits_are_reported(project, serve, prefix):
    site = application(NAMES, prefix)
    server = serve(site)
    first = project.crawl(seeds=server.url("app.test", "/"), settings=AUTO)
    assert paths(first.items) == ["/", *(prefix + name for name in NAMES)]
    assert all(item["rendered"] and prose(item["title"]) in item["text"] for item in first.items)
    assert fetched(server).count("/app.js") == 1
    assert project.why(server.url("app.test", f"{prefix}beta"))["state"] == "stored"

    site["/api/alpha"] = article("alpha", text=f"{prose('alpha')} {prose('more', 30)}")
    site["/api/beta"] = Reply("", 500)
    del site["/api/gamma"]
    second = project.crawl(refresh=1, settings=AUTO | {"RETRY_ENABLED": False})
    assert [(item["url"].rpartition("/")[2], item["change"]) for item in second.items] in (
        [("alpha", "changed"), ("gamma", "gone")],
        [("gamma", "gone"), ("alpha", "changed")],
    )
    beta = project.why(server.url("app.test", f"{prefix}beta"))
    assert beta["state"] == "stored"
    assert "render-failed: its scripts need" in beta["reason"]


def test_shells_wait_for_the_first_run_that_has_a_browser(project, serve):
    server = serve(application(NAMES))
    seed = server.url("app.test", "/")
    bare = project.crawl(seeds=seed, settings=AUTO, prepare=hide_playwright)
    assert bare.items == []
    assert "that wait for a browser: 1. " in bare.log
    assert "[browser]" in bare.log
    assert len(project.crawl(settings=AUTO).items) == 4

    bare = project.crawl(refresh=1, settings=AUTO, prepare=hide_playwright)
    assert bare.items == []
    assert "that wait for a browser: 4. " in bare.log
    assert len(project.ask("pages")) == 4


def test_a_pattern_is_rendered_where_its_samples_pay(project, serve):
    posts, docs = ([f"/{folder}/{number}" for number in range(8)] for folder in ("posts", "docs"))
    site = {
        "/": page("home", *posts, *docs),
        **{path: with_comments(path) for path in posts},
        **{path: page(path, head="<script>window.seen = 1</script>") for path in docs},
    }
    server = serve(site)
    run = project.crawl(seeds=server.url("blog.test", "/"), settings=AUTO)
    assert paths(item for item in run.items if item["rendered"]) == posts
    assert all(prose(f"{item['title']}!", 60) in item["text"] for item in run.items if item["rendered"])
    assert run.stats["forager/render/pages"] <= len(posts) + 4

    site["/"] = page("home", *posts, *docs, "/posts/8")
    site["/posts/8"] = with_comments("/posts/8")
    site["/posts/1"] = with_comments("/posts/1", text=prose("rewritten"))
    run = project.crawl(refresh=1, settings=AUTO)
    assert changes(run) == [("/posts/1", "changed"), ("/posts/8", "new")]
    assert all(item["rendered"] for item in run.items)


def test_switching_ways_is_no_change_and_hides_none(project, serve):
    site = {"/": page("home", "/a", "/b", "/c"), **{path: with_comments(path) for path in ("/a", "/b", "/c")}}
    server = serve(site)
    always = {"FORAGER_SITES": {"blog.test": {"render": "always"}}}
    project.crawl(seeds=server.url("blog.test", "/"), settings=NEVER)

    site["/a"] = with_comments("/a", text=prose("new a"))
    assert changes(project.crawl(refresh=1, settings=always)) == [("/a", "changed")]
    assert all(stored["rendered"] for stored in project.ask("pages"))

    site["/b"] = with_comments("/b", text=prose("new b"))
    assert changes(project.crawl(refresh=1, settings=NEVER)) == [("/b", "changed")]
    assert prose("/c!", 60) in next(one["text"] for one in project.ask("pages") if one["title"] == "/c")


def test_a_navigation_by_script_is_a_hop(project, serve):
    router = f"history.replaceState(null, '', '/only/here'); app.innerHTML = '<p>{prose('routed')}'"
    site = {
        "/": page("home", "/away", "/routed"),
        "/away": shell('<script src="/go.js"></script>'),
        "/go.js": Reply("location.href = '/there'", headers={"Content-Type": "text/javascript"}),
        "/there": page("there"),
        "/routed": shell(f"<script>{router}</script>"),
    }
    server = serve(site)
    items = project.crawl(seeds=server.url("app.test", "/"), settings=AUTO).items
    assert paths(items) == ["/", "/routed", "/there"]
    [hop] = next(item["redirects"] for item in items if item["title"] == "there")
    assert (hop["url"], hop["kind"]) == (server.url("app.test", "/away"), "js")


def test_an_application_s_own_error_page_is_a_soft_404(project, serve):
    site = application(NAMES, "/")
    site["/api/home"] = article("home", "/alpha", "/beta", "/gamma", "/lost")
    known = answering(site)
    server = serve(
        lambda hit: known(hit) or (None if "." in hit.path or "/api/" in hit.path else site["/"](hit))
    )
    run = project.crawl(seeds=server.url("app.test", "/"), settings=AUTO)
    assert paths(run.items) == ["/", "/alpha", "/beta", "/gamma"]
    assert project.why(server.url("app.test", "/lost"))["reason"].startswith("soft-404")


def test_scripts_reach_no_denied_address_and_no_forbidden_path(project, serve):
    inside = serve({"/secret": "secret"}, ("127.0.0.2",))
    denied = f"127.0.0.2:{inside.port}"
    script = f"""
    for (const url of ["http://{denied}/secret", "/private/data", "/bounce", "/detour"]) {{
      fetch(url).catch(() => 0);
      new Image().src = url;
      navigator.sendBeacon(url);
      open(url);
      document.body.append(Object.assign(document.createElement("script"), {{src: url}}));
      document.body.append(Object.assign(document.createElement("iframe"), {{src: url}}));
      new Worker(URL.createObjectURL(new Blob([`fetch("${{new URL(url, location)}}")`])));
      navigator.serviceWorker?.register(url).catch(() => 0);
    }}
    new WebSocket("ws://{denied}/secret");
    new WebSocket(`ws://${{location.host}}/private/socket`);
    """
    site = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private/", headers={"Content-Type": "text/plain"}),
        "/": shell(f"<script>{script}</script>"),
        "/empty": shell('<script src="/private/app.js"></script>'),
        "/bounce": Reply("", 302, {"Location": f"http://{denied}/secret"}),
        "/detour": Reply("", 302, {"Location": "/private/data"}),
    }
    server = serve(site)
    seed = f"http://127.0.0.1:{server.port}/"
    project.crawl(seeds=f"{seed},{seed}empty", settings=AUTO | {"FORAGER_DENY_IPS": ["127.0.0.2"]})
    assert set(fetched(server)) == {"/", "/bounce", "/detour", "/empty"}
    assert inside.hits == []
    assert "/private/app.js, which is not fetched (robots" in project.why(f"{seed}empty")["reason"]


def test_a_page_that_crashes_its_tab_stays_stored(project, serve):
    site = application(["alpha"], "/")
    server = serve(site)
    project.crawl(seeds=server.url("app.test", "/"), settings=AUTO)
    site["/alpha"] = shell(
        "<script>const all = []; for (;;) all.push(new Array(1e7).fill(all.length))</script>"
    )
    assert project.crawl(refresh=1, settings=AUTO).items == []
    alpha = project.why(server.url("app.test", "/alpha"))
    assert (alpha["state"], "render-failed" in alpha["reason"]) == ("stored", True)


def test_pages_without_scripts_start_no_browser(project, serve, tmp_path):
    browser = tmp_path / "chromium"
    browser.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    browser.chmod(0o755)
    settings = AUTO | {"FORAGER_BROWSER": str(browser)}
    site = {"/": page("home", "/a"), "/a": page("a")}
    server = serve(site)
    assert len(project.crawl(seeds=server.url("plain.test", "/"), settings=settings).items) == 2
    assert not (tmp_path / "started").exists()

    site |= {"/": page("home", "/a", "/app"), "/app": shell("<script>start()</script>")}
    run = project.crawl(refresh=1, settings=settings)
    assert (tmp_path / "started").exists()
    assert "The browser could not be started" in run.log
    assert "that wait for a browser: 1. " in run.log


def test_always_needs_a_browser(project):
    settings = {"FORAGER_RENDER": "always"}
    run = project.start_crawl(seeds="http://a.test/", settings=settings, prepare=hide_playwright).wait()
    assert run.status == 1
    assert "needs a browser" in run.log


def test_two_workers_share_the_applications(project, serve, redis_url):
    server = serve(application(NAMES))
    seeds = ",".join(server.url(f"app{number}.test", "/") for number in range(2))
    settings = AUTO | {"FORAGER_STORE": redis_url, "FORAGER_DEDUPE_FIELDS": []}
    runs = [project.start_crawl(seeds=seeds, settings=settings) for _ in range(2)]
    items = [item for run in runs for item in run.wait().succeeded().items]
    assert len({item["url"] for item in items if item["rendered"]}) == len(items) == 8
