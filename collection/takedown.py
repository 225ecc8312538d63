"""Asks for a takedown and sees it through: by the running crawl, or else by holding the store itself."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scrapy_forager import search
from scrapy_forager.collection.redirects import original_of
from scrapy_forager.collection.rows import Row
from scrapy_forager.collection.urls import record_at
from scrapy_forager.crawling.commit import Committer
from scrapy_forager.crawling.takedown import amended, steps, survey
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import Batch, Message, State, UrlRecord
from scrapy_forager.options import Options
from scrapy_forager.options.outputs import outputs_in
from scrapy_forager.pages.urls import host_of, resolve, without_credentials
from scrapy_forager.policies.bans import Bans, bans_in
from scrapy_forager.policies.ordering.orders import order_from
from scrapy_forager.search.learning.hits import forget_hits
from scrapy_forager.search.learning.model import forget_grades
from scrapy_forager.store import is_redis, open_for_crawl
from scrapy_forager.store.base import PORTION, Store, batched
from scrapy_forager.store.cluster import WorkerStatus
from scrapy_forager.store.copying import refuse_unfinished
from scrapy_forager.store.format import FORGET, OUTPUTS, SPEC

_POLL_SECONDS = 0.1
_PAGES_A_READ = 50  # each with all its versions
_SITE = re.compile(r"(?:https?://)?[^\s/?#@*]+/?")


@dataclass(frozen=True, eq=False)
class Takedown(Row):
    """What `forget` has done."""

    urls: int  # those known to the crawl that are now kept out, or with `undo` let in again
    pages: int  # the stored pages among them
    copies: list[str]  # addresses that were not asked for, and share the fate of their original
    unknown: list[str]  # addresses that were asked for, and that the crawl has not met
    # Addresses for which the request has missed its aim, each with the address or the site to ask for:
    # the stored page that it redirects to or is a copy of, or with `undo` the ban that still covers it.
    missed: dict[str, str]
    migrated: bool  # whether the store was brought to the present format for this
    unreached: list[str]  # where the pages may still be


@dataclass(frozen=True)
class Location:
    """Where a collection lies."""

    location: str
    spider: str
    settings: Mapping[Any, Any]
    options: Options
    index: Path


def forget(
    store: Store,
    at: Location,
    urls: Iterable[str],
    sites: str | Iterable[str],
    *,
    undo: bool,
    timeout: float,
) -> Takedown:
    state = store.crawl_state()
    refuse_unfinished(state)
    if SPEC not in state:
        raise ForagerError(f"Only a crawl by the forager spider can forget pages, and {at.spider} is none.")
    given = [_record(store, url) for url in urls]
    sites = [sites] if isinstance(sites, str) else sites
    message: Message = {"kind": FORGET, "id": os.urandom(8).hex(), "undo": undo}
    message |= {"urls": [record.url for record in given], "sites": list(map(_host, sites))}
    if not (given or message["sites"]):
        raise ForagerError("Name the URLs to forget, or a site.")
    if store.is_outdated and store.in_use():
        raise ForagerError(
            "An earlier release is crawling with this store, and cannot forget. Stop it first."
        )
    before, migrated = bans_in(state), store.is_outdated
    bans = amended(before, message)
    asked, addresses = amended(Bans(), message | {"undo": False}), _addresses(message)
    if undo:
        missed = {one: cause for one in addresses if (cause := bans.cause(one))}
        skipped = (one for one in store.each(State.SKIPPED) if one.reason.code is Code.FORGOTTEN)
        affected: Iterable[UrlRecord] = (one for one in skipped if not bans.cause(one.url))
    else:
        found = survey(store, asked)
        if former := _gone_with_same_text(store, found.causes):
            message["urls"] = [*message["urls"], *former]
            found = survey(store, amended(Bans(), message))
        originals = ((one.url, original_of(store, one)) for one in given)
        missed = {
            url: page.url
            for url, page in originals
            if page.state is State.STORED and page.key not in found.causes
        }
        affected = store.each_of(found.causes)
    states, copies, met = Counter[State](), [], set()
    for record in affected:
        states[record.state] += 1
        met.add(asked.cause(record.url))
        copies += [] if asked.cause(record.url) else [record.url]
    unknown = [one for one in addresses if asked.cause(one) not in met and one not in missed]
    if migrated:  # an earlier release must never find the message
        open_for_crawl(at.location, at.spider, at.settings).close()
    store.send([message])
    _await_done(store, at, message, timeout)
    if not undo:
        store.empty_log()
        search.purge_index(at.index, store)
        forget_hits(at.index, found.bans.cause)
        forget_grades(at.index, found.bans.cause)
    unreached = [] if undo else out_of_reach(store, at)
    return Takedown(
        states.total(), states[State.STORED], sorted(copies), unknown, missed, migrated, unreached
    )


def _record(store: Store, url: str) -> UrlRecord:
    try:
        return record_at(store, url)
    except ForagerError:
        shown = without_credentials(url)[:200]
        raise ForagerError(f"{shown!r} is not an http or https URL. Nothing was done.") from None


def _host(site: str) -> str:
    url = resolve(site if "://" in site else f"http://{site}") if _SITE.fullmatch(site) else None
    if not url or re.search(r":\d+/?$", site):
        shown = without_credentials(site)[:200]
        raise ForagerError(f"{shown!r} is not a host or a domain, such as example.com. Nothing was done.")
    return host_of(url).strip(".")


def _addresses(message: Message) -> list[str]:
    return [*message["urls"], *(f"https://{f'[{s}]' if ':' in s else s}/" for s in message["sites"])]


def _gone_with_same_text(store: Store, keys: Collection[int]) -> list[str]:
    """The addresses whose last text, before they went, is one that these pages have or had."""
    gone = {entry.key for entry in store.change_log() if entry.change == "gone"}.difference(keys)
    urls = {record.key: record.url for record in store.each_of(gone) if record.state is not State.STORED}
    last_texts = {
        key: hash(versions[0]["text"])
        for portion in batched(urls, _PAGES_A_READ)
        for key, versions in store.versions(portion).items()
        if versions and versions[0]["text"]
    }
    texts: set[int] = set()
    for portion in batched(keys if last_texts else (), _PAGES_A_READ):
        texts.update(hash(page.fields["text"]) for page in store.documents(portion).values())
        texts.update(hash(page["text"]) for pages in store.versions(portion).values() for page in pages)
    return [urls[key] for key, text in last_texts.items() if text in texts]


def _pending(store: Store) -> list[tuple[int, Message]]:
    pending, after = [], 0
    while messages := store.inbox(after, PORTION):
        pending += [pair for pair in messages if pair[1]["kind"] == FORGET]
        after = messages[-1][0]
    return pending


def _await_done(store: Store, at: Location, message: Message, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while any(one == message for _, one in _pending(store)):
        if not store.in_use() and _carry_out(store, at):
            continue
        if time.monotonic() > deadline:
            raise ForagerError(
                f"The running crawl has not done it within {timeout:g} seconds, so the pages may be as they"
                " were. It has been told. Run the same command again to finish."
            )
        time.sleep(_POLL_SECONDS)


def _carry_out(reader: Store, at: Location) -> bool:
    """False if a crawl has just taken the store."""
    try:
        store = open_for_crawl(at.location, at.spider, at.settings)
    except ForagerError:
        if reader.in_use():
            return False
        raise
    with closing(store):
        # As the first worker, it keeps others from joining meanwhile.
        if store.cluster and not store.cluster.join(at.options.lease, WorkerStatus(wants_hosts=False)):
            return False
        committer = Committer(store, order_from(at.options.order, at.options.shares))
        committer.take_crawl_state(store.crawl_state())
        for number, message in _pending(store):
            for pause in steps(committer, message):
                time.sleep(_POLL_SECONDS * pause)
            committer.write(Batch(delivered=[number]))
    return True


def out_of_reach(store: Store, at: Location) -> list[str]:
    outputs = {about for about, _ in store.all_site_state(OUTPUTS)} | set(outputs_in(at.settings))
    return [
        *sorted(outputs),
        "any other feed, export or WARC file that was written, and Scrapy's HTTP cache",
        "copies and backups of the store, and search indexes in other folders or on other machines",
        *(["Redis's own snapshots, append-only file and replicas"] if is_redis(at.location) else []),
    ]
