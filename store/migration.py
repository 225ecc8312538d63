"""From format 1 to the present one. Only here are format 1's ways known.

A crawl migrates its store on opening it. First the back end sets the new version and the mark MIGRATING in
one step, which shuts out earlier releases; SQLite also gains what `schema.py` has added. Then the STEPS run,
and the last one clears the mark. After a kill they all run again, so each must leave alone what it has done.

A command never migrates. It sees each record through `upgrade`, and a table that the store lacks as empty.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import Batch, Document, LogEntry, State, UrlRecord
from scrapy_forager.store.base import PORTION, Store, batched
from scrapy_forager.store.format import (
    BARE_LINKS,
    DEAD_END,
    ETAG,
    HOP,
    MIGRATING,
    MODIFIED,
    ORDER,
    RUN,
    VERSION,
    VERSION_ID,
)

logger = logging.getLogger(__name__)

_REDIRECT = re.compile(
    r"(?:kept: the last visit gave )?(?:(?:permanent|temporary): (.+?) redirect|soft-404: it redirects) to "
)
_CUT_SHORT = ("shutdown", "closespider", "memusage", "start_error")


def _name_hop(record: UrlRecord) -> None:
    """Format 1 has a redirect's kind only in the text of its reason."""
    if found := _REDIRECT.match(record.reason):
        record.update_metadata({HOP: found[1] or DEAD_END})


def _drop_validators(record: UrlRecord) -> None:
    """A page that answered 304 would keep for long the text that the earlier extraction gave.

    Its count of 304s stays until that whole fetch, since search tells by it which visits gave a text.
    """
    validators = dict.fromkeys((ETAG, MODIFIED))
    if record.state is State.STORED and any(map(record.lookup, validators)):
        record.update_metadata(validators)


def upgrade(record: UrlRecord) -> UrlRecord:
    _name_hop(record)
    _drop_validators(record)
    return record


def _rewrite_records(store: Store) -> Iterator[Batch]:
    for records in store.portions(*State):
        yield Batch([record for record in records if replace(record) != upgrade(record)])


def _judge_traps_anew(store: Store) -> Iterator[Batch]:
    """Format 1's tallies of traps are not read, so what they had stopped waits again."""
    for stopped in store.portions(State.SKIPPED, codes=[Code.TRAP]):
        for record in stopped:
            record.waiting, record.state, record.reason = True, State.QUEUED, Reason(Code.WAITING)
        yield Batch(stopped)


def _note_finish(store: Store) -> Iterator[Batch]:
    """In format 1, a spider that closed itself left its queue, if it had one, to the next run."""
    if (run := store.crawl_state().get(RUN)) and (reason := run["reason"]):
        is_spent = not reason.startswith(_CUT_SHORT) and store.next_resume() is None
        yield Batch(crawl_state={RUN: {"finished": reason == "finished" or is_spent} | run})


def entries_for(documents: Iterable[Document]) -> list[LogEntry]:
    """Format 1 has no log. Each of its pages has an entry, at the second in which it was fetched."""
    return [
        LogEntry(one.key, one.fields["url"], one.fields["change"], at=_microseconds(one.fields["fetched_at"]))
        for one in documents
        if one.fields.keys() >= {"change", "fetched_at"} and VERSION_ID not in one.fields
    ]


def _microseconds(fetched_at: str) -> int:
    return int(datetime.fromisoformat(fetched_at).timestamp()) * 10**6


def as_log(entries: list[LogEntry]) -> list[LogEntry]:
    """Each gets an `at` of its own, and the same one each time, so that a mirror's place outlasts this."""
    entries.sort(key=lambda entry: (entry.at, entry.key))
    last = 0
    for place, entry in enumerate(entries):
        entries[place] = entry._replace(at=(last := max(entry.at, last + 1)))
    return entries


def _log_pages(store: Store) -> Iterator[Batch]:
    entries = []
    for documents in batched(store.all_documents(), 200):
        entries += entries_for(documents)
        yield Batch()
    for portion in batched(as_log(entries), PORTION):
        yield Batch(changes=portion)


def _clear_mark(store: Store) -> Iterator[Batch]:
    # These commits rate hosts without the crawl's order, so the next run is to apply that anew.
    yield Batch(crawl_state={BARE_LINKS: True, ORDER: None, MIGRATING: None})


# A step gives batches of bounded size. It gives empty ones too, since each renews the lock on Redis.
STEPS = (_rewrite_records, _note_finish, _judge_traps_anew, _log_pages, _clear_mark)


def migrate(store: Store, name: str, renew_lock: Callable[[], object] = lambda: None) -> None:
    """Run the steps on a store that has the mark, and that no other crawl is writing."""
    logger.info("Migrating %s to format %d. Earlier releases can no longer open it.", name, VERSION)
    for step in STEPS:
        for batch in step(store):
            renew_lock()
            store.commit(batch)
