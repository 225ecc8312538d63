"""The schedule in a committer, on a real store and a simulated clock."""

import json
from contextlib import ExitStack, closing

import pytest

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.model.reasons import Code, read_reason
from scrapy_forager.model.records import Batch, State
from scrapy_forager.model.visits import Claims, Intervals, Outlink, Verdict, Visit
from scrapy_forager.options import Options
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.policies.revisits.profiles import Profile
from scrapy_forager.policies.revisits.schedule import Schedule
from scrapy_forager.store import open_for_crawl
from scrapy_forager.store.format import REVISITS

PAGE = Verdict(State.STORED, read_reason("fetched"))
MISSING = Verdict(State.DEAD, read_reason("http-404"), due=99 * DAY)


class Crawl:
    def __init__(self, store, settings):
        self.store = store
        options = Options.from_settings({f"FORAGER_{name.upper()}": v for name, v in settings.items()})
        self.committer = Committer(store, order_from("bfs"), schedule=Schedule(store, options))

    def find(self, keys, host="a.test", folder="p"):
        self.committer.commit([Outlink(key, f"http://{host}/{folder}/{key}", host) for key in keys])
        return keys

    def visit(self, keys, at, verdict=PAGE, **values):
        records = self.store.records(keys).values()
        return self.committer.commit(
            visits=[Visit(record, at, verdict=verdict, **values) for record in records]
        )

    def due(self, key):
        return self.store.records([key])[key].due

    def profile(self):
        return Profile.restore(dict(self.store.all_site_state(REVISITS))["a.test"])


@pytest.fixture
def crawl_with(tmp_path):
    with ExitStack() as stores:
        store = stores.enter_context(closing(open_for_crawl(str(tmp_path), "spider")))
        yield lambda **settings: Crawl(store, settings)


@pytest.fixture
def crawl(crawl_with):
    return crawl_with()


def test_what_gives_no_page_is_returned_to_later_or_by_its_own_rule(crawl):
    verdicts = [
        PAGE,
        Verdict(State.DUPLICATE, read_reason("near-duplicate"), 0),
        Verdict(State.SKIPPED, read_reason("noindex"), due=1),
        Verdict(State.REDIRECT, read_reason("temporary: HTTP 302"), 0, due=1),
        Verdict(State.REDIRECT, read_reason("permanent: HTTP 301"), 0, due=1),
        Verdict(State.FAILED, read_reason("http-500"), due=2),
        Verdict(State.SKIPPED, read_reason("denied")),
    ]
    for key, verdict in enumerate(verdicts):
        crawl.visit(crawl.find([key]), 0, verdict)
    page, *dues = map(crawl.due, range(len(verdicts)))
    assert 0.4 * DAY < page < 0.6 * DAY
    assert dues == [*[pytest.approx(page * 8**0.5)] * 3, 1, 2, None]


def test_a_feed_keeps_the_time_that_its_news_gave_it(crawl):
    feed = Verdict(State.SKIPPED, read_reason("feed"), due=DAY)
    crawl.visit(crawl.find([1]), 0, feed, claims=Claims(Code.FEED, {}, Intervals(600, 30 * DAY)))
    assert crawl.due(1) == 600


def test_a_feed_that_goes_missing_is_asked_for_again_soon(crawl):
    crawl.visit(
        crawl.find([1]),
        DAY,
        Verdict(State.SKIPPED, read_reason("feed")),
        claims=Claims(Code.FEED, {}, Intervals(600, 30 * DAY)),
    )
    crawl.visit([1], 2 * DAY, MISSING)
    assert crawl.due(1) == 2.25 * DAY


def test_a_skipped_page_is_returned_to_less_often_unless_it_has_new_links(crawl):
    crawl.find([1, 2])
    noindex = Verdict(State.SKIPPED, read_reason("noindex"), due=1)
    for day in range(5):
        crawl.committer.wake_due(99 * DAY)
        crawl.visit([1], day * DAY, noindex)
        link = Outlink(10 + day, f"http://a.test/{day}", "a.test")
        crawl.visit([2], day * DAY, noindex, outlinks=[link], news=[link.key])
    assert crawl.due(1) - 4 * DAY > 1.5 * (crawl.due(2) - 4 * DAY)


def test_a_date_is_not_false_for_a_change_that_was_seen_first(crawl):
    def read(day, stated):
        claims = Claims(Code.SITEMAP, {2: stated * DAY}, Intervals(0, 30 * DAY))
        crawl.visit([1], day * DAY, Verdict(State.SKIPPED, read_reason("sitemap")), claims=claims, links=[2])

    crawl.visit(crawl.find([1, 2])[1:], DAY)
    read(1.1, 1)
    crawl.visit([2], 2.1 * DAY, changed=True)
    read(2.2, 3)  # a day without a time stands for its end
    result = crawl.visit([2], 2.3 * DAY, Verdict(State.STORED, read_reason("unchanged")), changed=False)
    assert not result.stats["hints/date-wrong"]
    read(3.2, 4)
    result = crawl.visit([2], 3.3 * DAY, Verdict(State.STORED, read_reason("unchanged")), changed=False)
    assert result.stats["hints/date-wrong"] == 1


@pytest.mark.parametrize(("run_began", "is_queued"), [(DAY, False), (2 * DAY, True)])
def test_a_new_date_brings_no_second_fetch_within_a_run(crawl, run_began, is_queued):
    def read(day):
        claims = Claims(Code.SITEMAP, {2: day * DAY}, Intervals(0, 30 * DAY))
        crawl.visit([1], day * DAY, Verdict(State.SKIPPED, read_reason("sitemap")), claims=claims, links=[2])

    crawl.find([1, 2])
    read(0.5)
    crawl.visit([2], 1.5 * DAY)
    crawl.committer.commit(batch=Batch(crawl_state={"run": {"started": run_began}}))
    read(2.5)
    assert crawl.store.records([2])[2].waiting == is_queued
    assert is_queued or crawl.due(2) < 2.5 * DAY


def test_a_failure_teaches_no_rate_and_a_dead_page_leaves_the_counts(crawl):
    crawl.visit(crawl.find([1, 2]), 0)
    before = crawl.profile()
    crawl.visit([1], DAY, Verdict(State.FAILED, read_reason("http-503"), due=DAY + 600, failures=1))
    assert (crawl.due(1), crawl.profile().rates) == (DAY + 600, before.rates)
    crawl.visit([2], DAY, MISSING)
    assert (len(crawl.profile().rates), len(crawl.profile().claims)) == (1, 1)


@pytest.mark.parametrize("strategies", ["history,impact", "history"])
def test_rank_hits_and_a_site_s_weight_bring_visits_forward(crawl_with, strategies):
    crawl = crawl_with(revisit_strategies=strategies, sites={"b.test": {"revisit_weight": 4}})
    plain, ranked, hit, weighty = keys = crawl.find([1, 2, 3]) + crawl.find([4], "b.test")
    crawl.committer.set_ranks({ranked: 50})
    crawl.visit(keys, 0)
    crawl.committer.add_hits({hit: 7}, 1)
    speeds = [crawl.due(plain) / crawl.due(key) for key in (ranked, hit, weighty)]
    assert speeds == pytest.approx([3, 2, 2] if "impact" in strategies else [1, 1, 1], rel=0.02)


def test_new_pages_take_after_their_pattern_in_a_later_run(crawl_with):
    crawl = crawl_with()
    news, archive = crawl.find(range(40), folder="news"), crawl.find(range(40, 80), folder="archive")
    crawl.visit([*news, *archive], 0)
    for day in (1, 2, 3):
        crawl.visit(news, day * DAY, changed=True)
        crawl.visit(archive, day * DAY, changed=False)
    later = crawl_with()
    later.visit(later.find([100], folder="news") + later.find([101], folder="archive"), 4 * DAY)
    assert later.due(101) - 4 * DAY > 3 * (later.due(100) - 4 * DAY)


def test_sites_share_a_budget_and_what_is_kept_stays_small(crawl_with):
    crawl = crawl_with(revisit_budget=60)
    busy, calm = crawl.find(range(10)), crawl.find(range(10, 30), "b.test")
    crawl.visit([*busy, *calm], 0)
    visits = {"a.test": 0, "b.test": 0}
    for hour in range(1, 15 * 24):
        due = crawl.store.due(hour * 3600 + 1800, 100)
        for record in due:
            visits[record.host] += 1
        crawl.committer.commit(
            visits=[Visit(page, hour * 3600, verdict=PAGE, changed=page.key in busy) for page in due]
        )
    assert sum(visits.values()) == pytest.approx(15 * 60, rel=0.1)
    assert visits["a.test"] / 10 > 4 * visits["b.test"] / 20
    assert max(len(record.metadata) for record in crawl.store.records(busy).values()) < 600
    assert len(json.dumps(crawl.profile().saved())) < 2000
    assert (len(crawl.profile().rates), len(crawl.profile().claims)) == (10, 10)


def settle(crawl):
    """Crawl a site of one page through, and return to it."""
    crawl.visit(crawl.find([0]), 0)
    crawl.visit([0], DAY, changed=False)


def test_a_site_that_uses_up_its_quota_rests_for_an_hour(crawl):
    settle(crawl)
    assert not crawl.visit(crawl.find(range(1, 900)), DAY, MISSING).pauses
    result = crawl.visit(crawl.find(range(900, 1100)), DAY, MISSING)
    assert (result.pauses, result.stats["quota/rests"]) == ({"a.test": DAY + 3600}, 1)


def test_new_pages_earn_their_own_fetches(crawl):
    settle(crawl)
    assert not crawl.visit(crawl.find(range(1, 1500)), DAY).pauses
    assert crawl.profile().quota.used == 1


def test_no_quota_holds_until_the_first_crawl_is_complete(crawl):
    waiting = crawl.find(range(1, 1200))
    settle(crawl)
    assert not crawl.visit(waiting, DAY, MISSING).pauses


@pytest.mark.parametrize(
    "settings", [{"revisit_max": 5}, {"sites": {"a.test": {"daily_quota": 9000}}}], ids=str
)
def test_short_bounds_and_the_owner_s_quota_replace_the_learned_one(crawl_with, settings):
    crawl = crawl_with(**settings)
    settle(crawl)
    assert not crawl.visit(crawl.find(range(1, 1200)), DAY, MISSING).pauses


def test_a_refresh_draws_on_no_quota(crawl):
    keys = crawl.find(range(1, 1500))
    crawl.visit(keys, 0, MISSING)
    settle(crawl)
    crawl.committer.begin_refresh(2 * DAY)
    assert not crawl.visit(keys, 2 * DAY, MISSING).pauses
    assert crawl.visit(keys, 3 * DAY, MISSING).pauses
