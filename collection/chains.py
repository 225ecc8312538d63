"""Joins single redirects into chains, and says what is abnormal about each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from heapq import nsmallest
from itertools import pairwise
from typing import NamedTuple, Self

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import NO_REASON, State, UrlRecord
from scrapy_forager.pages.urls import domain_of, host_of, origin_of
from scrapy_forager.store.format import HOP

LOOP = "Loops"
BROKEN = "Ends at no page"
INSECURE = "Goes from https to http"
LONG = "Has over 3 hops"
HOME = "Ends at a home page"
ABROAD = "Leaves its domain"
_WORST_FIRST = (LOOP, BROKEN, INSECURE, LONG, HOME, ABROAD)

_REFUSED = {Code.REDIRECT_LOOP: LOOP, Code.TOO_MANY_REDIRECTS: LONG}

_USUAL_HOPS = 3
_LENGTHS = ("1 hop", "2 hops", "3 hops", "Longer")
_FOLLOWED = 30  # hops. Redirects that were found in separate visits can join up to any length.
_KINDS = {
    "refresh": "Refresh header",
    "meta": "Meta refresh",
    "js": "JavaScript",
    "canonical": "Canonical link",
}
_FRONT_PAGE = re.compile(r"/?(?:(?:index|default|home)(?:\.\w+)?/?)?(?:\?.*)?", re.IGNORECASE)


class Hop(NamedTuple):
    url: str  # the address that was left
    kind: str
    target: int

    @classmethod
    def of(cls, record: UrlRecord) -> Self:
        how = record.lookup(HOP) or ""
        kind = how if how.startswith("HTTP") else _KINDS.get(how, "Other")
        return cls(record.url, kind, record.target or 0)


class End(NamedTuple):
    url: str
    state: State
    reason: Reason = NO_REASON
    refusal: str | None = None  # the flag for a redirect that was not followed, and so not recorded as one

    @classmethod
    def of(cls, record: UrlRecord) -> Self:
        is_dead_end = record.state is State.DEAD and record.lookup(HOP)
        return cls(
            record.url,
            record.state,
            record.reason,
            BROKEN if is_dead_end else _REFUSED.get(record.reason.code),
        )


class Chain(NamedTuple):
    hops: list[Hop]
    end: End
    flags: list[str]


class Redirects(NamedTuple):
    kinds: list[tuple[str, int]]  # of the hops
    lengths: list[tuple[str, int]]  # of the chains
    flags: list[tuple[str, int]]
    total: int
    abnormal: int
    worst: list[Chain]
    longest: list[Chain]  # of the ordinary ones


def summarise_redirects(hops: Mapping[int, Hop], ends: Mapping[int, End], shown: int) -> Redirects:
    """`ends` has the targets that are not redirects themselves, and the URLs whose redirect was refused."""
    chains = list(chains_in(hops, ends))
    lengths = Counter(min(len(chain.hops) or 1, len(_LENGTHS)) for chain in chains)
    flags = Counter(flag for chain in chains for flag in chain.flags)
    return Redirects(
        Counter(hop.kind for hop in hops.values()).most_common(),
        [(label, lengths[length]) for length, label in enumerate(_LENGTHS, 1)],
        [(flag, flags[flag]) for flag in _WORST_FIRST if flags[flag]],
        len(chains),
        sum(bool(chain.flags) for chain in chains),
        _some_of_each([chain for chain in chains if chain.flags], shown),
        nsmallest(shown, (chain for chain in chains if not chain.flags), key=_longest_first),
    )


def chains_in(hops: Mapping[int, Hop], ends: Mapping[int, End]) -> Iterator[Chain]:
    targets = {hop.target for hop in hops.values()}
    walked: set[int] = set()
    # What is left once the chains with a beginning have been walked are circles.
    for key in sorted(hops, key=lambda key: (key in targets, hops[key].url)):
        if key in walked:
            continue
        path: dict[int, Hop] = {}
        at = key
        while at in hops and at not in path and len(path) < _FOLLOWED:
            path[at] = hops[at]
            at = hops[at].target
        walked.update(path)
        end = End(hops[at].url, State.REDIRECT) if at in hops else ends.get(at, End("", State.UNKNOWN))
        steps = list(path.values())
        yield Chain(steps, end, _flags(steps, end, circular=at in path))
    for key, end in ends.items():
        if key not in targets and end.refusal:
            yield Chain([], end, [end.refusal])


def _flags(hops: list[Hop], end: End, *, circular: bool) -> list[str]:
    start, urls = hops[0].url, [*(hop.url for hop in hops), end.url]
    loops = circular or end.refusal == LOOP
    holds = {
        LOOP: loops,
        BROKEN: not loops and end.state in (State.DEAD, State.FAILED),
        INSECURE: any(a.startswith("https:") and b.startswith("http:") for a, b in pairwise(urls)),
        LONG: len(hops) > _USUAL_HOPS,
        HOME: bool(end.url) and _is_front_page(end.url) and "?" not in end.url and not _is_front_page(start),
        ABROAD: bool(end.url) and domain_of(host_of(start)) != domain_of(host_of(end.url)),
    }
    return [flag for flag in _WORST_FIRST if holds[flag]]


def _is_front_page(url: str) -> bool:
    return bool(_FRONT_PAGE.fullmatch(url, len(origin_of(url))))


def _some_of_each(chains: list[Chain], shown: int) -> list[Chain]:
    """The flags take turns, so that a thousand chains with one do not hide a single one with another."""
    taken: Counter[str] = Counter()
    turns = []
    for chain in sorted(chains, key=_longest_first):
        taken[chain.flags[0]] += 1
        turns.append((taken[chain.flags[0]], _WORST_FIRST.index(chain.flags[0]), chain))
    return [chain for _, _, chain in sorted(nsmallest(shown, turns), key=lambda turn: turn[1])]


def _longest_first(chain: Chain) -> int:
    return -len(chain.hops)
