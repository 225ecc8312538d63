"""The crawl orders that come with forager. Most are one signal, and `blend` is a weighted sum of them."""

from collections.abc import Callable, Mapping
from math import log, log1p

from scrapy_forager.model.records import Link
from scrapy_forager.policies.ordering.pagerank import BASE_RANK

_USUAL_PRIORITY = 5
_NO_VOTES = -16.0  # what no page links to, such as a start request, waits for what one does


def _path_length(link: Link) -> int:
    path, _, query = link.url.partition("?")
    return path.rstrip("/").count("/") - 2 + bool(query)


# Amounts that span powers of ten enter as logarithms, so that a weight means the same at any size of crawl.
SIGNALS: dict[str, Callable[[Link], float]] = {
    "pagerank": lambda link: log(link.rank),
    "opic": lambda link: log(link.cash + 1e-30),
    "backlinks": lambda link: log1p(link.backlinks),
    "bfs": lambda link: -link.depth,
    "dfs": lambda link: link.depth,
    "shares": lambda link: log1p(link.shares),
    "shallow": lambda link: -_path_length(link),
    "seed-priority": lambda link: (link.seed_priority or _USUAL_PRIORITY) - _USUAL_PRIORITY,
    "past-rank": lambda link: log(link.past_rank / BASE_RANK) if link.past_rank > BASE_RANK else 0.0,
    "topic": lambda link: link.promise,
    # Most of a waiting URL's rank is what every page starts with, which would drown the rest in a sum.
    "inflow": lambda link: log(abs(link.rank - BASE_RANK) + 1e-4),
    "votes": lambda link: log(link.votes + 0.02) if link.votes else _NO_VOTES,
    "standing": lambda link: -link.bloat,
}
FROM_ROUNDS = frozenset({"pagerank", "past-rank", "inflow", "standing"})
BIG_SITE = "big-site"
# Signals of a host, from the number of its URLs that wait.
HOST_SIGNALS: dict[str, Callable[[int], float]] = {BIG_SITE: log, "short-queue": lambda waiting: 1 / waiting}

# The first five weights are chosen for benchmarks/order_replay.py. Among waiting URLs they make a difference
# of 2 or 3, and the others are set against that.
BLEND = {
    "inflow": 0.25,
    "votes": 0.075,
    "bfs": 0.05,
    "short-queue": 0.5,  # mostly a site not yet entered, whose best pages are one link further
    BIG_SITE: 0.01,  # more than breaking ties draws a crawl into large archives of little rank
    "standing": 1.0,
    "past-rank": 0.6,
    "shares": 0.4,
    "seed-priority": 0.4,
    "topic": 8.0,
}


def expanded(weights: Mapping[str, float]) -> dict[str, float]:
    """The weights of single signals, with `blend` taken apart and without those that count for nothing."""
    summed = {name: weight * weights.get("blend", 0.0) for name, weight in BLEND.items()}
    for name in weights.keys() - {"blend"}:
        summed[name] = summed.get(name, 0.0) + weights[name]
    return {name: float(weight) for name, weight in sorted(summed.items()) if weight}
