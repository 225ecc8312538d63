from contextlib import ExitStack, closing
from functools import partial
from signal import SIGINT

import pytest
from scrapy.cmdline import ScrapyArgumentParser

from scrapy_forager import search, store
from scrapy_forager.commands.cli import Command
from scrapy_forager.model.items import PageItem
from scrapy_forager.options import Options
from support.conditions import hide_module
from support.sites import page, paths, prose

HOSTILE = "[bold red]Comet[/] \x9b2J \u202e"
NOINDEX = '<meta name="robots" content="noindex">'


def about(name, words="comet", **options):
    return page(name, text=f"{words} {prose(name)}", **options)


WORDS = ["-site", "-hot", "--x", "--sto", "--s", "-s and p", "-1", "-", "--=", '"', "a:b", "*", ""]


@pytest.mark.parametrize("word", WORDS)
def test_only_an_options_very_name_is_no_word(word):
    parser = ScrapyArgumentParser()
    Command().add_options(parser)
    arguments = ["search", word, "a", "--limit=3", "-sA=1", word, "-s", "B=2", "--json"]
    options, rest = parser.parse_known_args(arguments)
    assert options.words + rest == [word, "a", word]
    assert (options.limit, options.set, options.json) == (3, ["A=1", "B=2"], True)


def test_a_crawl_is_indexed_searched_and_brought_up_to_date(serve, project):
    leaving = ["/dead", "/copy", "/cheat", "/private", "/emptied"]
    site = {path: about(path) for path in leaving} | {
        "/": page("Home", *leaving, "/thin", "/metro", "/hostile", "/edited")
        + '<a href="/moved">Underground news</a>',
        "/moved": "<meta http-equiv=refresh content='0;url=/metro'>",
        "/metro": page("通告", text="地铁十号线发生信号故障，部分列车延误。"),
        "/hostile": about(HOSTILE),
        "/edited": about("Edited"),
        "/thin": "<title>comet</title>",
    }
    always_due = {"FORAGER_REVISIT_MIN": 0, "FORAGER_REVISIT_MAX": 0}
    project.crawl(seeds=serve(site).url("site.test"), settings=always_due)
    assert {tuple(stored) for stored in project.ask("pages")} == {tuple(PageItem.__annotations__)}
    assert project.ask("index")[0]["added"] == 9

    [hit] = project.ask("search", "地铁故障")
    assert (hit["title"], paths([hit])) == ("通告", ["/metro"])
    assert [hit["snippet"][start:end] for start, end in hit["marks"]] == ["地铁", "故障"]
    assert {"score", "tier", "explanation"} < hit.keys()
    assert paths(project.ask("search", "-site", "--underground")) == ["/metro"]
    current = project.start("forager", "search", "comet", "--explain").wait().succeeded()
    assert "behind" not in current.log
    shown = current.out
    assert all(part in shown for part in ("[bold red]Comet[/]", "*comet*", "relevance"))
    assert not {"\x9b", "\u202e"} & set(shown)

    del site["/dead"]
    site["/emptied"] = site["/thin"]
    site["/copy"] = site["/hostile"]
    site["/cheat"] = page("comet", text="cheap comet pills, " * 300)
    site["/private"] = about("/private", head=NOINDEX)
    site["/edited"] = about("Rewritten", "meteor")
    project.crawl(settings=always_due)
    behind = project.start("forager", "search", "comet").wait().succeeded()
    assert "behind the store. Update it with: scrapy forager index --store " in behind.log
    [changes] = project.ask("index")
    assert (changes["changed"], changes["removed"]) == (1, 5)
    assert [paths(project.ask("search", word)) for word in ("comet", "meteor")] == [["/hostile"], ["/edited"]]


def test_a_page_is_hidden_once_it_labels_itself_adult(serve, project):
    rta = '<meta name="RATING" content="RTA-5042-1996-1400-1577-RTA">'
    site = {"/": page("Home", "/a", "/b"), "/a": about("a", head=rta), "/b": about("b")}
    project.crawl(seeds=serve(site).url("site.test"))
    project.ask("index")
    assert paths(project.ask("search", "comet")) == ["/b"]
    site["/b"] = about("b", head='<meta name="rating" content="adult">')
    project.crawl(refresh=1)
    project.ask("index")
    assert [len(project.ask("search", "comet", *flags)) for flags in ([], ["--adult"])] == [0, 2]


@pytest.mark.parametrize("back_end", ["directory", "redis"])
def test_a_watch_keeps_an_index_up_to_date_and_takes_its_hits(
    serve, new_project, tmp_path, request, back_end
):
    location = request.getfixturevalue("redis_url") if back_end == "redis" else str(tmp_path / "store")
    ready = {"ADDONS": {"scrapy_forager.Addon": 0}, "FORAGER_STORE": location}
    project = new_project(ready | {"FORAGER_SEARCH_DIR": str(tmp_path)})
    site = {"/": about("Home")}
    url = serve(site).url("site.test")
    settings = {"FORAGER_REVISIT_MIN": 0.2, "FORAGER_REVISIT_MAX": 0.5}
    run = project.start_crawl(seeds=url, watch=1, settings=settings)
    run.until(lambda: run.items)
    folder = tmp_path / "forager.index"
    with ExitStack() as stack:
        opened = stack.enter_context(closing(store.open_for_reading(location)))
        run.until(lambda: list(opened.all_documents()))
        assert not folder.exists()
        project.ask("index")
        assert len(project.ask("search", "home")) == 1
        index = stack.enter_context(closing(search.open_index(folder, opened, Options())))
        site["/"] = about("Rewritten", "meteor")
        run.until(lambda: index.search("meteor").hits)
        assert not index.search("comet").hits
        index.count_hit(url)
        run.until(lambda: index.search("meteor").hits[0].explanation["popularity"])
    assert run.kill(SIGINT).succeeded().stats["forager/index/changed"] >= 1


def test_without_the_extra_a_crawl_works_and_the_commands_name_it(serve, project):
    without_extra = partial(hide_module, "tantivy")
    run = project.start_crawl(
        seeds=serve({"/": about("Home")}).url("site.test"), watch=1, prepare=without_extra
    )
    run.until(lambda: run.items).kill(SIGINT).succeeded()
    for command in (["index"], ["search", "comet"]):
        run = project.start("forager", *command, prepare=without_extra).wait()
        assert (run.status, run.log.count("\n")) == (1, 1)
        assert "scrapy-forager[search]" in run.log
