"""How soon each crawl order gathers the true PageRank, on a simulated clock.

    python benchmarks/order_replay.py [--parts graphs polite] [--shuffles N ...] [--webs N ...] [--plots DIR]

graphs: the share held after a tenth of each real graph's reachable pages, one request at a time.
polite: the seconds until 80% is held on generated webs of many hosts, with a second between requests to each.
The oracle is an order that knows the true ranks. The exit status is 1 if `blend` misses a goal.
"""

import argparse
from pathlib import Path
from statistics import mean

from curves import plot
from graphs import SEEDS, Graph
from many_hosts import ManyHosts
from simulation import SERIAL, Conditions, replay

from scrapy_forager import Order

SINGLE = ("bfs", "dfs", "big-site", "backlinks", "opic", "pagerank")
RIVALS = ("bfs", "big-site", "pagerank")
ORACLE = "oracle"
# The ready project's limits. Its permits hold back a crawl of even sites, and its delay one of skewed sites.
POLITE = Conditions(permits=32, permits_a_host=8, delay=1, latency=0.5)
SKEWS = {"even": 0.7, "skewed": 1.0}
SHARE = 0.8
TIMES_BFS, OF_THE_BEST = 1.2, 0.98


class Oracle(Order):
    uses_rank = False

    def __init__(self, graph):
        self._ranks = graph.ranks / graph.ranks.min()

    def score(self, link):
        return self._ranks[int(link.url.rpartition("/")[2])]


def gathered(graph, order, conditions, **until):
    """The time of each fetch, and the share of the rank that is held after it."""
    fetches = replay(graph, Oracle(graph) if order == ORACLE else order, conditions, **until)
    ranks = graph.ranks[[fetch.node for fetch in fetches]]
    return [fetch.seconds for fetch in fetches], ranks.cumsum() / graph.ranks[graph.reachable].sum()


def compare_on_graphs(shuffles, plots):
    """Print each order's mean share, and return whether the goals are met."""
    orders, panels, to_bfs, to_best = (*SINGLE, "blend", ORACLE), {}, [], []
    _row("", *orders, "/ bfs", "/ best")
    for name in SEEDS:
        graphs = [Graph(name, shuffle or None) for shuffle in shuffles]
        pages = len(graphs[0].reachable) // 10
        curves = {
            order: sum(gathered(graph, order, SERIAL, pages=pages)[1] for graph in graphs) / len(graphs)
            for order in orders
        }
        held = {order: curve[-1] for order, curve in curves.items()}
        to_bfs.append(held["blend"] / held["bfs"])
        to_best.append(held["blend"] / max(held[order] for order in SINGLE))
        _row(name, *(f"{figure:.3f}" for figure in (*held.values(), to_bfs[-1], to_best[-1])))
        panels[name] = {order: (range(1, pages + 1), curve) for order, curve in curves.items()}
    if plots:
        plot(panels, "pages fetched", plots / "rank-by-pages.svg")
    return all(
        [
            _verdict(f"{mean(to_bfs):.3f} times bfs on average, goal {TIMES_BFS}", mean(to_bfs) >= TIMES_BFS),
            _verdict(
                f"{min(to_best):.3f} of the best or more, goal {OF_THE_BEST}", min(to_best) >= OF_THE_BEST
            ),
        ]
    )


def compare_on_polite_webs(numbers, plots):
    """Print each order's seconds, and return whether the goal is met. The first web of a kind is plotted."""
    orders, panels, met = (*RIVALS, "blend", ORACLE), {}, True
    _row("", *orders)
    for kind, skew in SKEWS.items():
        seconds = {order: [] for order in orders}
        for number in numbers:
            web = ManyHosts(number, skew=skew)
            curves = {order: gathered(web, order, POLITE, share=SHARE) for order in orders}
            panels.setdefault(f"{kind} sites", curves)
            for order, (times, _) in curves.items():
                seconds[order].append(times[-1])
            _row(f"{kind} {number}", *(f"{seconds[order][-1]:.1f}" for order in orders))
        ratio = mean(seconds["blend"]) / min(mean(seconds[order]) for order in RIVALS)
        met &= _verdict(f"{ratio:.3f} of the best rival's time on {kind} sites, goal under 1", ratio < 1)
    if plots:
        plot(panels, "seconds", plots / "rank-by-time.svg")
    return met


def _row(name, *cells):
    print(f"{name:12}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def _verdict(figure, met):
    print(f"blend: {figure}: {'met' if met else 'MISSED'}", flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=["graphs", "polite"], default=["graphs", "polite"])
    parser.add_argument(
        "--shuffles", nargs="+", type=int, default=[0], help="seeds for the order of links; 0 is the data's"
    )
    parser.add_argument("--webs", nargs="+", type=int, default=[101, 102, 103], help="seeds for the webs")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write the two plots there")
    options = parser.parse_args()
    if options.plots and not options.plots.is_dir():
        parser.error(f"{options.plots} is not a folder")
    met = True
    if "graphs" in options.parts:
        met &= compare_on_graphs(options.shuffles, options.plots)
    if "polite" in options.parts:
        met &= compare_on_polite_webs(options.webs, options.plots)
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
