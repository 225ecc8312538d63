from scrapy_forager.model.records import Batch, State
from scrapy_forager.store.format import REWRITTEN_AT
from support.searching import names


def test_adult_pages_need_asking_for(collection):
    collection.put("plain", "A comet.")
    collection.put("adult", "A comet.", more={"adult": True})
    collection.update()
    with collection.open() as index:
        results = index.search("comet")
        assert (names(results), results.total) == (["plain"], 1)
        assert index.search("comet", adult=True).total == 2


def test_an_open_index_follows_the_blocklist_and_new_pages(collection, tmp_path):
    collection.put("plain", "A comet is no cure, and no miracle.")
    collection.put("english", "A comet: miracle cures.")
    collection.put("german", "Comet: alte Häuser.", more={"language": "de"})
    collection.put("http://www.spam.test/", "A comet.")
    collection.update()
    file = tmp_path / "blocked.txt"
    unused = "".join(f"s{number}.test\nphrase {number}\n" for number in range(2000))
    file.write_text(f"{unused}spam.test\nmiracle cure\naltes Haus\n")
    with collection.open(block=file) as index:
        assert names(index.search("comet")) == ["plain"]
        collection.put("later", "A comet's miracle cure.")
        collection.update()
        assert index.search("comet", adult=True).total == 1
        file.write_text("spam.test\n")
        assert index.search("comet").total == 4


def test_the_index_is_behind_when_a_hit_was_rewritten_with_no_change(collection):
    collection.put("comet", "A comet.")
    collection.update()
    assert not collection.search("comet").is_behind

    [record] = collection.store.each(State.STORED)
    record.update_metadata({REWRITTEN_AT: 100})  # as when it gains the label alone
    collection.store.commit(Batch([record]), max)

    assert collection.search("comet").is_behind
    collection.update()
    assert not collection.search("comet").is_behind
