"""Carries out a takedown, for whoever holds the store. After a kill, every step can be done again."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from scrapy_forager.crawling.commit import Committer
from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import Batch, Message, State, UrlRecord
from scrapy_forager.pages.redirects import Kind
from scrapy_forager.pages.urls import host_of
from scrapy_forager.policies.bans import Bans, bans_in, erase, let_in, name_of
from scrapy_forager.policies.forms.words import usable
from scrapy_forager.store import format as stored
from scrapy_forager.store.base import PORTION, Store, batched

_DOCUMENTS_A_READ = 100
_OF_FORMS = (stored.FORM, stored.FORMS, stored.FORM_RECORD, stored.PROGRESS)


class Survey(NamedTuple):
    bans: Bans  # with the copies
    causes: dict[int, str]  # by the key of each record that they cover
    copies: list[str]


def amended(bans: Bans, message: Message) -> Bans:
    names = list(map(name_of, message["urls"]))
    if message["undo"]:
        return bans.without(names, message["sites"])
    return bans.with_added(dict(zip(names, names, strict=True)), message["sites"])


def survey(store: Store, bans: Bans) -> Survey:
    """Find the records that are banned, and their copies, which would bring the text back."""
    causes, copies_of, copies = {}, defaultdict(list), {}
    for record in store.each(*State):
        if cause := bans.cause(record.url):
            causes[record.key] = cause
        elif (original := _original_of(record)) is not None:
            copies_of[original].append((record.key, record.url))
    originals = list(causes.keys() & copies_of.keys())
    for original in originals:
        for key, url in copies_of.pop(original, ()):
            causes[key] = copies[url] = causes[original]
            originals.append(key)
    return Survey(bans.with_added({name_of(url): cause for url, cause in copies.items()}), causes, [*copies])


def _original_of(record: UrlRecord) -> int | None:
    """A page that has moved counts too: the earlier versions are at its old address."""
    if plainer := record.lookup(stored.DISPLACED):
        return int(plainer[0])
    has_moved = record.reason.code is Code.PERMANENT and record.lookup(stored.CHANGED_AT)
    is_copy = record.state is State.DUPLICATE or record.reason.code is Code.FORGOTTEN
    return record.target if is_copy or has_moved or record.lookup(stored.HOP) == Kind.CANONICAL else None


def steps(committer: Committer, message: Message) -> Iterator[bool]:
    """Between two steps a crawl may commit. True asks for a pause: other workers have yet to hear of it."""
    store = committer.store
    bans = amended(bans_in(store.crawl_state()), message)
    if message["undo"]:
        yield from _announce(committer, bans)
        yield from _let_in(committer, bans)
        return
    found = survey(store, bans)
    while True:  # a visit that was under way may have found one more copy
        yield from _announce(committer, found.bans)
        if not (found := survey(store, found.bans)).copies:
            break
    _unlearn(committer, found)
    for keys in batched(found.causes, PORTION):
        batch = Batch(list(store.records(keys).values()))
        for record in batch.records:
            erase(record, batch)
        committer.write(batch)
        yield False
    store.purge(found.causes)


def _announce(committer: Committer, bans: Bans) -> Iterator[bool]:
    """From its end on, no worker commits anything that goes against the bans."""
    bans = replace(bans, revision=committer.bans.revision + 1)
    state = {stored.BANS: stored.BANS_KEYS.save(bans)}
    committer.write(Batch(crawl_state=state))
    committer.take_crawl_state(state)
    yield False
    cluster = committer.store.cluster
    while cluster and any(worker.status.bans < bans.revision for worker in cluster.workers()):
        yield True


def _let_in(committer: Committer, bans: Bans) -> Iterator[bool]:
    for records in committer.store.portions(State.SKIPPED, codes=[Code.FORGOTTEN]):
        freed = [one for one in records if not bans.cause(one.url)]
        targets = committer.store.records({one.target for one in freed if one.target}).values()
        banned = {target.key for target in targets if bans.cause(target.url)}
        freed = [one for one in freed if one.target not in banned]
        for record in freed:
            let_in(record)
        committer.write(Batch(freed))
        yield False


def _unlearn(committer: Committer, found: Survey) -> None:
    """Of all site state, only the answers to made-up addresses and the forms hold words."""
    store, bans = committer.store, found.bans
    keys_on: dict[str, list[int]] = defaultdict(list)
    for record in store.each_of(found.causes):
        keys_on[record.host].append(record.key)
    changes: dict[str, Any] = {}
    for name, value in store.site_state_from(""):
        kind, about = name.split(" ")[:2]
        host = host_of(about if "://" in about else f"http://{about}")
        if kind in _OF_FORMS and bans.site_of(host):
            changes[name] = None
        elif kind == stored.FORM and bans.cause(value["page"]):
            changes[name] = value | {"words": []}
        elif kind == stored.PROGRESS and host in keys_on:
            changes[name] = _without_words(store, value, keys_on[host])
        elif kind == stored.SOFT_404 and host in keys_on:
            changes[name] = None
    # A query may have been redirected to another site, whose record must not name a form that is no more.
    lost = {
        name.partition(" ")[2] for name in changes if name.startswith(f"{stored.FORM} ") and not changes[name]
    }
    asked = (one for one in (store.each(*State) if lost else ()) if one.key not in found.causes)
    strays = [one for one in asked if (one.lookup(stored.ASKED) or {}).get("form") in lost]
    for record in strays:
        record.update_metadata({stored.ASKED: None, stored.RESULT: None})
    committer.write(Batch(strays, site_state=changes))


def _without_words(store: Store, progress: dict[str, Any], keys: Collection[int]) -> dict[str, Any]:
    counts = progress["planner"]["words"]["counts"]
    for portion in batched(keys if counts else (), _DOCUMENTS_A_READ):
        for page in store.documents(portion).values():
            for word in usable(f"{page.fields['title']} {page.fields['text']}"):
                counts.pop(word, None)
    return progress
