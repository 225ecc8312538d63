"""A worker's dealings with the others, once in each of the writer's exchanges."""

import logging
import time
from collections import defaultdict

from scrapy.utils.asyncio import sleep

from scrapy_forager.options import Options
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.cluster.heartbeat import Heartbeat
from scrapy_forager.scheduler_ext.cluster.shared_limits import SharedLimits
from scrapy_forager.scheduler_ext.compat import Compat
from scrapy_forager.scheduler_ext.frontier import Frontier
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.cluster import INITIALISER, Cluster, Membership, WorkerStatus

logger = logging.getLogger(__name__)

_BETWEEN_HEARTBEATS, _BETWEEN_HEARTBEATS_ALONE = 0.2, 0.5
_SOON = 0.03
_SAFE_PART_OF_LEASE = 0.9
_OUTAGE_BORNE_AT_CLOSE = 10.0


class ClusterClient:
    def __init__(
        self, writer: StoreWriter, cluster: Cluster, compat: Compat, pacer: Pacer, options: Options
    ) -> None:
        self.frontier: Frontier | None = None  # None under another scheduler
        self._writer = writer
        self._cluster = cluster
        self._compat = compat
        self._pacer = pacer
        self._options = options
        self._limits = SharedLimits(pacer, options, lambda: writer.commit_within(_SOON))
        self._membership: Membership | None = None
        self._name = ""
        self._had_lost_hosts = False
        self._busy_until = 0.0  # when its own lease would end, as of the last heartbeat that showed any work
        cluster.region_of = options.region_of

    async def join(self, *, patient: bool) -> bool:
        """True if no run is under way, so that this worker is to open one and then `admit_others`.

        A `patient` worker makes sure that those it joins are alive, since else it must log in again.
        """
        writer, cluster = self._writer, self._cluster
        if patient:
            await self._wait_for_sign_of_life()
        status = WorkerStatus(self._options.region)
        while (first := await writer.call(cluster.join, self._options.lease, status)) is None:
            await sleep(_BETWEEN_HEARTBEATS / 2)
        crawl_state = await writer.call(writer.store.crawl_state)
        writer.committer.take_crawl_state(crawl_state)
        writer.take_crawl_state(crawl_state)
        self._pacer.worker.leased_until = 0.0
        cluster.wait_out_faults(lambda so_far: so_far < _OUTAGE_BORNE_AT_CLOSE or not self._compat.closing)
        writer.member = self
        if not first:
            logger.info("Joining the run of other workers.")
            writer.commit_within(0)
        return first

    async def _wait_for_sign_of_life(self) -> None:
        before = await self._writer.call(self._cluster.workers)
        waited = 0.0
        while before:
            await sleep(_BETWEEN_HEARTBEATS / 2)
            now = await self._writer.call(self._cluster.workers)
            if not now or any(worker not in before for worker in now):
                return
            if waited < 2 <= (waited := waited + _BETWEEN_HEARTBEATS / 2):
                logger.info("The last run's workers are silent. Waiting for FORAGER_LEASE to pass.")

    async def admit_others(self) -> None:
        await self._writer.commit()
        await self._writer.call(self._cluster.end_role, INITIALISER)

    @property
    def is_alone(self) -> bool:
        return self._membership is not None and not self._membership.others

    @property
    def has_work(self) -> bool:
        """Whether hosts wait, or another worker is busy or has been silent since the work ran out.

        So all end together, and the last one, which closes the run, is alive.
        """
        membership = self._membership
        return (
            membership is None
            or any(membership.ready.values())
            or any(other.is_busy or other.lease_ends <= self._busy_until for other in membership.others)
        )

    def heartbeat(self) -> Heartbeat:
        frontier = None if self._compat.closing else self.frontier
        held = self._by_region(self.frontier.staying() if self.frontier else [])
        wants_hosts = bool(frontier and frontier.has_room)
        bans = self._writer.committer.bans.revision
        status = WorkerStatus(self._options.region, wants_hosts, self._compat.starting, bans)
        permits, left = self._limits.requests(time.time())
        committer, takes_hosts = self._writer.committer, frontier is not None
        return Heartbeat(self._cluster, committer, status, held, permits, left, takes_hosts)

    def heartbeat_sent(self, heartbeat: Heartbeat) -> None:
        writer, pacer, now = self._writer, self._pacer, time.time()
        self._membership = membership = heartbeat.membership
        writer.take_crawl_state(heartbeat.crawl_state)
        for name in heartbeat.lost:
            pacer.host(name).lost = True
        if self.frontier and (heartbeat.lost or heartbeat.surplus):
            self.frontier.give_up([*heartbeat.lost, *heartbeat.surplus])
        workers = (membership.me, *membership.others)
        if any(membership.ready.values()) or any(worker.is_busy for worker in workers):
            self._busy_until = membership.me.lease_ends
        # Visits to lost hosts go on ending until those are released.
        if heartbeat.lost or self._had_lost_hosts or self._name not in ("", membership.me.name):
            for listener in writer.after_lapse:
                listener()
        self._had_lost_hosts = bool(heartbeat.lost)
        if membership.me.name != self._name:  # it has joined anew
            self._name = membership.me.name
            self._limits.lose_all()
        self._limits.take(membership.permits, now)
        had_run_out = pacer.worker.leased_until <= now
        pacer.worker.leased_until = membership.sure_until - (1 - _SAFE_PART_OF_LEASE) * self._options.lease
        if had_run_out:
            pacer.changed((pacer.worker,))
        usual = _BETWEEN_HEARTBEATS if membership.others else _BETWEEN_HEARTBEATS_ALONE
        is_handing_over = self.frontier and self.frontier.has_leavers
        writer.commit_within(_SOON if is_handing_over else min(usual, self._options.lease / 4))

    def _by_region(self, hosts: list[str]) -> dict[str, list[str]]:
        if not self._options.has_regions:
            return {"": hosts}
        regions = defaultdict(list)
        for name in hosts:
            address = self._pacer.host(name).address
            regions[self._options.region_of(name, address.name if address else None)].append(name)
        return regions
