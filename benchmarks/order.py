"""The share of the true PageRank that each crawl order holds after a tenth of the reachable pages.

    python benchmarks/order.py [--graphs ...] [--orders ...] [--modes serial default] [--repeats N]

These are live crawls on loopback, without delay, and the order is read from the server's log.
A serial crawl is set beside its replay on a simulated clock. The exit status is 1 if a goal is missed.
"""

import argparse
from statistics import median

from crawls import concurrency, crawl
from graphs import SEEDS, Graph
from simulation import SERIAL, replay

BASELINE = "bfs"
ORDERS = ("pagerank", "big-site", "blend")
# One request at a time, or as many as the ready project makes.
MODES = {"serial": concurrency(1), "default": {}}
# How many times the baseline's share an order is to hold.
GOALS = {("cs-stanford", "pagerank"): 1.15, ("cs-stanford", "blend"): 1.15}
FROM_THE_REPLAY = 0.05


def measure(graph, order, mode):
    pages = len(graph.reachable) // 10
    # Scrapy counts each host's robots.txt as a page, and each probe for soft 404s.
    limit = pages + 3 * min(len(set(graph.hosts)), pages)
    settings = {"FORAGER_ORDER": order, "CLOSESPIDER_PAGECOUNT": limit, **MODES[mode]}
    with graph.serve() as server, crawl("forager", graph.url(graph.seed, server.port), settings, scope="any"):
        fetched = graph.fetched(server)[:pages]
    if len(set(fetched)) < pages:
        raise SystemExit(f"{order} fetched {len(set(fetched))} distinct pages where {pages} were due.")
    return graph.share_held(fetched)


def compare(graph, orders, mode, repeats):
    """Print each order's share beside the baseline's, and return whether a goal was missed."""
    medians, missed = {}, False
    for order in (BASELINE, *orders):
        shares = [measure(graph, order, mode) for _ in range(repeats)]
        medians[order] = median(shares)
        ratio = medians[order] / medians[BASELINE]
        line = (
            f"{graph.name}  {mode:9}{order:10}{medians[order]:.3f} ({min(shares):.3f} to {max(shares):.3f})"
        )
        line += f"  {ratio:.2f} times {BASELINE}"
        if goal := GOALS.get((graph.name, order)):
            missed |= ratio < goal
            line += f", goal {goal}: {'MISSED' if ratio < goal else 'met'}"
        if mode == "serial":
            fetches = replay(graph, order, SERIAL, pages=len(graph.reachable) // 10)
            gap = medians[order] / graph.share_held(fetch.node for fetch in fetches) - 1
            missed |= abs(gap) > FROM_THE_REPLAY
            line += f"; {gap:+.1%} from the replay: {'MISSED' if abs(gap) > FROM_THE_REPLAY else 'met'}"
        print(line, flush=True)
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--graphs", nargs="+", choices=SEEDS, default=["cs-stanford"])
    parser.add_argument("--orders", nargs="+", choices=ORDERS, default=ORDERS)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="shuffle each page's links")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    missed = [
        compare(graph, options.orders, mode, options.repeats)
        for graph in (Graph(name, options.shuffle) for name in options.graphs)
        for mode in options.modes
    ]
    return int(any(missed))


if __name__ == "__main__":
    raise SystemExit(main())
