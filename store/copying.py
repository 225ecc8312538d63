"""Copying one store into another, of either kind, through the contract alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.records import Batch, HostNote, State
from scrapy_forager.store.base import Store, batched
from scrapy_forager.store.format import MIGRATING, ORDER, RUN, UNFINISHED

_PORTION = 500
_FEW = 50  # pages, each with all its versions


def check(source: Store) -> None:
    if source.in_use():
        raise ForagerError("A crawl is running on the store. Stop it first: it resumes on either copy.")
    refuse_unfinished(source.crawl_state())


def refuse_unfinished(crawl_state: Mapping[str, Any]) -> None:
    if crawl_state.get(UNFINISHED):
        raise ForagerError("The store is a copy that was not finished. Run `scrapy forager copy` again.")


def copy(source: Store, target: Store) -> tuple[int, int]:
    """Give the numbers of URLs and of documents. A copy that was cut short can be run again."""
    crawl_state, present = source.crawl_state(), target.crawl_state()
    origin = crawl_state.get(RUN) or True
    if present and present.get(UNFINISHED) != origin:
        raise ForagerError("The target already holds a crawl of this spider. Name an empty one.")
    target.commit(Batch(crawl_state={UNFINISHED: origin}))
    urls = 0
    for records in source.portions(*State):
        target.commit(Batch([replace(record, as_read=b"") for record in records]))
        urls += len(records)
    _copy_links(source, target)
    _copy_history(source, target)
    pages = 0
    for documents in batched(source.all_documents(), _PORTION):
        target.commit(Batch(documents=documents))
        pages += len(documents)
    for hosts in batched(source.hosts(), _PORTION):
        target.commit(Batch(hosts=[HostNote(host.name, 0, host.metadata) for host in hosts]))
    for site_state in batched(source.site_state_from(""), _PORTION):
        target.commit(Batch(site_state=dict(site_state)))
    after = 0
    while messages := source.inbox(after, _PORTION):
        target.send([message for _, message in messages])
        after = messages[-1][0]
    if source.in_use() or source.crawl_state().get(RUN) != crawl_state.get(RUN):
        raise ForagerError(
            "A crawl began while the store was being copied. Copy it again, to an empty target."
        )
    if source.is_outdated:
        crawl_state[MIGRATING] = True  # the copy's first crawl runs the steps
    # Hosts are rated by the crawl's order, so the next run is to apply that anew.
    target.commit(Batch(crawl_state=crawl_state | {ORDER: None, UNFINISHED: None}))
    return urls, pages


def _copy_links(source: Store, target: Store) -> None:
    for edges in source.all_edges(_PORTION):
        links = (part.tolist() for part in np.split(edges.targets, edges.counts.cumsum()[:-1]))
        target.commit(Batch(links=dict(zip(edges.sources.tolist(), links, strict=True))))
    for edges in source.all_edges(_PORTION, of_page_links=True):
        target.commit(Batch(page_links=source.page_links(edges.sources.tolist())))


def _copy_history(source: Store, target: Store) -> None:
    for entries in batched(source.change_log(), _PORTION):
        target.commit(Batch(changes=entries))
    for records in source.portions(*State):
        for keys in batched((record.key for record in records if record.history), _FEW):
            if versions := source.versions(keys):
                target.commit(Batch(versions=versions))
