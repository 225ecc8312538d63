"""Routes in whole crawls. A middleware stands in for the browser."""

from scrapy_forager.commands.web.server import Reply
from support.crawls import ADDON
from support.routing import CANONICAL, GUIDES
from support.sites import answering, moved, page

SECTIONS = [f"{guide}?id={name}" for guide in GUIDES for name in ("one", "two", "three", "four", "five")]


ROUTER = {
    "DOWNLOADER_MIDDLEWARES": {
        "support.routing.Router": 588.5,
        "scrapy_forager.middlewares.rendering.RenderMiddleware": None,
    }
}


def app(*links):
    return {
        "/robots.txt": Reply("User-agent: *\nDisallow: /*guide\nDisallow: /shut$"),
        "/app": moved("/app/", 301),
        "/app/": page("Home", *links, head=CANONICAL),
    }


def test_routes_are_pages(project, serve):
    server = serve(answering(app(*GUIDES[:3], "#top", "#/", "/shut#/a")))
    url = server.url("a.test", "/app")
    run = project.crawl(seeds=f"{url}#/start,{url}/", settings=ROUTER)

    assert sorted(item["url"] for item in run.items) == [
        f"{url}/{end}" for end in ("", *GUIDES[:3], "#/start")
    ]
    assert {hit.path for hit in server.hits if "#" in hit.path or "shut" in hit.path} == set()
    assert project.why(f"{url}/#/guide/a#use")["url"] == f"{url}/#/guide/a"
    assert project.why(f"{url}#/start")["target"] == f"{url}/#/start"
    assert project.why(f"{url}/#/other")["state"] == "unknown"


def test_the_http_cache_confuses_no_routes(project, serve):
    server = serve(answering(app(*GUIDES[:3])))
    run = project.crawl(seeds=server.url("a.test", "/app/"), settings={**ROUTER, "HTTPCACHE_ENABLED": True})

    assert sorted(item["title"] for item in run.items) == ["/guide/a", "/guide/b", "/guide/c", "Home"]
    assert all(item["url"].endswith(item["title"]) for item in run.items if item["title"] != "Home")


def test_the_sections_of_other_routes_are_learned(project, serve):
    server = serve(answering(app(*GUIDES, *SECTIONS)))
    url = server.url("a.test", "/app/")
    run = project.crawl(seeds=url, settings=ROUTER)

    assert sorted(item["url"] for item in run.items) == [url + end for end in ("", *GUIDES)]
    assert len(server.hits) < len(GUIDES) + len(SECTIONS) / 2


def test_a_route_that_is_missing_is_no_page(project, serve):
    server = serve(answering(app(GUIDES[0], "#/guide/lost")))
    url = server.url("a.test", "/app/")
    project.crawl(seeds=url, settings=ROUTER)

    assert project.why(f"{url}#/guide/lost")["reason"].startswith("soft-404")


def test_another_spider_knows_no_routes(new_project, serve):
    project = new_project({**ADDON, "SPIDER_MODULES": ["support.routing"]})
    url = serve(answering(app())).url("a.test", "/app/")

    assert len(project.crawl("own", url=url).items) == 1
    assert {project.why(url + end)["url"] for end in ("", "#/a", "#/b")} == {f"{url}#/a"}


def test_a_seed_with_a_password_may_gain_a_route(project, serve):
    url = serve(answering(app())).url("a.test", "/app/")
    seed = url.replace("://", "://ann:secret@")
    project.crawl(seeds=seed)
    run = project.crawl(seeds=f"{seed}#/start", settings=ROUTER)

    assert [item["url"] for item in run.items] == [f"{url}#/start"]
