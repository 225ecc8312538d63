"""The plain functions that plan returns."""

from math import exp, log
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_forager.model.visits import Intervals
from scrapy_forager.options import STRATEGIES
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits import planner
from scrapy_forager.policies.revisits.budget import reach_for, visits_a_day
from scrapy_forager.policies.revisits.clusters import Clusters
from scrapy_forager.policies.revisits.histogram import Histogram
from scrapy_forager.policies.revisits.planner import Scale, Track
from scrapy_forager.policies.revisits.profiles import Profile
from scrapy_forager.policies.revisits.quota import Quota
from scrapy_forager.policies.revisits.rates import History
from scrapy_forager.policies.revisits.stalls import StallWatch

USUAL = Intervals(600, 30 * DAY)


def history_of(*returns):
    history = History()
    for interval, changed in returns:
        history = history.after(interval, changed=changed)
    return history


def waits(bounds, changes, uses=STRATEGIES):
    """The intervals of a page that is visited when it is due."""
    scale, clusters, found = Scale.of(bounds), Clusters(), []
    track = planner.first_track(0, "/*", clusters, scale, uses)
    for changed in changes:
        found.append(planner.interval_for(planner.urgency(track, 1, scarce=False), scale.reach, bounds))
        track = planner.next_track(track, track.at + found[-1], "/*", clusters, scale, uses, changed=changed)
    return found


@pytest.mark.parametrize("rate", [0.2, 1, 2])
def test_uneven_visits_find_the_rate_though_they_miss_changes(rate):
    random, history, estimates = Random(1), History(), []
    for _ in range(2000):
        interval = random.choice([0.1, 0.5, 1, 4])
        history = history.after(interval, changed=random.random() > exp(-rate * interval))
        estimates.append(history.rate(0.01))
    # Counting one change a visit would give less than a quarter of the highest rate.
    assert sorted(estimates)[1000] == pytest.approx(rate, rel=0.35)


def test_the_rate_is_the_most_likely_one():
    history = History(9, quiet=3, changes=((2, 1),) * 6, prior_weight=1e-9)

    def likelihood(rate):
        return 0.5 * log(rate) - 3 * rate + 6 * log(1 - exp(-2 * rate))

    best = max((step / 1000 for step in range(1, 5000)), key=likelihood)
    assert history.rate(1) == pytest.approx(best, rel=0.01)


def test_old_evidence_fades():
    busy, calm = [(1, True)] * 15, [(1, False)] * 15
    assert history_of(*calm, *busy).rate(1) > 10 * history_of(*busy, *calm).rate(1)


@given(
    st.sampled_from([(0, 0), (0, 5), (1, 1), (0.01, 3), (0, 30 * DAY), (600, 30 * DAY)]),
    st.lists(st.booleans(), max_size=60),
    st.sets(st.sampled_from(STRATEGIES)),
)
def test_every_interval_is_within_the_bounds(bounds, changes, uses):
    assert all(bounds[0] <= wait <= bounds[1] for wait in waits(Intervals(*bounds), changes, uses))


@given(st.lists(st.tuples(st.floats(0.001, 1e9), st.booleans()), max_size=80), st.floats(1e-10, 1e3))
def test_any_history_is_short_and_gives_a_rate(returns, prior):
    history = history_of(*returns)
    assert len(history.changes) <= 12
    assert 0 < history.rate(prior) < 1e13


@pytest.mark.parametrize("bounds", [(1, 4), (0, 5), (2, 60), (600, 30 * DAY)], ids=str)
def test_busy_and_calm_pages_part_within_a_few_visits_at_any_scale(bounds):
    busy, calm = (waits(Intervals(*bounds), [changed] * 6) for changed in (True, False))
    assert busy[0] == calm[0]
    assert calm[-1] > 3 * busy[-1]


def test_a_page_that_always_changes_is_followed_closely_and_a_still_one_backs_off():
    assert waits(USUAL, [True] * 30)[-1] < 3 * USUAL.shortest
    still = waits(USUAL, [False] * 200)
    assert still == sorted(still)
    assert still[-1] > 10 * still[0]


def test_a_page_that_wakes_after_years_is_soon_watched():
    assert waits(USUAL, [False] * 200 + [True] * 20)[-1] < DAY


def test_without_history_or_clusters_nothing_is_learned():
    assert len(set(waits(USUAL, [True, True, False], uses=["impact"]))) == 1


def test_visits_follow_the_root_of_rate_and_weight():
    def claim(rate, weight):
        return planner.urgency(Track(0, rate), weight, scarce=False)

    assert claim(4, 1) == claim(1, 4) == 2 * claim(1, 1)


def test_scarce_visits_are_not_lavished_on_a_page_that_cannot_be_kept_fresh():
    track = Track(0, 5, interval=1)
    assert planner.urgency(track, 1, scarce=True) < 0.7 * planner.urgency(track, 1, scarce=False)


def test_a_new_page_borrows_from_its_pattern_and_else_from_its_site():
    clusters = Clusters()
    for _ in range(100):
        clusters.observe("/news/*", 2, 1, returns=1)
        clusters.observe("/archive/*", 0, 1, returns=1)
    news, other, archive = (clusters.rate(pattern, 0.5) for pattern in ("/news/*", "/new/*", "/archive/*"))
    assert (news, other, archive) == pytest.approx((1.1, 1, 0.04), abs=0.35)
    assert news > other > archive


def test_the_sample_thins_out_and_patterns_are_bounded():
    clusters = Clusters()
    assert [n for n in range(1, 200) if clusters.join("/*")] == [2, 4, 8, 16, 32, 64, 128, 192]
    clusters.observe("/*", 7, 1, returns=1)
    for number in range(500):
        clusters.join(f"/{number}/*")
    assert len(clusters.tallies) == 32
    assert clusters.rate("/another", 1) > 2


def histogram_of(*values):
    histogram = Histogram()
    for value in values:
        histogram.add(value)
    return histogram


@pytest.mark.parametrize(("budget", "spent"), [(50, 50), (200, 200), (0.01, 7 / 30), (1e6, 4 * 144 + 3)])
def test_a_budget_is_spent_as_far_as_the_bounds_allow(budget, spent):
    sites = [
        (histogram_of(1, 1, 30), USUAL),
        (histogram_of(0.01), USUAL),
        (histogram_of(2, 9, 9), Intervals(DAY, 30 * DAY)),
    ]
    reach = reach_for(budget, sites)
    assert sum(visits_a_day(claims, reach, bounds) for claims, bounds in sites) == pytest.approx(
        spent, rel=0.01
    )


def test_freshness_and_age():
    profile = Profile(returns=1)
    profile.rates.add(1, at=9)
    profile.rates.add(1e-6, at=0)
    assert profile.outlook(10) == pytest.approx((1, (1 + exp(-1)) / 2, exp(-1) / 2), rel=0.001)
    assert Profile(rates=profile.rates).outlook(10) is None


def test_a_quota_grows_with_changes_quality_and_reachability():
    usual = Quota().size(5000, 1000)
    assert Quota().size(5000, 3000) > usual
    for failed, quality in ((True, None), (False, 0.1)):
        quota = Quota()
        quota.observe(failed=failed, quality=quality)
        assert quota.size(5000, 1000) < usual


def test_a_quota_comes_back_over_the_day():
    quota = Quota()
    assert quota.spend(2399, 2400, now=0) is None
    assert quota.spend(50, 2400, now=0) == 3600
    assert quota.spend(99, 2400, now=3600) is None
    assert quota.spend(2399, 2400, now=3600 + DAY) is None


# A letter a day: New page, Changed, Unchanged, Lost.
STALLS = {
    "a site that never changed": ("NNN" + "U" * 50, None),
    "one that goes on changing": ("N" + "UUC" * 20, None),
    "a pause like earlier ones": ("N" + "UUC" * 6 + "U" * 9, None),
    "a far longer one": ("N" + "UUC" * 6 + "U" * 14, "the last 14 visits found nothing new"),
    "a change ends the warning": ("N" + "C" * 6 + "U" * 14 + "C", None),
    "a few pages are removed": ("N" + "L" * 9, None),
    "every page is refused": ("N" + "L" * 10, "the last 10 returns to its pages gave no page"),
}


@pytest.mark.parametrize(("days", "warning"), STALLS.values(), ids=STALLS)
def test_a_site_that_stopped_yielding(days, warning):
    stalls = StallWatch()
    for day, kind in enumerate(days, 1):
        stalls.observe(day * DAY, had_page=kind != "N", has_page=kind != "L", changed=kind in "NC")
    found = stalls.warning(pages=100)
    assert warning in found if warning else found is None
