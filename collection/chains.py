"""Joins single redirects into chains, and says what is abnormal about each."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, Self

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import NO_REASON, State, UrlRecord
from scrapy_forager.pages.urls import domain_of, host_of, origin_of
from scrapy_forager.store.format import HOP

LOOP, BROKEN, INSECURE, LONG, HOME, ABROAD = "loop", "broken", "insecure", "long", "home", "abroad"
FLAGS = (LOOP, BROKEN, INSECURE, LONG, HOME, ABROAD)  # the worst first
LENGTHS = ("1", "2", "3", "longer")

_REFUSED = {Code.REDIRECT_LOOP: LOOP, Code.TOO_MANY_REDIRECTS: LONG}

_USUAL_HOPS = 3
_FOLLOWED = 30  # hops. Redirects that were found in separate visits can join up to any length.
HOP_NAMES = {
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
        kind = how if how.startswith("HTTP") else HOP_NAMES.get(how, "Other")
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
    start: int  # its key
    hops: list[Hop]
    end: End
    flags: list[str]

    @property
    def length(self) -> str:
        return LENGTHS[min(len(self.hops) or 1, len(LENGTHS)) - 1]

    def as_entry(self) -> dict[str, Any]:
        hops = [{"url": hop.url, "kind": hop.kind} for hop in self.hops]
        end = {"end": self.end.url, "end_state": self.end.state, "end_reason": self.end.reason}
        return {
            "url": self.hops[0].url if self.hops else self.end.url,
            "hops": hops,
            **end,
            "flags": self.flags,
        }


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
        yield Chain(key, steps, end, _flags(steps, end, circular=at in path))
    for key, end in ends.items():
        if key not in targets and end.refusal:
            yield Chain(key, [], end, [end.refusal])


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
    return [flag for flag in FLAGS if holds[flag]]


def _is_front_page(url: str) -> bool:
    return bool(_FRONT_PAGE.fullmatch(url, len(origin_of(url))))
