import json

import pytest

from scrapy_forager.policies.junk.novelty import Grade
from scrapy_forager.policies.junk.traps import JUNK_COSTS, PAGE_COSTS, Action, PageYield, Tallies

NOTHING = PageYield(Grade.NONE, Grade.NONE, PAGE_COSTS, doubtful=False, dropped=True)
GOOD = PageYield(Grade.RICH, Grade.NONE, 0, doubtful=False, dropped=False)
URL = "http://a.test/story/1"

ACTIONS = {
    "two poor pages change nothing": ([NOTHING] * 2, Action.FETCH),
    "three put it last": ([NOTHING] * 3, Action.DEMOTE),
    "ten leave only samples": ([NOTHING] * 10, Action.STOP),
    "a good page earns ten more": ([GOOD] + [NOTHING] * 19, Action.DEMOTE),
    "a good sample brings it back": ([NOTHING] * 10 + [GOOD], Action.FETCH),
}
PATTERNS = {
    "edit and history": ("/index.php?title=A_1&action=edit", "/index.php?title=A_1&action=history", False),
    "edit and the plain view": ("/index.php?title=A_1&action=edit", "/index.php?title=A_1", False),
    "two pages' edit forms": ("/index.php?title=A_1&action=edit", "/index.php?title=B_1&action=edit", True),
    "a namespace in the path": ("/wiki/Special:Log", "/wiki/Logging", False),
    "a namespace in the query": ("/index.php?title=Special:Log", "/index.php?title=A_1", False),
    "two files' revisions": ("/code/tree/a.md?id=3fa9", "/code/tree/b.md?id=77c1", True),
}


@pytest.mark.parametrize(("pages", "action"), ACTIONS.values(), ids=ACTIONS)
def test_a_pattern_earns_its_fetches(pages, action):
    tallies = Tallies()
    for page in pages:
        tallies.note(tallies.pattern(URL), page)

    restored = Tallies(json.loads(json.dumps(tallies.saved())))
    assert restored.decide(URL, doubtful=False).action is action


def test_days_that_go_last_earn_their_months_nothing():
    tallies, url = Tallies(), "http://a.test/calendar/2025/06/01/"
    days = tallies.pattern(url)
    tallies.note(days, GOOD)
    assert tallies.promise(days) is Grade.RICH

    tallies.note(days, NOTHING._replace(cost=2 * JUNK_COSTS))

    assert tallies.decide(url, doubtful=False).action is Action.DEMOTE
    assert tallies.promise(days) is Grade.NONE


@pytest.mark.parametrize(("one", "other", "is_same"), PATTERNS.values(), ids=PATTERNS)
def test_what_patterns_tell_apart(one, other, is_same):
    tallies, urls = Tallies(), [f"http://a.test{one}", f"http://a.test{other}"]
    for url in urls:
        tallies.add_values(url)

    assert (len({tallies.pattern(url).name for url in urls}) == 1) is is_same


@pytest.mark.parametrize(("empty_years", "action"), [(15, Action.DEMOTE), (16, Action.STOP)])
def test_a_calendar_gets_a_page_beyond_its_allowance(empty_years, action):
    tallies, url = Tallies(), "http://a.test/?y=2001"
    for _ in range(empty_years):
        tallies.note(tallies.pattern(url), PageYield(Grade.NONE, Grade.NONE, 2, doubtful=True, dropped=False))

    assert tallies.decide(url, doubtful=True).action is action
