"""What sitemaps, feeds and new links mean for revisits. It runs on the store's thread.

A date that has moved on is a claim that its page has changed. The visit that it brings forward shows
whether that was true, and each host's record decides how many of its claims are acted on.
"""

from collections import defaultdict
from math import inf
from typing import NamedTuple

from scrapy_forager.model.reasons import Code, read_reason
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.model.visits import Claims, Intervals, Visit
from scrapy_forager.policies.lifecycle import DAY, history, last_visit, not_before
from scrapy_forager.policies.revisits.validators import NO_VALIDATORS
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import CLAIMED, DATES, DATES_ROW, LISTED, NEWS_AT, RUN, STATED

_PROOF = 2.5  # the weight of three visits
_FADING = 0.95
_TRIAL, _RETRIAL = 5, 1
_AHEAD = 2 * DAY  # the end of today anywhere on earth
_LONGEST_WAIT = DAY / 2  # so that a nightly run always finds it due


class TrackRecord(NamedTuple):
    """How often a host's claims were right and wrong, with old ones fading."""

    right: float = 0.0
    wrong: float = 0.0

    def after(self, *, right: bool) -> "TrackRecord":
        return TrackRecord(self.right * _FADING + right, self.wrong * _FADING + (not right))

    @property
    def is_proven(self) -> bool:
        return self.right + self.wrong >= _PROOF

    @property
    def is_refuted(self) -> bool:
        return self.is_proven and self.wrong > self.right


def believed(record: TrackRecord, moved: int, dated: int) -> int:
    """How many claims to act on, when `moved` of the `dated` pages in a listing are said to have changed."""
    if record.is_refuted:
        return min(moved, _RETRIAL)
    # Most dates move at once where a site stamps its pages with the time of asking.
    return moved if record.is_proven or moved * 2 <= dated else min(moved, _TRIAL)


def is_claim(stated: float, earlier: float | None, *, visited: float, last_read: float) -> bool:
    """Whether a date tells of a change that the page's last visit did not see."""
    if earlier is None:
        return last_read > 0 and stated > visited
    return stated > earlier and not last_read < stated <= visited


def next_reading(quiet: float, intervals: Intervals, *, announced: bool) -> float:
    """The wait for a listing without news for `quiet` seconds. An index may announce its changes."""
    return intervals.within(quiet / 4 if announced else min(quiet / 4, _LONGEST_WAIT))


def await_return(record: UrlRecord, now: float, intervals: Intervals) -> None:
    """A sitemap or a feed that has died may only be missing while its site is rebuilt."""
    if news_at := record.lookup(NEWS_AT):
        record.due = max(now + next_reading(now - news_at, intervals, announced=True), not_before(record))


def has_changed(transaction: Transaction, visit: Visit) -> bool | None:
    """For revisits, a page with a link that is new to the crawl has changed too. None if it is unknown."""
    return not transaction.introduced.isdisjoint(visit.news) or visit.changed


def apply_dates(store: Store, transaction: Transaction, visited: Visited) -> None:
    for record, visit in visited:
        is_edited = visit.changed
        if visit.claims:
            is_edited = _read(store, transaction, record, visit, visit.claims)
        if visit.verdict and (name := record.lookup(CLAIMED)) and not record.waiting:
            record.update_metadata({CLAIMED: None})
            if is_edited is not None:
                so_far = _track_record(store, transaction, name).after(right=is_edited)
                transaction.batch.site_state[name] = DATES_ROW.to_row(so_far)
                transaction.result.stats[f"hints/date-{'right' if is_edited else 'wrong'}"] += 1


def _track_record(store: Store, transaction: Transaction, name: str) -> TrackRecord:
    row = transaction.batch.site_state.get(name) or store.site_state([name]).get(name, ())
    return DATES_ROW.from_row(TrackRecord, row)


def _read(store: Store, transaction: Transaction, record: UrlRecord, visit: Visit, claims: Claims) -> bool:
    """Act on a listing's dates and plan its next reading. True if it had news."""
    last_read = last_visit(visit.record) if visit.record else 0.0
    moved = _moved(transaction, record, claims, visit.at, last_read)
    has_news = bool(has_changed(transaction, visit))
    run_began = store.crawl_state().get(RUN, {}).get("started", inf) if moved else inf
    for host, pages in moved.items():
        name = f"{DATES} {host} {claims.form}"
        so_far = _track_record(store, transaction, name)
        count = believed(so_far, len(pages), len(claims.dates))
        has_news |= not so_far.is_refuted
        pages.sort(key=last_visit)
        for page in pages[:count]:
            # The date may tell of a change that a visit has seen already, and is then not false.
            claimed = None if _has_changed_since(page, last_read) else name
            page.update_metadata({CLAIMED: claimed} | NO_VALIDATORS)
            _bring_forward(transaction, page, claims.intervals.shortest, visit.at, run_began)
        # Claims that await the outcome of a trial are met again at the next reading.
        for page in pages if so_far.is_refuted else pages[:count]:
            _note(transaction, page, claims.dates[page.key])
        if count < len(pages):
            transaction.result.stats["hints/date-doubted"] += len(pages) - count
            if not so_far.is_refuted:
                record.update_metadata(NO_VALIDATORS)
    metadata = record.read_metadata()
    news_at = visit.at if has_news else metadata.get(NEWS_AT, visit.at)
    record.update_metadata({NEWS_AT: news_at})
    record.due = visit.at + next_reading(visit.at - news_at, claims.intervals, announced=STATED in metadata)
    return has_news


def _moved(
    transaction: Transaction, listing: UrlRecord, claims: Claims, now: float, last_read: float
) -> dict[str, list[UrlRecord]]:
    """The pages that are said to have changed, by host. Other new dates are only noted."""
    moved = defaultdict(list)
    for key, stated in claims.dates.items():
        page = transaction.records[key]
        listed, earlier = page.lookup(LISTED), page.lookup(STATED)
        if listed and not _is_below(page, read_reason(listed).code, listing, claims.form):
            continue
        if stated > now + _AHEAD or (earlier is not None and stated <= earlier):
            continue
        if page.history and is_claim(stated, earlier, visited=last_visit(page), last_read=last_read):
            moved[page.host].append(page)
        else:
            _note(transaction, page, stated)
    return moved


def _is_below(listing: UrlRecord, form: Code, other: UrlRecord, other_form: Code) -> bool:
    """Listings that brought each other forward could do so without end."""
    return other_form is Code.SITEMAP_INDEX and (form is not other_form or listing.depth > other.depth)


def _has_changed_since(page: UrlRecord, since: float) -> bool:
    return any(at > since and reason.code is Code.FETCHED for at, _, reason in history(page)[1:])


def _note(transaction: Transaction, page: UrlRecord, stated: float) -> None:
    page.update_metadata({STATED: stated})
    transaction.changed[page.key] = page


def _bring_forward(
    transaction: Transaction, page: UrlRecord, shortest: float, now: float, run_began: float
) -> None:
    """A run fetches each URL once. What it has fetched falls due, for a watch or the next run to take up."""
    transaction.result.stats["hints/brought-forward"] += 1
    visited = last_visit(page)
    soonest = max(visited + shortest, not_before(page))
    if soonest <= now and visited < run_began:
        transaction.requeue(page)
    else:
        page.due = min(page.due or inf, soonest)
