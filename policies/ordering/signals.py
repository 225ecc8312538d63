"""How the signals that order a crawl pass from a page to the URLs that it leads to."""

from scrapy_forager.model.records import Link
from scrapy_forager.model.visits import Outlink
from scrapy_forager.policies.ordering.pagerank import BASE_RANK, DAMPING

# The user's word outweighs any number of pages'. Another spider's start requests may never end, though,
# so they get none, and what they lead to goes first, as on stock Scrapy.
_SEED_VOTES = 1e12


def introduce(link: Link, outlink: Outlink, number: int) -> None:
    """Start the signals of a URL that is new to this run."""
    link.past_rank, link.rank = link.rank, BASE_RANK
    link.depth, link.number, link.detours = outlink.depth, number, outlink.detours
    link.cash, link.backlinks, link.promise = float(outlink.seed), 0, 0.0
    link.votes = _SEED_VOTES if outlink.seed and outlink.request is None else 0.0
    link.shares, link.seed_priority = 0.0, 0
    take_hints(link, outlink)


def take_hints(link: Link, outlink: Outlink) -> bool:
    """Keep the best that any outlink says of a URL. True if that changed something."""
    before = link.promise, link.detours, link.shares, link.seed_priority
    link.promise = max(link.promise, outlink.promise)
    link.detours = min(link.detours, outlink.detours)
    link.shares = max(link.shares, outlink.shares)
    link.seed_priority = outlink.seed_priority or link.seed_priority
    return before != (link.promise, link.detours, link.shares, link.seed_priority)


def vote_of(links_on_page: int, new_links: int) -> float:
    """What a page gives each link. One that only repeats known links, as a menu does, says little."""
    return (new_links + 1) / (links_on_page + 1) / links_on_page


def credit(link: Link, page: Link, links_on_page: int, vote: float) -> None:
    """Give a link its share of a page. The rank is provisional, until the next round of ranking."""
    link.rank += DAMPING * page.rank / links_on_page
    link.cash += page.cash / links_on_page
    link.backlinks += 1
    link.votes += vote
    _inherit_priority(link, page)


def pass_on(target: Link, redirect: Link) -> None:
    """Give a redirect's target all that the redirect had gathered."""
    target.rank += redirect.rank - BASE_RANK
    target.cash += redirect.cash
    target.backlinks += redirect.backlinks
    target.votes += redirect.votes
    target.promise = max(target.promise, redirect.promise)
    target.shares = max(target.shares, redirect.shares)
    _inherit_priority(target, redirect)


def _inherit_priority(link: Link, page: Link) -> None:
    if link.depth or not link.seed_priority:  # a seed keeps its own
        link.seed_priority = max(link.seed_priority, page.seed_priority)
