from collections import Counter
from contextlib import closing
from itertools import product

import pytest

from scrapy_forager.model.records import Batch
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.format import DEDUPE
from support.articles import KINDS, SPIDERS
from support.crawls import ADDON
from support.sites import fetched, page, paths, prose

ALONE = {"ITEM_PIPELINES": {"scrapy_forager.DuplicatePipeline": 100}}
BODY = ADDON | {"FORAGER_DEDUPE_FIELDS": ["body"]}
TWISTED = {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"}
SETUPS = {"add-on": BODY, "listed alone": ALONE, "without asyncio": BODY | TWISTED}


def copies(*names, head=lambda name: ""):
    pages = {f"/{name}": page("Story", head=head(name), text=prose("story")) for name in names}
    return pages | {"/": page("home", *pages)}


@pytest.mark.parametrize("settings", SETUPS.values(), ids=SETUPS)
def test_items_of_every_kind_pass_once_in_every_run(new_project, settings):
    project = new_project(SPIDERS | settings)

    for run in (project.crawl("kinds"), project.crawl("kinds")):
        # Too little text is no evidence, so both copies of the last two are kept.
        assert Counter(item["kind"] for item in run.items) == dict.fromkeys([*KINDS, "short", "no body"], 2)
        assert run.stats["forager/dedupe/dropped"] == 2 * len(KINDS)


def test_without_fields_duplicates_are_counted_and_items_keep_their_order(new_project):
    project = new_project(SPIDERS)

    stock, run = project.crawl("kinds"), project.crawl("kinds", settings=ADDON)

    assert run.items == stock.items
    assert run.stats["forager/noticed/near-duplicate"] == 2 * len(KINDS)
    assert "near-duplicates of others: 10. To drop such items, set FORAGER_DEDUPE_FIELDS" in run.log


def test_key_fields_keep_look_alikes_apart(new_project, serve):
    site = copies("a1", "a2", "b1", head=lambda name: f'<meta name="sku" content="{name[0]}">')
    project = new_project(SPIDERS | BODY | {"FORAGER_DEDUPE_KEY": "sku,colour"})

    run = project.crawl("articles", seeds=serve(site).url("a.test"))

    assert Counter(item["sku"] for item in run.items) == {None: 1, "a": 1, "b": 1}
    assert "No item had the field colour." in run.log


def test_a_copy_that_a_later_pipeline_loses_makes_way_for_the_next(new_project, serve):
    bad = ["broken", *(f"bad{n}" for n in range(11))]
    settings = {"ITEM_PIPELINES": {"support.articles.FussyPipeline": 1}, "CONCURRENT_REQUESTS_PER_DOMAIN": 16}
    project = new_project(SPIDERS | BODY | settings)

    run = project.start_crawl(
        "articles", seeds=serve(copies(*bad, "good1", "good2", "good3")).url("a.test")
    ).wait()

    assert [path.rstrip("123") for path in paths(run.items)] == ["/good"]
    assert run.stats["finish_reason"] == "finished"


SHARED = prose("shared", 160)


def notice(title, own=""):
    return page(title, text=f"{own or title}</p><p>{SHARED}")


def with_home(pages):
    return pages | {"/": page("home", *pages)}


LOOK_ALIKES = {
    "journeys": [notice("Trains from Leeds to York"), notice("Trains from York to Leeds")],
    "jobs": [notice(f"{language} developer") for language in ("C", "C++", "C#")],
    "groups": [notice("Blood group A+"), notice("Blood group A-")],
    "water": [notice("Water", f"The water is {state} to drink.") for state in ("safe", "not safe")],
    "wells": [page("Well", text=SHARED + end) for end in ("", "</p><p>Not safe to drink.")],
    "coats": [notice("Coat", f"{colour}, SKU C{n}") for n, colour in enumerate(prose("colour", 5).split())],
    "levels": [notice("River", f"2026-12-2{n}: 1.{n} m") for n in range(5)],
    "recalls": [notice("Recall", f"Lot 447{n}") for n in range(5)],
    "prices": [notice("Tea", f"Rs 10{n}") for n in range(5)],
}


@pytest.mark.parametrize("spider", ["forager", "articles"])
def test_look_alikes_of_one_site_are_all_kept(new_project, serve, spider):
    site = with_home({f"/{name}{n}": html for name, row in LOOK_ALIKES.items() for n, html in enumerate(row)})
    project = new_project(SPIDERS | BODY if spider == "articles" else None)

    run = project.crawl(spider, seeds=serve(site).url("a.test"))

    assert paths(run.items) == sorted(site)


def test_every_page_of_a_thread_is_kept(project, serve):
    site = {"/": page("home", *(f"/thread/{number}?page=1" for number in range(15)))}
    for number, part in product(range(15), (1, 2, 3)):
        posts = f"{prose(f'question {number}', 160)}</p><p>{prose(f'reply {number} {part}', 3)}"
        site[f"/thread/{number}?page={part}"] = page(
            f"Thread {number}", f"?page={min(part + 1, 3)}", text=posts
        )

    run = project.crawl(seeds=serve(site).url("a.test"))

    assert paths(run.items) == sorted(site)


def test_two_shops_keep_their_offers_and_a_shortened_reprint_is_dropped(project, serve):
    story = prose("story", 300)
    site = {
        "a.test/": page("home", "/kettle", "/story"),
        "a.test/kettle": notice("Steel kettle", "Rs 101"),
        "a.test/story": page("Story", "http://b.test:{port}/story", text=story),
        "b.test/": page("start", "/kettle"),
        "b.test/kettle": notice("Kettle, steel", "Rs 120"),
        "b.test/story": page("News", text=story[: len(story) * 2 // 3]),
    }
    server = serve(site)

    run = project.crawl(seeds=f"{server.url('a.test')},{server.url('b.test')}")

    assert paths(run.items) == ["/", "/", "/kettle", "/kettle", "/story"]
    assert project.why(server.url("b.test", "/story"))["target"] == server.url("a.test", "/story")


def story_and_print_view():
    return {
        "/": page("Story", "/print", text=SHARED),
        "/print": page("Story", text=f"{SHARED}</p><p>Zum Drucken").replace("</title>", " (Druck)</title>"),
    }


LATER_SETTINGS = {
    "the filter is off": ({"FORAGER_DEDUPE_FIELDS": ""}, ["/print"]),
    "a higher threshold": ({"FORAGER_DEDUPE_THRESHOLD": 1}, ["/print"]),
    "other fields": ({"FORAGER_DEDUPE_FIELDS": "title"}, ["/print"]),
    "a key": ({"FORAGER_DEDUPE_KEY": "title"}, ["/print"]),
    "a lower threshold": ({"FORAGER_DEDUPE_THRESHOLD": 0.7}, []),
    "the same settings": ({}, []),
}


@pytest.mark.parametrize(("settings", "expected"), LATER_SETTINGS.values(), ids=LATER_SETTINGS)
def test_the_next_run_brings_back_what_the_filter_would_now_keep(project, serve, settings, expected):
    server = serve(story_and_print_view())

    first = project.crawl(seeds=server.url("a.test"))
    second = project.crawl(settings=settings)

    assert (paths(first.items), paths(second.items)) == (["/"], expected)
    assert fetched(server).count("/print") == 1 + len(expected)


def test_what_an_earlier_rule_dropped_is_looked_at_once_more(project, serve, tmp_path):
    server, location = serve(story_and_print_view()), str(tmp_path / "store")
    settings = {"FORAGER_STORE": location}
    project.crawl(seeds=server.url("a.test"), settings=settings)
    with closing(open_for_crawl(location, "forager")) as store:
        store.commit(Batch(crawl_state={DEDUPE: None}), lambda *_: 0)

    runs = [project.crawl(settings=settings) for _ in range(2)]

    assert [run.items for run in runs] == [[], []]
    assert fetched(server).count("/print") == 2


def test_a_copy_comes_back_when_its_original_changes(project, serve):
    site = story_and_print_view()
    server = serve(site)
    project.crawl(seeds=server.url("a.test"))
    site["/"] = site["/"].replace("<p>", "<p>Not so: ")

    project.start("forager", "submit", server.url("a.test")).wait().succeeded()
    run = project.crawl()

    assert {item["url"]: item["change"] for item in run.items} == {
        server.url("a.test"): "changed",
        server.url("a.test", "/print"): "new",
    }
