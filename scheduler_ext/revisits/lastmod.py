"""What sitemaps, feeds and new links mean for revisits. It runs on the store's thread.

A date that has moved on is a claim that its page has changed. The visit that it brings forward shows
whether that was true, and each host's record decides how many of its claims are acted on.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from scrapy_forager.scheduler_ext.lifecycle import DAY, Intervals, history, last_visit, not_before
from scrapy_forager.scheduler_ext.outcomes import Claims, Visit, code_of
from scrapy_forager.scheduler_ext.recording.posting import Posting
from scrapy_forager.scheduler_ext.revisits.validators import NO_VALIDATORS
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import CLAIMED, DATES, DATES_ROW, LISTED, NEWS_AT, RUN, STATED
from scrapy_forager.store.records import Entry

_INDEX = "sitemap-index"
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


def await_return(entry: Entry, now: float, intervals: Intervals) -> None:
    """A sitemap or a feed that has died may only be missing while its site is rebuilt."""
    if news_at := entry.recall().get(NEWS_AT):
        entry.due = max(now + next_reading(now - news_at, intervals, announced=True), not_before(entry))


def apply_dates(store: Store, posting: Posting, visited: Sequence[tuple[Entry, Visit]]) -> None:
    """It comes before the planner, for which a page with a new link has changed."""
    for entry, visit in visited:
        is_edited = visit.changed
        if not posting.introduced.isdisjoint(visit.news):
            visit.changed = True
        if visit.claims:
            is_edited = _read(store, posting, entry, visit, visit.claims)
        if visit.verdict and entry.memo and CLAIMED in entry.memo and not entry.waiting:
            name = entry.recall().get(CLAIMED)
            entry.remember({CLAIMED: None})
            if name and is_edited is not None:
                posting.batch.lore[name] = DATES_ROW.to_row(
                    _record(store, posting, name).after(right=is_edited)
                )
                posting.receipt.stats[f"hints/date-{'right' if is_edited else 'wrong'}"] += 1


def _record(store: Store, posting: Posting, name: str) -> TrackRecord:
    return DATES_ROW.from_row(TrackRecord, posting.batch.lore.get(name) or store.lore([name]).get(name, ()))


def _read(store: Store, posting: Posting, entry: Entry, visit: Visit, claims: Claims) -> bool:
    """Act on a listing's dates and plan its next reading. True if it had news."""
    last_read = last_visit(visit.entry) if visit.entry else 0.0
    moved, has_news = _moved(posting, entry, claims, visit.at, last_read), bool(visit.changed)
    run_began = store.facts().get(RUN, {}).get("started", inf) if moved else inf
    for host, pages in moved.items():
        name = f"{DATES} {host} {claims.form}"
        record = _record(store, posting, name)
        count = believed(record, len(pages), len(claims.dates))
        has_news |= not record.is_refuted
        pages.sort(key=last_visit)
        for page in pages[:count]:
            # The date may tell of a change that a visit has seen already, and is then not false.
            page.remember({CLAIMED: None if _has_changed_since(page, last_read) else name} | NO_VALIDATORS)
            _bring_forward(posting, page, claims.shortest, visit.at, run_began)
        # Claims that await the outcome of a trial are met again at the next reading.
        for page in pages if record.is_refuted else pages[:count]:
            _note(posting, page, claims.dates[page.key])
        if count < len(pages):
            posting.receipt.stats["hints/date-doubted"] += len(pages) - count
            if not record.is_refuted:
                entry.remember(NO_VALIDATORS)
    memo = entry.recall()
    news_at = visit.at if has_news else memo.get(NEWS_AT, visit.at)
    entry.remember({NEWS_AT: news_at})
    intervals = Intervals(claims.shortest, claims.longest)
    entry.due = visit.at + next_reading(visit.at - news_at, intervals, announced=STATED in memo)
    return has_news


def _moved(
    posting: Posting, listing: Entry, claims: Claims, now: float, last_read: float
) -> dict[str, list[Entry]]:
    """The pages that are said to have changed, by host. Other new dates are only noted."""
    moved = defaultdict(list)
    for key, stated in claims.dates.items():
        page = posting.entries[key]
        memo = page.recall() if page.memo else {}
        if LISTED in memo and not _is_below(page, code_of(memo[LISTED]), listing, claims.form):
            continue
        earlier = memo.get(STATED)
        if stated > now + _AHEAD or (earlier is not None and stated <= earlier):
            continue
        if page.history and is_claim(stated, earlier, visited=last_visit(page), last_read=last_read):
            moved[page.host].append(page)
        else:
            _note(posting, page, stated)
    return moved


def _is_below(listing: Entry, form: str, other: Entry, other_form: str) -> bool:
    """Listings that brought each other forward could do so without end."""
    return other_form == _INDEX and (form != _INDEX or listing.depth > other.depth)


def _has_changed_since(page: Entry, since: float) -> bool:
    return any(at > since and reason == "fetched" for at, _, reason in history(page)[1:])


def _note(posting: Posting, page: Entry, stated: float) -> None:
    page.remember({STATED: stated})
    posting.changed[page.key] = page


def _bring_forward(posting: Posting, page: Entry, shortest: float, now: float, run_began: float) -> None:
    """A run fetches each URL once. What it has fetched falls due, for a watch or the next run to take up."""
    posting.receipt.stats["hints/brought-forward"] += 1
    visited = last_visit(page)
    soonest = max(visited + shortest, not_before(page))
    if soonest <= now and visited < run_began:
        posting.requeue(page)
    else:
        page.due = min(page.due or inf, soonest)
