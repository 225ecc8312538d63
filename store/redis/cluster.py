"""One worker's membership of a crawl on Redis."""

import json
import logging
import os
import socket
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scrapy_forager.model.records import Document
from scrapy_forager.store.cluster import Cluster, LeaseLostError, Membership, Permits, Worker, WorkerStatus
from scrapy_forager.store.damage import Damage
from scrapy_forager.store.format import WORKER_STATUS_ROW
from scrapy_forager.store.redis import bodies
from scrapy_forager.store.redis.connection import Connection, text
from scrapy_forager.store.redis.rows import pack_key, unpack_key

logger = logging.getLogger(__name__)

_ONCE = ("commit", "lease", "heartbeat")  # if the reply is lost, it is given again and nothing is redone


class RedisCluster(Cluster):
    def __init__(self, connection: Connection, damage: Damage) -> None:
        super().__init__()
        self._damage = damage
        self._connection = connection
        self._name: str | None = None
        self._lease = 0.0
        self._status = WorkerStatus()
        self._serial = self._state_version = 0
        self._crawl_state: dict[str, Any] = {}
        # These go along with the next call.
        self._settled: deque[tuple[int, bool]] = deque()
        self.host_scores: dict[str, bytes] = {}
        self.held: set[str] = set()

    def call(self, operation: str, args: Any = None) -> Any:
        """Run an operation, as a member if this has joined."""
        request = {"operation": operation, "args": args, "host_scores": self.host_scores}
        self.host_scores = {}
        if self._name is None:
            return self._connection.run(request)[1]
        once = operation in _ONCE
        settled = [self._settled.popleft() for _ in range(len(self._settled))]
        request |= {"lease": self._lease, "once": once, "settled": settled}
        while self.lost.isdisjoint(self._needed):
            request |= {"worker": self._name, "serial": self._serial, "state_version": self._state_version}
            status, *reply = self._connection.run(request)
            if status == b"done":
                result, version, names, values = reply
                self._serial, self._state_version = self._serial + once, int(version)
                changed = zip(map(text, names), values, strict=True)
                self._crawl_state |= self._damage.decoded("crawl state", changed)
                return result
            self._rejoin()
        self._settled.extendleft(reversed(settled))
        raise LeaseLostError

    def _rejoin(self) -> None:
        logger.warning(
            "This worker was silent for longer than FORAGER_LEASE, or Redis has gone back in time. Its %d"
            " hosts have passed on, and what it had not committed is fetched again. It joins anew.",
            len(self.held),
        )
        self.lost |= self.held
        self.held, self.lapses = set(), self.lapses + 1
        self._enter(may_initialise=False)

    def join(self, lease: float, status: WorkerStatus) -> bool | None:
        self._lease, self._status = lease, status
        answer = self._enter(may_initialise=True)
        return None if answer == b"later" else answer == b"first"

    def _enter(self, *, may_initialise: bool) -> bytes:
        name, self._name = f"{socket.gethostname()}/{os.getpid()}/{os.urandom(3).hex()}", None
        status = json.dumps(WORKER_STATUS_ROW.to_row(self._status))
        args = {"name": name, "lease": self._lease, "status": status, "may_initialise": may_initialise}
        answer: bytes = self.call("join", args)
        if answer != b"later":
            self._name, self._serial, self._state_version = name, 0, 0
        return answer

    def leave(self, state_if_last: Mapping[str, Any]) -> None:
        if self._name:
            self.call("leave", {name: json.dumps(value) for name, value in state_if_last.items()})
            self._name = None

    def wait_out_faults(self, waits: Callable[[float], bool]) -> None:
        self._connection.waits = waits

    def workers(self) -> list[Worker]:
        return [worker for worker in map(_worker, self.call("workers")) if worker.name != self._name]

    def heartbeat(
        self, status: WorkerStatus, permits: Mapping[str, tuple[int, int]], left: Sequence[str]
    ) -> Membership:
        self._status, sent_at = status, time.time()
        args = {"status": json.dumps(WORKER_STATUS_ROW.to_row(status)), "permits": permits, "left": left}
        listed, ready, changed, limiters = self.call("heartbeat", args)
        workers, name = {worker.name: worker for worker in map(_worker, listed)}, self._name or ""
        return Membership(
            me=workers.pop(name),
            others=list(workers.values()),
            sure_until=sent_at + self._lease,
            ready={text(region): count for region, count in ready},
            changed=set(map(text, changed)),
            permits={
                text(limiter): Permits(int(count), sorted(map(text, sharers)).index(name), len(sharers))
                for limiter, count, sharers in limiters
                if count is not False
            },
        )

    def changed_crawl_state(self) -> dict[str, Any]:
        crawl_state, self._crawl_state = self._crawl_state, {}
        return crawl_state

    def take_role(self, role: str) -> bool:
        return bool(self.call("take_role", role))

    def end_role(self, role: str) -> None:
        self.call("end_role", role)

    def claim(self, number: int, document: Document, limit: int) -> tuple[list[list[int]], list[list[int]]]:
        args = {"number": number, "body": bodies.plain(document), "name": "bands", "limit": limit}
        stored, claimed = self.call("claim", args | {"starts": list(map(pack_key, document.bands))})
        return [list(map(unpack_key, keys)) for keys in stored], claimed

    def claims(self, tickets: Sequence[int]) -> list[tuple[Document, bool] | None]:
        found = self.call("claims", tickets) if tickets else ()
        return [(bodies.from_plain(body), bool(kept)) if body else None for body, kept in found]

    def settle(self, number: int, *, kept: bool) -> None:
        self._settled.append((number, kept))


def _worker(listed: Sequence[Any]) -> Worker:
    name, lease_ends, row, holdings = listed
    hosts = dict(zip(map(text, holdings[::2]), map(int, holdings[1::2]), strict=True))
    status = WORKER_STATUS_ROW.from_row(WorkerStatus, json.loads(row))
    return Worker(text(name), float(lease_ends), status, hosts)
