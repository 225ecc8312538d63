"""How well the planner knows whether a page has changed, on simulated Poisson pages.

    python benchmarks/prediction.py [--seed N]

Before each visit that the planner has chosen, it is asked at a random moment whether the page has changed by
now. The oracle knows the true rates. Then new pages are followed with and without cluster sampling.
"""

import argparse
from bisect import bisect_right
from itertools import pairwise
from math import exp, log
from random import Random

import numpy as np
from replay import Forager, Page, at_mean_interval, replay

from scrapy_forager.model.visits import Intervals
from scrapy_forager.policies.lifecycle import DAY
from scrapy_forager.policies.revisits.rates import chance_of_change

BOUNDS = Intervals(600, 30 * DAY)
BANDS = (0, 0.2, 0.4, 0.6, 0.8, 1)
SITES, PATTERNS = 10, 5
# The patterns' mean times between changes, and the deviation of their pages' from them, in logarithms.
FASTEST, SLOWEST, SPREAD = DAY / 2, 200 * DAY, 0.7


def simulate(random, pages_a_pattern, life, arrivals=0):
    """Pages that turn up during `arrivals` seconds and are watched for `life`, and their true rates."""
    pages, rates = [], []
    for cluster in range(SITES * PATTERNS):
        usual = random.uniform(log(FASTEST), log(SLOWEST))
        for _ in range(pages_a_pattern):
            rate, start = exp(-random.gauss(usual, SPREAD)), random.uniform(0, arrivals)
            changes, now = [], start
            while (now := now + random.expovariate(rate)) < start + life:
                changes.append(now)
            pages.append(Page(str(cluster % SITES), str(cluster), start, start + life, changes))
            rates.append(rate)
    return pages, rates


def forecasts(random):
    """Rows of the planner's chance of a change, the oracle's, and whether there was one."""
    pages, rates = simulate(random, 20, 365 * DAY)
    forager, rows = Forager(BOUNDS, budget=1 / 7), []

    def policy(number, page, now, changed):
        wait = forager(number, page, now, changed)
        if now + wait < page.end:
            elapsed = random.uniform(0, wait)
            happened = bisect_right(page.changes, now + elapsed) > bisect_right(page.changes, now)
            chances = (chance_of_change(r, elapsed) for r in (forager.tracks[number].rate, rates[number]))
            rows.append((*chances, happened))
        return wait

    replay(pages, policy)
    return np.array(rows).T


def precision_and_recall(chances, happened):
    said, happened = chances >= 0.5, happened.astype(bool)
    right = (said & happened).sum()
    return "".join(
        f"{right / total:10.2f}" if total else f"{'-':>10}" for total in (said.sum(), happened.sum())
    )


def report_forecasts(random):
    planned, oracle, happened = forecasts(random)
    print("By the planner's chance; 'changed' is said from 0.5.")
    print(f"{'':10}{'cases':>8}{'said':>8}{'happened':>10}{'precision':>10}{'recall':>10}{'oracle:':>10}")
    for low, high in [*pairwise(BANDS), (0, 1)]:
        band = (low < planned) & (planned <= high)
        print(
            f"{low:.1f} to {high:.1f}{band.sum():8}{planned[band].mean():8.2f}{happened[band].mean():10.2f}"
            + precision_and_recall(planned[band], happened[band])
            + precision_and_recall(oracle[band], happened[band])
        )
    scores = {"planner": planned, "oracle": oracle, "one chance for all": happened.mean()}
    print(
        "Brier score:", ", ".join(f"{name} {np.mean((p - happened) ** 2):.3f}" for name, p in scores.items())
    )


def report_new_pages(random):
    pages, rates = simulate(random, 40, 30 * DAY, arrivals=365 * DAY)
    print("\nNew pages in their first 30 days, at one visit in 2 days:")
    for uses in (["history"], ["history", "cluster"]):
        outcome = at_mean_interval(pages, lambda knob, u=uses: Forager(BOUNDS, DAY / knob, u), 2 * DAY)
        forager, errors = Forager(BOUNDS, 1 / 2, uses), []

        def policy(number, page, now, changed, forager=forager, errors=errors):
            wait = forager(number, page, now, changed)
            if changed is None:
                errors.append(abs(log(forager.tracks[number].rate / rates[number])))
            return wait

        replay(pages, policy)
        print(
            f"{' and '.join(uses):22}stale {outcome.stale:.4f};"
            f" the first estimate of a rate is off by a median factor of {exp(np.median(errors)):.1f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    random = Random(parser.parse_args().seed)
    report_forecasts(random)
    report_new_pages(random)


if __name__ == "__main__":
    main()
