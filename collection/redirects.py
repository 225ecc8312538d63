"""Where redirects lead in the end."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, TypedDict

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.store.base import Store

_MOST_HOPS = 100  # redirects that were found in separate visits can join up to any length
# These failures are the crawl's own, and the page may be well.
_NOT_THE_SITES = (Code.SPIDER_ERROR, Code.PIPELINE_ERROR, Code.RENDER_FAILED, Code.UNREADABLE_REQUEST)

Step = Callable[[UrlRecord], int | None]  # the key that a record leads on to


class Ending(TypedDict):
    """The fields of a row that tell where its redirects end, if it has any."""

    end: str | None
    end_state: State | None
    end_reason: Reason | None


class Chain(NamedTuple):
    hops: list[UrlRecord]  # the addresses that are left; none for a URL that is its own end
    end: UrlRecord  # as `failed`, if the chain never ends

    @property
    def start(self) -> UrlRecord:
        return self.hops[0] if self.hops else self.end

    @property
    def is_broken(self) -> bool:
        return is_broken(self.end.state, self.end.reason)

    def ending(self) -> Ending:
        if not self.hops:
            return Ending(end=None, end_state=None, end_reason=None)
        return Ending(end=self.end.url, end_state=self.end.state, end_reason=self.end.reason)


def is_broken(state: State, reason: Reason) -> bool:
    return state in (State.DEAD, State.FAILED) and reason.code not in _NOT_THE_SITES


def _redirected(record: UrlRecord) -> int | None:
    """An alias is not fetched, since another address answers for it."""
    return record.target if record.state is State.REDIRECT or record.reason.code is Code.ALIAS else None


def chain_from(store: Store, start: UrlRecord, step: Step = _redirected) -> Chain:
    return chains_from(store, [start], step)[0]


def chains_from(store: Store, starts: Iterable[UrlRecord], step: Step = _redirected) -> list[Chain]:
    """The chain of each record. The store is asked once for each hop of the longest."""
    level = first = list(starts)
    known = {record.key: record for record in first}
    for _ in range(_MOST_HOPS):
        if not (wanted := {key for one in level if (key := step(one)) is not None and key not in known}):
            break
        level = list(store.records(wanted).values())
        known.update((record.key, record) for record in level)
    return [_walk(record, known, step) for record in first]


def _walk(record: UrlRecord, known: dict[int, UrlRecord], step: Step) -> Chain:
    hops: dict[int, UrlRecord] = {}
    while (key := step(record)) is not None and key in known:
        if record.key in hops or len(hops) == _MOST_HOPS - 1:
            loop = Reason(Code.REDIRECT_LOOP, f"it leads back to {record.url}")
            reason = loop if record.key in hops else Reason(Code.TOO_MANY_REDIRECTS)
            return Chain([*hops.values()], replace(record, state=State.FAILED, reason=reason))
        hops[record.key], record = record, known[key]
    return Chain([*hops.values()], record)


def original_of(store: Store, record: UrlRecord) -> UrlRecord:
    """The page that a redirect or a duplicate stands for."""
    return chain_from(store, record, lambda one: one.target).end
