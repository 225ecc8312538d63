"""How long copies of real pages are stale under each rule for returning, at equal numbers of visits.

    python benchmarks/revisits.py [--part all|tuning|held-out] [--days 7 14] [--plot FILE]

It replays ../shared/data/terms-changes.json. The planner's constants were chosen on the tuning part, the
sites whose name has an even CRC-32. The exit status is 1 if a goal is missed.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from zlib import crc32

from replay import Forager, Page, at_mean_interval

from scrapy_forager.model.visits import Intervals
from scrapy_forager.policies.lifecycle import DAY

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "terms-changes.json"
BOUNDS = Intervals(DAY / 4, 365 * DAY)
PARTS = {"all": (0, 1), "tuning": (0,), "held-out": (1,)}
UNIFORM, ADAPTIVE = "uniform", "+40% / -20%"
# How much less stale time the planner is to have, by mean interval in days.
GOALS = {7: {UNIFORM: 0.25, ADAPTIVE: 0.15}, 14: {UNIFORM: 0.20, ADAPTIVE: 0.15}}


def load(part):
    return [
        Page(page["site"], "/*", page["start"], page["end"], page["changes"])
        for page in json.loads(DATA.read_text())
        if crc32(page["site"].encode()) % 2 in PARTS[part]
    ]


def uniform(interval):
    return lambda *_: interval


def adaptive(ceiling):
    """Nutch's rule. It has no budget, so its longest interval is what brings it to one."""
    intervals = {}

    def policy(number, page, now, changed):
        wanted = ceiling if changed is None else intervals[number] * (0.8 if changed else 1.4)
        intervals[number] = BOUNDS.within(min(wanted, ceiling))
        return intervals[number]

    return policy


def steady(interval):
    """As without a budget: one reach throughout, so that busy months get more visits than calm ones."""
    return Forager(BOUNDS, stretch=interval / (18 * DAY))


def budgeted(interval):
    return Forager(BOUNDS, budget=DAY / interval)


BASELINES = {UNIFORM: uniform, ADAPTIVE: adaptive}
RULES = BASELINES | {"forager": steady, "forager, daily budget": budgeted}


def compare(pages, days):
    """Print each rule's stale time. Give the outcomes, and whether a goal was missed."""
    outcomes, missed = {}, False
    for name, rule in RULES.items():
        outcome = outcomes[name] = at_mean_interval(pages, rule, days * DAY)
        line = f"{name:23}every {outcome.interval / DAY:5.2f} days  stale {outcome.stale:.4f}"
        for baseline in () if name in BASELINES else BASELINES:
            saved = 1 - outcome.stale / outcomes[baseline].stale
            line += f"; {saved:.1%} less than {baseline}"
            if goal := GOALS.get(days, {}).get(baseline):
                missed |= saved < goal
                line += f" (goal {goal:.0%}: {'MISSED' if saved < goal else 'met'})"
        print(line, flush=True)
    return outcomes, missed


def plot(rows, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, marker in zip(RULES, "s^o.", strict=True):
        visits = [365 * DAY / row[name].interval for row in rows]
        axes.plot(visits, [100 * (1 - row[name].stale) for row in rows], marker=marker, label=name)
    axes.set(xlabel="visits to a page in a year, on average", ylabel="time that a copy is fresh (%)")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "freshness"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--part", choices=PARTS, default="all")
    parser.add_argument("--days", nargs="+", type=float, default=list(GOALS), help="mean intervals")
    parser.add_argument("--plot", metavar="FILE", help="draw freshness against budget, as SVG")
    options = parser.parse_args()
    if not DATA.exists():
        parser.error(f"there is no {DATA}")
    if not all(1 <= days <= 100 for days in options.days):
        parser.error("--days must lie between 1 and 100")
    rows, missed = zip(*map(partial(compare, load(options.part)), sorted(options.days)), strict=True)
    if options.plot:
        plot(rows, options.plot)
    return int(any(missed))


if __name__ == "__main__":
    raise SystemExit(main())
