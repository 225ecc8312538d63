"""A renamed page is one page that moved, whichever of its addresses is met first."""

from dataclasses import replace

import pytest

from scrapy_forager.commands.web.server import Reply
from support.sites import fetched, moved, page, paths, prose

TEXT = prose("post")
# The new title, how long the old and the new address take to answer, and whether the old one is due.
CASES = {
    "the old one is not due": ("Old", 0, 0, False),
    "nor is it with a new title": ("Something else", 0, 0, False),
    "the old one answers first": ("Something else", 0, 1, True),
    "the new one answers first": ("Old", 1, 0, True),
}


def begin(project, serve):
    site = {"/": page("Home", "/old", "/other"), "/old": page("Old", text=TEXT), "/other": page("Other")}
    server = serve(site)
    project.crawl(seeds=server.url("a.test"))
    server.hits.clear()
    return site, server


def reported(run):
    return [(*paths([item]), item["change"], paths(item["redirects"])) for item in run.items]


@pytest.mark.parametrize(("title", "old_delay", "new_delay", "is_due"), CASES.values(), ids=CASES)
def test_a_renamed_page(project, serve, title, old_delay, new_delay, is_due):
    site, server = begin(project, serve)
    site["/"] = page("Home", "/new", "/other")
    site["/old"] = replace(moved("/new", 301), delay=old_delay)
    site["/new"] = Reply(page(title, text=TEXT), delay=new_delay)
    project.ask("submit", server.url("a.test"))
    run = project.crawl(refresh=int(is_due))
    assert reported(run) == [("/new", "new", ["/old"])]
    assert "1 new, 0 changed, 0 gone" in run.log
    assert paths(project.ask("pages")) == ["/", "/new", "/other"]
    assert not project.crawl(refresh=1).items


def test_a_page_that_gets_its_old_name_back(project, serve):
    site, _ = begin(project, serve)
    for left, reached in (("/old", "/new"), ("/new", "/old")):
        site |= {left: moved(reached, 301), reached: page("Old", text=TEXT)}
        project.ask("submit", project.runs[0].items[0]["url"].rstrip("/") + left)
        assert reported(project.crawl()) == [(reached, "new", [left])]


@pytest.mark.parametrize("answer", [page("Old", text=TEXT), moved("/new", 302)], ids=["a copy", "a 302"])
def test_likeness_alone_moves_nothing(project, serve, answer):
    site, server = begin(project, serve)
    site |= {"/": page("Home", "/new", "/other"), "/old": answer, "/new": page("Old", text=TEXT)}
    project.ask("submit", server.url("a.test"))
    assert not project.crawl().items
    assert fetched(server).count("/old") == 1
    assert paths(project.ask("pages")) == ["/", "/old", "/other"]


@pytest.mark.parametrize("is_due", [False, True])
def test_a_wiki_shows_a_renamed_page_at_both_addresses(project, serve, is_due):
    site, server = begin(project, serve)
    renamed = page("New", text=TEXT, head='<link rel=canonical href="/new">')
    site |= {"/": page("Home", "/new", "/other"), "/old": Reply(renamed, delay=0.5), "/new": renamed}
    project.ask("submit", server.url("a.test"))
    assert reported(project.crawl(refresh=int(is_due))) == [("/new", "new", ["/old"])]
    assert paths(project.ask("pages")) == ["/", "/new", "/other"]
