import pytest

from scrapy_forager import Collection
from support.sites import page, paths, prose
from support.subclasses import SPIDERS

SITE = {"/": page("home", "/a"), "/a": page("a", "/copy"), "/copy": page("a", "/copy")}
SHAPES = {"wider": 2, "narrower": 2, "dataclass": 2, "several": 4}


def stored(project):
    with Collection(project.store) as collection:
        return sorted(collection.pages(), key=lambda one: one.url)


@pytest.mark.parametrize(("shape", "items"), SHAPES.items())
def test_the_store_keeps_a_page_whose_item_is_reshaped(project, serve, shape, items):
    run = project.crawl("reshaping", seeds=serve(SITE).url("a.test"), shape=shape, settings=SPIDERS)
    assert len(run.items) == items
    assert [one.text for one in stored(project)] == [f"{name}\n{prose(name)}" for name in ("home", "a")]


def test_the_store_keeps_a_page_that_is_not_yielded(project, serve):
    site = {"/": page("home", "/a"), "/a": page("a")}
    run = project.crawl("reshaping", seeds=serve(site).url("a.test"), shape="none", settings=SPIDERS)
    assert (run.items, paths(stored(project))) == ([], ["/", "/a"])


def test_the_store_keeps_a_page_whose_item_a_pipeline_empties(project, serve):
    settings = {"ITEM_PIPELINES": {"support.subclasses.Emptying": 300}}
    assert project.crawl(seeds=serve(SITE).url("a.test"), settings=settings).items == [{"seen": True}] * 2
    assert [one.title for one in stored(project)] == ["home", "a"]


def test_extra_fields_reach_the_feed_and_the_store(project, serve):
    def priced(name, price, *links):
        return page(name, *links, head=f"<meta name=price content={price}>")

    site = {"/": priced("home", "1.50", "/a"), "/a": priced("a", "2")}
    server = serve(site)
    run = project.crawl("priced", seeds=server.url("a.test"), settings=SPIDERS)
    expected = [("home", "1.50", 201), ("a", "2", 201)]
    assert [(item["title"], item["price"], item["words"]) for item in run.items] == expected
    assert [(one.title, one.price, one["words"]) for one in stored(project)] == expected
    assert run.log.count("gives 'title', which every page has") == 1

    site |= {"/": priced("home", "1.75", "/a"), "/a": priced("a", "free")}
    run = project.start_crawl("priced", refresh=1, settings=SPIDERS).wait()
    assert [(item["change"], item["price"]) for item in run.items] == [("changed", "1.75")]
    assert '-price: "1.50"\n+price: "1.75"\n' in project.ask("changes")[-1]["diff"]
    assert "`extra_fields` failed on" in run.log
    assert [one["price"] for one in project.ask("pages") if one["title"] == "a"] == ["2"]
