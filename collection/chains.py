"""The chains of redirects as they are listed, and what is abnormal about each."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from scrapy_forager.collection.redirects import Chain
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.urls import domain_of, host_of, origin_of
from scrapy_forager.store.format import HOP

FLAGS = {  # the worst first
    "loop": "Loops",
    "broken": "Ends at no page",
    "insecure": "Goes from https to http",
    "long": "Has over 3 hops",
    "home": "Ends at a home page",
    "abroad": "Leaves its domain",
}
HOP_NAMES = {
    "refresh": "Refresh header",
    "meta": "Meta refresh",
    "js": "JavaScript",
    "canonical": "Canonical link",
}
USUAL_HOPS = 3
_FRONT_PAGE = re.compile(r"/?(?:(?:index|default|home)(?:\.\w+)?/?)?(?:\?.*)?", re.IGNORECASE)


def has_redirected(record: UrlRecord) -> bool:
    """A redirect that was not followed is not recorded as one."""
    if record.state is State.DEAD and record.lookup(HOP):
        return True
    return record.state is State.REDIRECT or record.reason.code in (
        Code.REDIRECT_LOOP,
        Code.TOO_MANY_REDIRECTS,
    )


def hop_kind(record: UrlRecord) -> str:
    how = record.lookup(HOP) or ""
    return how if how.startswith("HTTP") else HOP_NAMES.get(how, "Other")


def whole_chains(chains: Collection[Chain]) -> Iterator[Chain]:
    """Those that are no part of another. A circle that nothing leads to is given once."""
    targets = {hop.target for chain in chains for hop in chain.hops}
    walked: set[int] = set()
    for chain in sorted(chains, key=lambda chain: (chain.start.key in targets, chain.start.url)):
        if chain.start.key not in walked:
            walked.update(record.key for record in (*chain.hops, chain.end))
            yield chain


def chain_row(chain: Chain) -> dict[str, Any]:
    return {
        "url": chain.start.url,
        "hops": [{"url": hop.url, "kind": hop_kind(hop)} for hop in chain.hops],
        "end": chain.end.url,
        "end_state": chain.end.state,
        "end_reason": chain.end.reason,
        "flags": _flags(chain),
    }


def _flags(chain: Chain) -> list[str]:
    urls, code = [record.url for record in (*chain.hops, chain.end)], chain.end.reason.code
    start, end = urls[0], urls[-1]
    holds = {
        "loop": code is Code.REDIRECT_LOOP,
        "broken": chain.is_broken and code is not Code.REDIRECT_LOOP,
        "insecure": any(a.startswith("https:") and b.startswith("http:") for a, b in pairwise(urls)),
        "long": len(chain.hops) > USUAL_HOPS or code is Code.TOO_MANY_REDIRECTS,
        "home": _is_front_page(end) and "?" not in end and not _is_front_page(start),
        "abroad": domain_of(host_of(start)) != domain_of(host_of(end)),
    }
    return [flag for flag in FLAGS if holds[flag]]


def _is_front_page(url: str) -> bool:
    return bool(_FRONT_PAGE.fullmatch(url, len(origin_of(url))))
