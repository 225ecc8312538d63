from collections import Counter

import pytest

from support.articles import KINDS, SPIDERS
from support.crawls import ADDON
from support.sites import page, paths, prose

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
