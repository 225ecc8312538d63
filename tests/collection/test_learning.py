import json
import shutil
from contextlib import closing
from random import Random
from types import SimpleNamespace

import pytest

from scrapy_forager import Collection
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import State
from scrapy_forager.search.learning import hits
from scrapy_forager.search.learning.model import model_file
from support import searchers, searching
from support.searching import address, names


@pytest.fixture
def site(tmp_path):
    with closing(searching.Collection(tmp_path / "store")) as made:
        traits = {}
        for name, text, day, traits[name] in searchers.pages(0):
            made.put(name, text, published=day)
        made.drop("moved", State.REDIRECT, "copy")
        made.drop("copy", State.DUPLICATE, "zoran-0")
        made.update()
    recent = [f"{name.partition('-')[0]},a.test/{name},1\n" for name in traits if traits[name][0] < 120]
    (sheet := tmp_path / "judged.csv").write_text("".join(["query,url,grade\n", *recent]))
    with Collection(tmp_path / "store") as collection:
        yield SimpleNamespace(collection=collection, traits=traits, sheet=sheet, store=tmp_path / "store")


def use(site, taste, searches=400, bias=1.0):
    """Lets users search, and gives a function for their nDCG."""
    appeal = {name: searchers.TASTES[taste](*traits) for name, traits in site.traits.items()}
    shown, random = {topic: names(site.collection.search(topic)) for topic in searchers.TOPICS}, Random(0)
    for topic in random.choices(searchers.TOPICS, k=searches):
        urls = list(map(address, shown[topic]))
        for at in searchers.chosen([appeal[name] for name in shown[topic]], random, bias):
            site.collection.count_hit(urls[at], topic, urls)
    return lambda: searchers.ndcg(lambda topic: names(site.collection.search(topic)), appeal)


def test_users_who_prefer_recent_pages_raise_freshness(site):
    ndcg = use(site, "recent pages")
    before, done = ndcg(), site.collection.learn()
    assert done.kept
    assert done.weights["freshness"] > 2 * done.weights_before["freshness"]
    assert done.weights["popularity"] == done.weights_before["popularity"]
    assert ndcg() > before + 0.05


@pytest.mark.parametrize("bias", [0.5, 2])
def test_hits_that_go_by_position_alone_do_no_harm(site, bias):
    use(site, "whatever comes first", bias=bias)
    ndcg = use(site, "pages on the topic", searches=0)
    before, done = ndcg(), site.collection.learn()
    assert done.weights["freshness"] < 1.5 * done.weights_before["freshness"]
    assert ndcg() >= before


def test_a_model_explains_yields_to_settings_outlives_the_index_and_is_reset(site):
    def explained(**weights):
        with Collection(site.store, settings={"FORAGER_SEARCH_WEIGHTS": weights}) as other:
            return other.search("zoran").hits[0].explanation

    default, done = site.collection.search("zoran").hits, site.collection.learn(site.sheet)
    assert done.kept
    assert done.after > done.before
    shutil.rmtree(site.collection.index_folder)
    site.collection.index()
    best = site.collection.search("zoran").hits[0]
    assert best.explanation.keys() == default[0].explanation.keys()
    assert sum(best.explanation.values()) == pytest.approx(best.score, abs=0.001)
    assert explained(richness=0)["freshness"] == pytest.approx(best.explanation["freshness"], abs=0.001)
    assert best.explanation["freshness"] > 0.1
    assert explained(freshness=0)["freshness"] == 0
    assert [site.collection.reset_ranking(), site.collection.reset_ranking()] == [True, False]
    assert [hit.url for hit in site.collection.search("zoran").hits] == [hit.url for hit in default]


def test_learning_again_changes_nothing(site):
    first = site.collection.learn(site.sheet)
    for again in (site.collection.learn(site.sheet), site.collection.learn()):
        assert (again.kept, again.weights, again.judgements) == (False, first.weights, first.judgements)


def test_addresses_stand_for_their_pages_or_are_named(site):
    site.sheet.write_text(site.sheet.read_text() + "other,a.test/moved,1\nother,a.test/none,1\n")
    assert site.collection.learn(site.sheet).unknown == ["a.test/none"]
    grades = json.loads(model_file(site.collection.index_folder).read_text())["grades"]
    assert grades["other"] == {address("zoran-0"): 1}


def test_judgements_that_no_signal_explains_gain_nothing_in_cross_validation(site):
    rows = (f"{name.partition('-')[0]},a.test/{name}\n" for name in Random(0).sample(list(site.traits), 60))
    site.sheet.write_text("".join(rows))
    assert site.collection.learn(site.sheet).after < 0.5


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "grades": {}, "weights": {"freshness": NaN}}'])
def test_a_damaged_model_names_its_cure(site, text):
    model_file(site.collection.index_folder).write_text(text)
    with pytest.raises(ForagerError, match="learn --reset"):
        site.collection.search("zoran")
    assert site.collection.reset_ranking()
    assert site.collection.search("zoran").hits


def test_forget_reaches_the_log_and_the_model(site):
    use(site, "recent pages", 100)
    assert site.collection.learn(site.sheet).kept
    url = site.collection.search("zoran").hits[0].url
    files = list(site.store.glob("*.json*"))
    assert [f'"{url}"' in file.read_text() for file in files] == [True, True]
    site.collection.forget(url)
    assert not any(f'"{url}"' in file.read_text() or file.stat().st_mode & 0o077 for file in files)
    assert hits.read_hits(site.collection.index_folder)


def test_the_log_keeps_the_latest_hits_and_passes_over_a_torn_line(tmp_path, monkeypatch):
    monkeypatch.setattr(hits, "_MOST_BYTES", 500)
    for number in range(100):
        hits.log_hit(tmp_path / "a.index", hits.LoggedHit(str(number), ["http://a.test/"], 1))
    with (tmp_path / "a.hits.jsonl").open("a") as log:
        log.write('{"query": "to')
    kept = [int(hit.query) for hit in hits.read_hits(tmp_path / "a.index")]
    assert 5 < len(kept) < 20
    assert kept == list(range(100 - len(kept), 100))


def test_the_command(site, project):
    few = project.start("forager", "learn", "--store", site.store)
    few.wait()
    assert (few.status, "Too few judgements" in few.log) == (1, True)
    done = project.start("forager", "learn", site.sheet, "--store", site.store)
    done.wait()
    assert "nDCG@10" in done.out
    assert "now in force" in done.out
