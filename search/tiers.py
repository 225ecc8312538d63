"""A page's place apart from any query: its site, its site's authority, and its tier."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import log1p
from urllib.parse import unquote, urlsplit

from scrapy_forager.pages.urls import host_of, origin_of
from scrapy_forager.search.catalogue import PageRow

TIERS = (1, 2, 3)
TIER_ENDS = (0.1, 0.4, 1.0)  # shares of all pages

_SLACK = 1.25  # a page that changes tiers is indexed anew, so one near a border stays where it is
_DEEPEST_FOLDER = 8


def site_name(url: str) -> str:
    return origin_of(url).partition("://")[2].removeprefix("www.")


def places(url: str) -> set[str]:
    """All that `site:` may say to find the page: a domain above it, with or without its port and folders."""
    host, port = host_of(url), origin_of(url).rpartition(":")[2]
    labels = [f"[{host}]"] if ":" in host else host.split(".")
    domains = [".".join(labels[at:]) for at in range(len(labels))]
    domains += [f"{domain}:{port}" for domain in domains if port.isdigit()]
    steps = unquote(urlsplit(url).path).lower().split("/")[: _DEEPEST_FOLDER + 1]
    folders = {"/".join(steps[: at + 1]).rstrip("/") for at in range(len(steps))}
    return {domain + folder for domain in domains for folder in folders}


def authorities(pages: Iterable[PageRow]) -> dict[str, float]:
    """From 0 to 1 for each site: the rank that its pages hold, against the most that a site does."""
    ranks: dict[str, float] = defaultdict(float)
    for page in pages:
        ranks[page.site] += page.rank * page.quality
    most = log1p(max(ranks.values(), default=0)) or 1
    return {site: round(log1p(rank) / most, 3) for site, rank in ranks.items()}


def tiers(pages: Mapping[int, PageRow]) -> dict[int, int]:
    """Each page's tier, by rank times quality. A row's own tier is the one that it had, or 0."""
    order = sorted(pages, key=lambda key: (-pages[key].rank * pages[key].quality, pages[key].tier or 9, key))
    placed = {}
    for place, key in enumerate(order):
        share, had = place / len(order), pages[key].tier
        placed[key] = had if _tier(share / _SLACK) <= had <= _tier(share * _SLACK) else _tier(share)
    return placed


def _tier(share: float) -> int:
    return 1 + (share >= TIER_ENDS[0]) + (share >= TIER_ENDS[1])
