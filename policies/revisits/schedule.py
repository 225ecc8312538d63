"""Plans the next visit to each page of a batch. It runs on the store's thread."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from scrapy_forager.model.reasons import Code
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.transaction import Transaction, Visited
from scrapy_forager.model.visits import SECOND_FETCH, Verdict, Visit
from scrapy_forager.options import Options
from scrapy_forager.pages.patterns import pattern_of
from scrapy_forager.policies.lifecycle import DAY, history, next_look
from scrapy_forager.policies.revisits import budget, planner
from scrapy_forager.policies.revisits.lastmod import await_return, has_changed
from scrapy_forager.policies.revisits.planner import Scale, Track
from scrapy_forager.policies.revisits.profiles import Profile
from scrapy_forager.policies.revisits.rates import History
from scrapy_forager.policies.revisits.refresh import is_owed
from scrapy_forager.store.base import Store
from scrapy_forager.store.format import CHANGED_AT, HISTORY_ROW, HITS, PLAN, REVISITS

_WITHOUT_PAGE = 1 / 8  # the weight of a duplicate, a passing redirect or a skipped page
_PATTERN_LENGTH = 80
_scale_of = cache(Scale.of)
_ANSWERS = (State.STORED, State.DUPLICATE, State.REDIRECT)


class Plan(NamedTuple):
    """A page's track, and how it is counted in its site's profile."""

    track: Track
    claim: float
    is_stored: bool

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> "Plan | None":
        if PLAN not in metadata:
            return None
        at, rate, is_sample, claim, is_stored, interval, *history = metadata[PLAN]
        past = HISTORY_ROW.from_row(History, history)
        track = Track(at=at, rate=rate, history=past, interval=interval, is_sample=is_sample)
        return cls(track=track, claim=claim, is_stored=is_stored)

    def saved(self) -> tuple[Any, ...]:
        """Most pages have had one visit, and then no history is written."""
        track = self.track
        past = HISTORY_ROW.to_row(track.history) if track.history.returns else ()
        return track.at, track.rate, track.is_sample, self.claim, self.is_stored, track.interval, *past


class Schedule:
    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self._options = options
        self._reach: float | None = None  # under a budget
        self._reach_lasts = 0  # visits
        self.refresh_began = 0.0
        self.bounds = options.revisit_bounds

    def plan(self, transaction: Transaction, visited: Visited) -> None:
        by_host = defaultdict(list)
        for record, visit in visited:
            by_host[record.host].append((record, visit))
        if not by_host:
            return
        # Profiles are not cached: another worker may have held a host since its last batch here.
        saved = self._store.site_state([f"{REVISITS} {host}" for host in by_host])
        profiles = {host: Profile.restore(saved.get(f"{REVISITS} {host}")) for host in by_host}
        scales = {host: self._scale(host) for host in by_host}
        plans = [
            self._learn(r, visit, profiles[r.host], has_changed(transaction, visit)) for r, visit in visited
        ]
        self._share_budget(profiles, len(plans))
        for (record, _), plan in zip(visited, plans, strict=True):
            if plan:
                record.due = plan.track.at + self._interval(plan.claim, scales[record.host])
                if record.reason.code is Code.NOINDEX:
                    record.due = min(record.due, next_look(record, scales[record.host].bounds))
        for host, profile in profiles.items():
            self._charge(host, profile, by_host[host], transaction)
            transaction.batch.site_state[f"{REVISITS} {host}"] = profile.saved()

    def reweigh(self, record: UrlRecord, now: float) -> None:
        """Bring forward the visit to a page that has come to matter more."""
        metadata = record.read_metadata()
        if record.due is not None and not record.failures and (plan := Plan.of(metadata)):
            self._share_budget({}, 0)
            claim = self._claim(record, plan.track, metadata)
            record.due = min(record.due, plan.track.at + self._interval(claim, self._scale(record.host)))

    def _learn(self, record: UrlRecord, visit: Visit, profile: Profile, has_news: bool | None) -> Plan | None:
        """Give the page's new plan, or None where the verdict's own due time stands."""
        before, verdict, metadata = visit.record, visit.verdict, record.read_metadata()
        if not (before and verdict):
            return None
        scale = self._scale(record.host)
        had_page, has_page = before.state is State.STORED, verdict.state is State.STORED
        changed = not before.history or bool(has_news) or _has_turned(before, record)
        profile.stalls.observe(visit.at, had_page=had_page, has_page=has_page, changed=changed)
        quality = visit.reading.quality if visit.reading and changed else None
        profile.quota.observe(failed=verdict.state is State.FAILED, quality=quality)
        if record.state is State.STORED and not has_page:
            return None  # it is kept through a failure, which says nothing of its changes
        if old := Plan.of(metadata):
            profile.claims.remove(old.claim)
            if old.is_stored:
                profile.rates.remove(old.track.rate, old.track.at)
        if visit.claims or not _may_change(verdict):  # a sitemap or a feed has been given its time
            if old:
                record.update_metadata({PLAN: None})
            if record.state is State.DEAD and record.reason.code is not Code.SUBMITTED:
                await_return(record, visit.at, scale.bounds)
            return None
        uses = self._options.revisit_strategies
        # What gives no page says little about the pages at addresses like its own.
        pattern = pattern_of(record.url).name[-_PATTERN_LENGTH:] if has_page else record.state.value
        if old:
            track = planner.next_track(
                old.track, visit.at, pattern, profile.clusters, scale, uses, changed=changed
            )
            profile.returns += old.is_stored  # a redirect loop comes back too, and says nothing of pages
        else:
            track = planner.first_track(visit.at, pattern, profile.clusters, scale, uses)
        plan = Plan(track, self._claim(record, track, metadata), record.state is State.STORED)
        profile.claims.add(plan.claim)
        if plan.is_stored:
            profile.rates.add(track.rate, track.at)
        is_new_text = has_page and has_news is not False
        record.update_metadata({PLAN: plan.saved()} | ({CHANGED_AT: visit.at} if is_new_text else {}))
        return plan

    def _claim(self, record: UrlRecord, track: Track, metadata: Mapping[str, Any]) -> float:
        options = self._options
        weight = 1.0 if record.state is State.STORED else _WITHOUT_PAGE
        if "impact" in options.revisit_strategies:
            site_weight = options.sites.rule_for(record.host).revisit_weight
            weight *= planner.impact(record.rank, metadata.get(HITS, 0), site_weight)
        return planner.urgency(track, weight, scarce=options.revisit_budget is not None)

    def _scale(self, host: str) -> Scale:
        return _scale_of(self._options.revisit_bounds(host))

    def _interval(self, claim: float, scale: Scale) -> float:
        return planner.interval_for(claim, self._reach or scale.reach, scale.bounds)

    def _share_budget(self, latest: Mapping[str, Profile], visits: int) -> None:
        """This reads every site, so it is done once in as many visits as there are sites."""
        self._reach_lasts -= visits
        if self._options.revisit_budget is None or self._reach_lasts > 0:
            return
        claims = {host: Profile.restore(saved).claims for host, saved in self._store.all_site_state(REVISITS)}
        claims.update((host, profile.claims) for host, profile in latest.items())
        sites = [(histogram, self._scale(host).bounds) for host, histogram in claims.items()]
        self._reach, self._reach_lasts = budget.reach_for(self._options.revisit_budget, sites), len(sites)

    def _charge(self, host: str, profile: Profile, visited: Visited, transaction: Transaction) -> None:
        scale = self._scale(host)
        quota, profile.daily_quota = profile.quota, self._options.sites.rule_for(host).daily_quota
        # The pacer holds the owner's quota. Bounds under a day ask for more than a daily one could ration.
        if profile.daily_quota is not None or scale.bounds.longest < DAY:
            return
        if not quota.in_force and any(visit.record and visit.record.is_return for _, visit in visited):
            quota.in_force = not self._is_discovering(host, transaction)
        if not quota.in_force:
            return
        planned = budget.visits_a_day(profile.claims, self._reach or scale.reach, scale.bounds)
        profile.daily_quota = quota.size(len(profile.claims), planned)
        if any(visit.record and is_owed(visit.record, self.refresh_began) for _, visit in visited):
            return
        cost = sum(
            _draws_on_quota(record, visit) + (SECOND_FETCH in visit.stats) for record, visit in visited
        )
        if until := quota.spend(cost, profile.daily_quota, max(visit.at for _, visit in visited)):
            transaction.result.pauses[host] = until
            transaction.result.stats["quota/rests"] += 1

    def _is_discovering(self, host: str, transaction: Transaction) -> bool:
        _, head = self._store.heads({host: 1}).get(host, (0, []))
        records = [*head, *transaction.changed.values()]
        return any(record.state is State.QUEUED and record.host == host for record in records)


def _has_turned(before: UrlRecord, record: UrlRecord) -> bool:
    """Whether it has another state or target now. A page that was skipped waits for its visit as `queued`."""
    state = history(before)[-1][1] if before.state is State.QUEUED else before.state
    return (state, before.target) != (record.state, record.target)


def _may_change(verdict: Verdict) -> bool:
    """Whether returns follow a rate. Failures, removals and permanent moves have their own rules."""
    if verdict.state is State.SKIPPED:
        return verdict.due is not None  # else a rule refused it
    return verdict.state in _ANSWERS and verdict.reason.code is not Code.PERMANENT


def _draws_on_quota(record: UrlRecord, visit: Visit) -> bool:
    """A new page earns its own fetch, and a blocked URL took none."""
    is_new_page = record.state is State.STORED and bool(visit.record and not visit.record.is_return)
    return not is_new_page and record.state is not State.BLOCKED
