"""Markdown, `data` and `html` through real crawls: in feeds, and in the store."""

import csv
import json
from xml.etree import ElementTree

from scrapy_forager import Collection
from scrapy_forager.commands.web.server import Reply
from support.sites import page, prose

ALWAYS_DUE = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
HEAD = '<script type=application/ld+json>{"@type": "Book", "a b": [1]}</script><!-- \x0c -->'
DATA = {"json-ld": [{"@type": "Book", "a b": [1]}], "microdata": [], "opengraph": {}}


def story(target):
    return page("story", head=HEAD, text=f"{prose('story')} See <a href=http://b.test/{target}>this</a>.")


def stored(project):
    with Collection(project.store) as collection:
        [one] = collection.pages()
    return one


def test_a_new_target_of_a_link_is_a_change(project, serve):
    site = {"/": story("old")}
    project.crawl(seeds=serve(site).url("a.test"), settings=ALWAYS_DUE)
    site["/"] = story("new")
    assert [item["change"] for item in project.crawl(settings=ALWAYS_DUE).items] == ["changed"]
    assert "[this](http://b.test/new)" in stored(project).markdown
    assert stored(project).page_type == "content"


def test_fields_that_are_newly_wanted_are_fetched_once_despite_a_validator(project, serve):
    def answer(hit):
        return (
            Reply("", 304) if hit.headers.get("if-none-match") else Reply(story(""), headers={"ETag": '"1"'})
        )

    server = serve({"/": answer})
    project.crawl(seeds=server.url("a.test"), settings=ALWAYS_DUE)
    assert stored(project).data is None
    for _ in range(2):
        assert project.crawl(settings=ALWAYS_DUE | {"FORAGER_FIELDS": ["data", "html"]}).items == []
    assert [hit.status for hit in server.hits if hit.path == "/"] == [200, 200, 304]
    assert (stored(project).data, stored(project).html) == (DATA, story(""))


def test_each_feed_format_holds_the_fields(project, serve):
    url, feeds = serve({"/": story("")}).url("a.test"), ("-o", "{feed}", "-o", "a.csv", "-o", "a.xml")
    settings = {"FORAGER_FIELDS": ["markdown", "links", "data", "html"]}
    run = project.start("crawl", "forager", "-a", f"seeds={url}", *feeds, settings=settings)
    [item] = run.wait().succeeded().items
    with (project.directory / "a.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    [element] = ElementTree.parse(project.directory / "a.xml").getroot()

    assert item["data"] == json.loads(row["data"]) == json.loads(element.findtext("data")) == DATA
    assert item["html"] == row["html"] == element.findtext("html").replace("\ufffd", "\x0c") == story("")
    assert item["markdown"] == element.findtext("markdown")
    assert item["links"] == json.loads(row["links"])
    assert [link["url"] for link in item["links"]] == [url.text for url in element.findall("links/value/url")]
