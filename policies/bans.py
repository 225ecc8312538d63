"""Which addresses the owner has had forgotten, and what is left of their records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from scrapy_forager.model.reasons import Code, Reason, read_reason
from scrapy_forager.model.records import Batch, State, UrlRecord
from scrapy_forager.pages.aliases import without_tracking
from scrapy_forager.pages.urls import host_of, normalise
from scrapy_forager.store.format import BANS, BANS_KEYS, SKIPPED_AS

FORGOTTEN = Reason(Code.FORGOTTEN, "it was taken down, and is not fetched again")


def name_of(url: str) -> str:
    """One name for an address with either scheme, and with or without `www.`, a last slash or tracking."""
    path, mark, query = normalise(without_tracking(url)).partition("://")[2].partition("?")
    return f"{path.removeprefix('www.').removesuffix('/')}{mark}{query}"


@dataclass(frozen=True)
class Bans:
    revision: int = 0
    sites: list[str] = field(default_factory=list)
    # By `name_of`. The value is the name or the site that was asked for, so a copy has its original's.
    pages: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _hosts(self) -> set[str]:
        return {host_of(f"http://{name}") for name in self.pages}

    def site_of(self, host: str) -> str | None:
        return next((site for site in self.sites if f".{host}".endswith(f".{site}")), None)

    def cause(self, url: str) -> str | None:
        """The site or the page for whose sake an address is kept out; None if it is not."""
        if not (self.sites or self.pages):
            return None
        host = host_of(url)
        page = self.pages.get(name_of(url)) if host.removeprefix("www.") in self._hosts else None
        return page or self.site_of(host)

    def with_added(self, pages: Mapping[str, str], sites: Iterable[str] = ()) -> "Bans":
        return replace(self, sites=sorted({*self.sites, *sites}), pages={**self.pages, **pages})

    def without(self, names: Iterable[str], sites: Iterable[str]) -> "Bans":
        lifted = {*names, *sites}
        pages = {name: cause for name, cause in self.pages.items() if lifted.isdisjoint((name, cause))}
        return replace(self, sites=sorted({*self.sites}.difference(sites)), pages=pages)

    def enforce(self, batch: Batch) -> None:
        """Whatever has led to a banned URL, it is written as forgotten."""
        for record in batch.records if self.sites or self.pages else ():
            if record.reason.code is not Code.FORGOTTEN and self.cause(record.url):
                erase(record, batch)


def bans_in(crawl_state: Mapping[str, Any]) -> Bans:
    return BANS_KEYS.load(Bans, crawl_state.get(BANS, {}))


def erase(record: UrlRecord, batch: Batch) -> None:
    """Leave only its address, its place in the graph, and what it stood for."""
    was_skipped = record.state is State.SKIPPED and record.history is None
    if record.reason.code is not Code.FORGOTTEN:
        record.metadata = None
        if was_skipped:
            record.update_metadata({SKIPPED_AS: record.reason})
    record.state, record.reason, record.waiting = State.SKIPPED, FORGOTTEN, False
    record.request = record.history = record.due = record.similarity = None
    record.priority = record.failures = record.strikes = 0
    batch.erased.append(record.key)
    if record.key in batch.rescored:
        batch.rescored = set(batch.rescored) - {record.key}


def let_in(record: UrlRecord) -> None:
    """It is new again, unless it had been passed over for a reason of its own."""
    earlier = record.lookup(SKIPPED_AS)
    record.metadata = record.target = None
    if earlier:
        record.reason = read_reason(earlier)
    else:
        record.state, record.reason, record.waiting = State.QUEUED, Reason(Code.WAITING), True
