"""Keeps a worker's pulse in the store, with the commits that it makes anyway, and its health in the log."""

import logging
import time
from itertools import count
from math import inf
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro

from scrapy_forager.collection.health import health_of
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.visits import Visit
from scrapy_forager.policies.pulse import Vitals, pulses_in
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import PULSE, RUN

logger = logging.getLogger(__name__)

_BETWEEN_PULSES = 0.9  # a little less than between the commits of an idle crawl
_QUIET = 5.0  # without an answer for this long, the log's next line does not wait for its turn


class Progress:
    def __init__(self, crawler: Crawler, writer: StoreWriter, vitals: Vitals) -> None:
        self._crawler, self._writer, self._vitals = crawler, writer, vitals
        self._interval = crawler.settings.getfloat("LOGSTATS_INTERVAL") or inf
        self._name = f"{PULSE}0"
        self._noted_at, self._looked_at = 0.0, time.time()
        self._told_at, self._told_stall = self._looked_at, False
        self._last_line: str | None = None

    async def begin(self) -> None:
        writer = self._writer
        if cluster := writer.store.cluster:
            # Workers take the first free number, so that pulses do not pile up from run to run.
            names = (f"{PULSE}{number}" for number in count())
            self._name = await writer.call(next, filter(cluster.take_role, names))
            started = writer.crawl_state.get(RUN, {}).get("started") or inf
            if earlier := pulses_in(writer.crawl_state, started).get(self._name):
                self._vitals.carry_on(earlier)
        writer.before_commit.append(self._note)

    def count(self, visit: Visit) -> None:
        if verdict := visit.verdict:
            self._vitals.visited(verdict)

    def _note(self) -> None:
        if (now := time.time()) - self._noted_at < _BETWEEN_PULSES:
            return
        self._noted_at, pulse = now, self._vitals.pulse(now)
        self._writer.set_crawl_state(self._name, pulse.saved())
        is_due = now - self._told_at >= self._interval
        may_stall = pulse.troubles and now - max(pulse.last_fetch, self._looked_at) > _QUIET
        if self._looked_at < now and (is_due or (may_stall and not self._told_stall)):
            self._looked_at = inf
            deferred_from_coro(self._tell(is_due))

    async def _tell(self, is_due: bool) -> None:
        try:
            health = await self._writer.call(health_of, self._writer.store, time.time(), True)
        except ForagerError:
            return  # the next commit meets it too, and reports it
        finally:
            self._looked_at = time.time()
        self._told_stall = health.state == "stalled"
        if is_due or self._told_stall:
            self._told_at = time.time()
            logger.info("%s %s", health.sentence, health.figures)

    def before_last_commit(self) -> None:
        self._noted_at, self._told_at, self._told_stall = 0.0, inf, True

    async def conclude(self, run: dict[str, Any]) -> None:
        """Say at the very end if the run leaves work to another."""
        writer, cluster = self._writer, self._writer.store.cluster
        try:
            others = await writer.call(cluster.workers) if cluster else []
            if others:
                return
            health = await writer.call(health_of, writer.store, time.time(), False, run)
        except ForagerError as error:
            writer.fail(error)
            return
        if health.state == "stopped":
            self._last_line = health.sentence
            self._crawler.signals.connect(self._log_last_line, signals.engine_stopped)

    def _log_last_line(self) -> None:
        logger.info("%s", self._last_line)
