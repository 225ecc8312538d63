"""The `forager` spider among a project's own components, and under Scrapy's other commands."""

import pytest

from support.sites import page, paths, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}


def test_a_spider_middleware_that_refuses_an_answer_ends_no_page(project, serve):
    server = serve({"/": page("Home", "/a"), "/a": page("A")})
    project.crawl(seeds=server.url("site.test"), settings=ALWAYS_DUE)
    refusing = {"SPIDER_MIDDLEWARES": {"support.meddling.RefuseAnswer": 500}}
    assert project.crawl(settings=ALWAYS_DUE | refusing).items == []
    answer = project.why(server.url("site.test", "/a"))
    assert (answer["state"], answer["history"][-1]["reason"]) == ("stored", "spider-error: ValueError")


def test_a_copy_of_the_item_stands_for_the_page(project, serve):
    site = {"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": page("B")}
    server = serve(site)
    settings = ALWAYS_DUE | {"SPIDER_MIDDLEWARES": {"support.meddling.CopyItem": 500}}
    project.crawl(seeds=server.url("site.test"), settings=settings)
    site.update({"/a": page("A", text=prose("Edited")), "/b": None})
    copies = [item for item in project.crawl(settings=settings).items if item["kind"] == "copy"]
    assert {paths([item])[0]: item["change"] for item in copies} == {"/a": "changed", "/b": "gone"}
    assert paths(project.ask("pages")) == ["/", "/a"]


def test_the_answer_that_a_middleware_has_replaced_is_the_one_read(project, serve):
    settings = {"DOWNLOADER_MIDDLEWARES": {"support.meddling.RewriteAnswer": 543}}
    run = project.crawl(seeds=serve({"/": page("Home")}).url("site.test"), settings=settings)
    assert [item["title"] for item in run.items] == ["Seen: Home"]


@pytest.mark.parametrize("command", ["parse", "fetch"])
def test_a_command_that_is_no_crawl_opens_no_store(project, serve, command):
    server = serve({"/": page("Home")})
    project.start(command, "--spider", "forager", server.url("127.0.0.1")).wait().succeeded()
    assert server.hits[-1].path == "/"
    assert not project.store.exists()
