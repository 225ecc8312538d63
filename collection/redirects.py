"""Where redirects lead in the end."""

from collections.abc import Iterable
from typing import NamedTuple

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.store.base import Store

_MOST_HOPS = 100  # redirects that were found in separate visits can join up to any length
_TOO_MANY = Reason(Code.TOO_MANY_REDIRECTS)
# These failures are the crawl's own, and the page may be well.
_NOT_THE_SITES = (Code.SPIDER_ERROR, Code.PIPELINE_ERROR, Code.RENDER_FAILED, Code.UNREADABLE_REQUEST)


class End(NamedTuple):
    url: str
    state: State
    reason: Reason

    @property
    def is_broken(self) -> bool:
        return self.state in (State.DEAD, State.FAILED) and self.reason.code not in _NOT_THE_SITES


class Chain(NamedTuple):
    hops: list[UrlRecord]  # the addresses that are left; none for a URL that is its own end
    end: End


def chains_from(store: Store, starts: Iterable[UrlRecord]) -> dict[int, Chain]:
    """The chain of each record, by its key. The store is asked once for each hop of the longest."""
    level = first = list(starts)
    known = {record.key: record for record in first}
    for _ in range(_MOST_HOPS):
        if not (wanted := {key for one in level if (key := _next(one)) is not None} - known.keys()):
            break
        level = list(store.records(wanted).values())
        known.update((record.key, record) for record in level)
    return {record.key: _walk(record, known) for record in first}


def _next(record: UrlRecord) -> int | None:
    """An alias is not fetched, since another address answers for it."""
    return record.target if record.state is State.REDIRECT or record.reason.code is Code.ALIAS else None


def _walk(record: UrlRecord, known: dict[int, UrlRecord]) -> Chain:
    hops: dict[int, UrlRecord] = {}
    while (key := _next(record)) is not None and key in known:
        if record.key in hops or len(hops) == _MOST_HOPS - 1:
            loop = Reason(Code.REDIRECT_LOOP, f"it leads back to {record.url}")
            end = End(record.url, State.FAILED, loop if record.key in hops else _TOO_MANY)
            return Chain(list(hops.values()), end)
        hops[record.key], record = record, known[key]
    return Chain(list(hops.values()), End(record.url, record.state, record.reason))
