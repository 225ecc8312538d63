"""A page's site: its name, what `site:` may call it, and its authority."""

from collections import defaultdict
from collections.abc import Iterable
from math import log1p
from urllib.parse import unquote, urlsplit

from scrapy_forager.pages.urls import host_of, origin_of
from scrapy_forager.search.catalogue import PageRow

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
