"""A worker's dealings with the others, once in each of the journal's exchanges."""

import logging
import time
from collections import defaultdict

from scrapy_forager.options import Options
from scrapy_forager.scheduler_ext.engine import Engine
from scrapy_forager.scheduler_ext.frontier import Frontier
from scrapy_forager.scheduler_ext.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.recording.journal import Journal
from scrapy_forager.scheduler_ext.teamwork.check_in import CheckIn
from scrapy_forager.scheduler_ext.teamwork.shared_limits import SharedLimits
from scrapy_forager.scheduler_ext.waiting import Bell
from scrapy_forager.store.crew import OPENING, Card, Crew, Roll

logger = logging.getLogger(__name__)

_BETWEEN_CHECK_INS, _BETWEEN_CHECK_INS_ALONE = 0.2, 0.5
_SOON = 0.03
_SAFE_PART_OF_LEASE = 0.9
_OUTAGE_BORNE_AT_CLOSE = 10.0


class Team:
    def __init__(self, journal: Journal, crew: Crew, engine: Engine, pacer: Pacer, options: Options) -> None:
        self.frontier: Frontier | None = None  # None under another scheduler
        self._journal = journal
        self._crew = crew
        self._engine = engine
        self._pacer = pacer
        self._options = options
        self._limits = SharedLimits(pacer, options, lambda: journal.commit_within(_SOON))
        self._roll: Roll | None = None
        self._name = ""
        self._had_lost_hosts = False
        self._busy_until = 0.0  # when its own lease would end, as of the last roll that showed any work
        crew.region_of = options.region_of

    async def join(self, *, patient: bool) -> bool:
        """True if no run is under way, so that this worker is to open one and then `admit_others`.

        A `patient` worker makes sure that those it joins are alive, since else it must log in again.
        """
        journal, crew = self._journal, self._crew
        if patient:
            await self._wait_for_sign_of_life()
        while (
            first := await journal.call(crew.join, self._options.lease, Card(self._options.region))
        ) is None:
            await Bell().wait(_BETWEEN_CHECK_INS / 2)
        facts = await journal.call(journal.store.facts)
        journal.ledger.take_facts(facts)
        journal.take_facts(facts)
        self._pacer.worker.leased_until = 0.0
        crew.bear_faults(lambda so_far: so_far < _OUTAGE_BORNE_AT_CLOSE or not self._engine.closing)
        journal.teammate = self
        if not first:
            logger.info("Joining the run of other workers.")
            journal.commit_within(0)
        return first

    async def _wait_for_sign_of_life(self) -> None:
        before = await self._journal.call(self._crew.workers)
        waited = 0.0
        while before:
            await Bell().wait(_BETWEEN_CHECK_INS / 2)
            now = await self._journal.call(self._crew.workers)
            if not now or any(worker not in before for worker in now):
                return
            if waited < 2 <= (waited := waited + _BETWEEN_CHECK_INS / 2):
                logger.info("The last run's workers are silent. Waiting for FORAGER_LEASE to pass.")

    async def admit_others(self) -> None:
        await self._journal.commit()
        await self._journal.call(self._crew.end_duty, OPENING)

    @property
    def is_alone(self) -> bool:
        return self._roll is not None and not self._roll.others

    @property
    def has_work(self) -> bool:
        """Whether hosts wait, or another worker is busy or has been silent since the work ran out.

        So all end together, and the last one, which closes the run, is alive.
        """
        roll = self._roll
        return (
            roll is None
            or any(roll.ready.values())
            or any(other.is_busy or other.lease_ends <= self._busy_until for other in roll.others)
        )

    def check_in(self) -> CheckIn:
        frontier = None if self._engine.closing else self.frontier
        held = self._by_region(self.frontier.staying() if self.frontier else [])
        card = Card(self._options.region, bool(frontier and frontier.has_room), self._engine.starting)
        seats, left = self._limits.wishes(time.time())
        return CheckIn(
            self._crew, self._journal.ledger, card, held, seats, left, takes_hosts=frontier is not None
        )

    def checked_in(self, check_in: CheckIn) -> None:
        journal, pacer, now = self._journal, self._pacer, time.time()
        self._roll = roll = check_in.roll
        journal.take_facts(check_in.facts)
        for name in check_in.lost:
            pacer.host(name).lost = True
        if self.frontier and (check_in.lost or check_in.surplus):
            self.frontier.give_up([*check_in.lost, *check_in.surplus])
        if any(roll.ready.values()) or any(worker.is_busy for worker in (roll.me, *roll.others)):
            self._busy_until = roll.me.lease_ends
        # Visits to lost hosts go on ending until those are released.
        if check_in.lost or self._had_lost_hosts or self._name not in ("", roll.me.name):
            for listener in journal.after_lapse:
                listener()
        self._had_lost_hosts = bool(check_in.lost)
        if roll.me.name != self._name:  # it has joined anew
            self._name = roll.me.name
            self._limits.lose_all()
        self._limits.take(roll.seats, now)
        had_run_out = pacer.worker.leased_until <= now
        pacer.worker.leased_until = roll.sure_until - (1 - _SAFE_PART_OF_LEASE) * self._options.lease
        if had_run_out:
            pacer.changed((pacer.worker,))
        usual = _BETWEEN_CHECK_INS if roll.others else _BETWEEN_CHECK_INS_ALONE
        is_handing_over = self.frontier and self.frontier.has_leavers
        journal.commit_within(_SOON if is_handing_over else min(usual, self._options.lease / 4))

    def _by_region(self, hosts: list[str]) -> dict[str, list[str]]:
        if not self._options.has_regions:
            return {"": hosts}
        regions = defaultdict(list)
        for name in hosts:
            address = self._pacer.host(name).address
            regions[self._options.region_of(name, address.name if address else None)].append(name)
        return regions
