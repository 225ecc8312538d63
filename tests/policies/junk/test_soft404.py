import pytest

from scrapy_forager.middlewares.soft404.prober import restored_site, saved_site
from scrapy_forager.policies.junk.soft404.addresses import has_neighbour
from scrapy_forager.policies.junk.soft404.notices import Answer
from scrapy_forager.policies.junk.soft404.sites import Seen, Site
from scrapy_forager.policies.junk.soft404.wording import says_missing


def test_a_series_may_pad_its_numbers():
    assert has_neighbour("http://a.test/2025/06/", ["http://a.test/2025/07/"])
    assert has_neighbour("http://a.test/p/10", ["http://a.test/p/9"])
    assert not has_neighbour("http://a.test/2025/06/", ["http://a.test/2025/08/"])


def test_a_text_repeats_only_within_its_host_and_is_forgotten_in_time():
    seen = Seen()
    urls = ["http://a.test/1", "http://a.test/1", "http://b.test/2", "http://a.test/2"]
    assert [seen.repeats(url, "Oops") for url in urls] == [False, False, False, True]

    for number in range(20_000):
        seen.repeats("http://c.test/", str(number))

    assert not seen.repeats("http://a.test/3", "Oops")


def test_a_site_keeps_a_bounded_part_of_its_answers():
    site, links = Site(), [f"http://a.test/{number}" for number in range(5_000)]
    for number in range(100):
        for _ in range(3):
            url = f"http://a.test/{number}/made-up"
            site.learn(url, Answer(url, text="word " * 200, links=links), now=number)

    assert 0 < site.size < 250_000
    assert restored_site(saved_site(site), now=100).size == site.size


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Error 404", True),
        ("Room 1404", False),
        ("THIS POST HAS BEEN REMOVED", True),
        ("The compost was removed", False),
        ("We couldn’t find it", True),
        ("Статья была удалена", True),
        ("SAYFA BULUNAMADI", True),
    ],
)
def test_wording(text, expected):
    assert says_missing(text) is expected
