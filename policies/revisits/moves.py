"""A stored page that moves for good has to be reported: at its new address, or else as gone.

Only the end of its redirects shows which, so its key is handed along them. If no new page names it,
it takes one more turn, without a fetch, in which the spider reports it.

Where the new address is found first, its text points to the old one, which is then asked.
"""

from collections.abc import Callable

from scrapy_forager.model.records import NO_LINKS, State, UrlRecord
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.model.visits import Intervals
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.pages.urls import origin_of
from scrapy_forager.policies.duplicates.comparison import KEYS_A_BAND, likeliest
from scrapy_forager.policies.duplicates.similarity import Content, similarity
from scrapy_forager.policies.lifecycle import apply_verdict, judge_redirect, last_visit
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import MOVED_FROM, UNREPORTED

_WORTH_ASKING = 0.5  # the share of text in common. Only the old address's answer decides


def former_self(store: Store, record: UrlRecord, page: ParsedPage) -> UrlRecord | None:
    """The page that may have moved to this new one: its redirect has just been met, or its text is here."""
    if key := store.records([record.key])[record.key].lookup(MOVED_FROM):
        return store.records([key]).get(key)
    keys = likeliest(store.sharing(page.bands, KEYS_A_BAND)) if page.bands else []
    content, origin = Content(page.title, page.text), origin_of(record.url)
    alike = [
        (similarity(content, kept), kept.title == page.title, key)
        for key, document in (store.documents(keys) if keys else {}).items()
        if origin_of(document.fields["url"]) == origin
        and (kept := Content(document.fields["title"], document.fields["text"])).bands
        and content.bands
    ]
    score, _, key = max(alike, default=(0.0, False, 0))
    return store.records([key]).get(key) if score >= _WORTH_ASKING else None


def settle_moves(transaction: Transaction, visited: Visited, bounds: Callable[[str], Intervals]) -> None:
    """Take out the old address of each page that has been stored at its new one."""
    for record, visit in visited:
        if not (key := visit.moved_from):
            continue
        transaction.read([key])
        old = transaction.records[key]
        if old.state is not State.STORED:
            continue
        if record.state is not State.STORED:
            transaction.requeue(old)  # nothing has named it, so it takes the usual way
            continue
        intervals = bounds(old.host)
        moved = judge_redirect(
            record.key, record.url, "HTTP", permanent=True, now=visit.at, intervals=intervals
        )
        apply_verdict(old, moved, visit.at)
        old.waiting, transaction.changed[key] = False, old
        transaction.batch.dropped_documents.append(key)
        transaction.batch.links[key], transaction.batch.page_links[key] = [], NO_LINKS


def _was_visited_before(target: UrlRecord, source: UrlRecord) -> bool:
    """Whether what is known of a redirect's target is no newer than the redirect's own last answer."""
    return not target.waiting and last_visit(target) <= last_visit(source)


def trace_moves(transaction: Transaction, visited: Visited) -> None:
    named = {visit.moved_from for record, visit in visited if record.state is State.STORED}
    dropped = set(transaction.batch.dropped_documents)
    for record, visit in visited:
        before, verdict, outlink = visit.record, visit.verdict, visit.successor
        if not (before and verdict):
            continue
        moved = []
        if key := record.lookup(MOVED_FROM):
            record.update_metadata({MOVED_FROM: None})
            is_new = record.state is State.STORED and before.state is not State.STORED
            if not (is_new and before.request):  # the request has the hops
                moved.append(key)
        if record.key in dropped and verdict.state is State.REDIRECT:
            moved.append(record.key)
        moved = [key for key in moved if key not in named]
        if moved and outlink:
            target = transaction.records[outlink.key]
            if target.state in (State.REDIRECT, State.DEAD) and _was_visited_before(target, before):
                transaction.add(outlink._replace(again=True))  # it may have moved back
            if target.request == outlink.request:
                target.update_metadata({MOVED_FROM: moved.pop()})
        transaction.read(moved)
        for page in (transaction.records[key] for key in moved):
            if page.state is State.REDIRECT and page.due:
                page.update_metadata({UNREPORTED: page.due})
                transaction.requeue(page)
