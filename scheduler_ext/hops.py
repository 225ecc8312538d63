"""The redirects that led to a request, read from the record that Scrapy's own middlewares keep too."""

from scrapy import Request

from scrapy_forager.model.items import Hop
from scrapy_forager.pages.redirects import Kind
from scrapy_forager.pages.urls import without_credentials

# What `redirect_reasons` holds for each kind. An HTTP redirect has its status there.
REASONS = {Kind.REFRESH: "refresh", Kind.META: "meta refresh", Kind.JS: "js", Kind.CANONICAL: "canonical"}
# Scrapy's record lacks the delay of a refresh, so the addresses that were left at once are listed here.
LEFT_AT_ONCE = "forager_left_at_once"
# The hop that a page would make, where its spider gets the page and not the target.
NEXT_HOP = "forager_next_hop"

_KINDS = {reason: kind for kind, reason in REASONS.items()}


def hops_of(request: Request) -> list[Hop]:
    meta = request.meta
    if "redirect_urls" not in meta:
        return []
    return [
        Hop(
            url=without_credentials(url),
            kind=_KINDS.get(reason, Kind.HTTP).value,
            permanent=reason in (301, 308, REASONS[Kind.CANONICAL]) or url in meta.get(LEFT_AT_ONCE, ()),
        )
        for url, reason in zip(meta["redirect_urls"], meta.get("redirect_reasons", ()), strict=False)
    ]
