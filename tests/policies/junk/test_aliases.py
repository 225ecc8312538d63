"""Rules about idle parameters, and what they do to a queue."""

from contextlib import closing

from scrapy_forager.model.records import Batch, State, Trust, UrlRecord
from scrapy_forager.options import Guess
from scrapy_forager.pages.aliases import split
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.pages.urls import url_key
from scrapy_forager.policies.junk.filter import JunkFilter
from scrapy_forager.policies.junk.parameters import Rules, Sample
from scrapy_forager.store import open_for_crawl

STORY = pattern_of("http://a.test/story/1")


def idle_part(**rule):
    """As it is stored: `part` has made no difference, and no value of it is new."""
    known = {"agreeing": 5, "digests": [1, 2], "values": ["part=1", "part=2"]}
    return {f"{STORY.shape}?part": known | rule}


def test_idle_parameters_are_not_refuted_by_links_that_differ_in_another():
    def sample(key, query):
        url = f"http://a.test/read?story=1&{query}"
        return Sample(key, pattern_of(url).shape, *split(url), digest=7)

    def links(box):
        return [f"http://a.test/read?story={number}&box={box}&skin=a" for number in range(2, 6)]

    rules, pattern = Rules(), pattern_of("http://a.test/read?story=1")
    first = sample(0, "box=top&skin=a")
    rules.learn(pattern, sample(1, "box=top&skin=b"), [first], links("menu"), lambda key: links("foot"))
    for key in range(2, 12):
        rules.learn(pattern, sample(key, f"box={key}&skin={key}"), [first], [], lambda key: [])

    assert rules.idle(pattern, ["story", "box", "skin"]) == ["box", "skin"]


def test_an_alias_that_its_own_page_links_to_is_checked_sooner():
    def checked(is_own):
        rules = Rules(idle_part())
        return [
            n for n in range(1, 11) if rules.wants_check(STORY, {"part": "part=2"}, ["part"], is_own=is_own)
        ]

    assert (checked(is_own=False), checked(is_own=True)) == ([3, 8], [1, 3, 6, 10])


def test_a_trusted_address_does_not_give_way_to_one_that_may_be_stopped(tmp_path):
    def queued(story, part, trust):
        url = f"http://a.test/story/{story}?part={part}"
        return UrlRecord(url, "a.test", key=url_key(url), state=State.QUEUED, waiting=True, trust=trust)

    head = [queued(1, 1, Trust.DOUBTFUL), queued(1, 2, Trust.USUAL)]
    head += [queued(2, 1, Trust.USUAL), queued(2, 2, Trust.DOUBTFUL)]
    with closing(open_for_crawl(str(tmp_path), "spider")) as store:
        site_state = {"junk a.test": {"parameters": idle_part(next_check=100)}}
        store.commit(Batch(site_state=site_state), lambda *_: 0.0)

        JunkFilter(store, lambda host: [Guess.ALIAS]).screen.sift({"a.test": list(head)}, (), Batch())

    assert [record.state for record in head] == [State.QUEUED] * 3 + [State.DUPLICATE]
