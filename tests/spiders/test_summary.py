import pytest

from scrapy_forager.collection.remedies import SeedOutcome
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.spiders.summary import _large_shares

DEAD_SEED = SeedOutcome("http://a.test/typo", State.DEAD, Reason(Code.http(404)))
DEAD_LINKS = (
    "2 of 9 URLs gave no page, for the reason `http-404`."
    " `scrapy forager links --broken` lists the links to them."
)
CASES = {
    "dead links": ({"stored/fetched": 7}, 0, [DEAD_LINKS]),
    "`keep` leaves the total as it is": ({"stored/fetched": 1, "skipped/not-kept": 6}, 0, [DEAD_LINKS]),
    "a seed and a link": ({"stored/fetched": 7}, 1, [DEAD_LINKS]),
    "seeds have their own lines": ({"stored/fetched": 7}, 2, []),
    "a small share": ({"stored/fetched": 9}, 0, []),
}


@pytest.mark.parametrize(("pages", "dead_seeds", "expected"), CASES.values(), ids=CASES)
def test_two_dead_urls(pages, dead_seeds, expected):
    assert list(_large_shares(pages | {"dead/http-404": 2}, [DEAD_SEED] * dead_seeds)) == expected
