"""One worker's membership of a crawl on Redis."""

import json
import logging
import os
import socket
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scrapy_forager.store.crew import Card, Crew, LeaseLostError, Roll, Seats, Worker
from scrapy_forager.store.damage import Damage
from scrapy_forager.store.format import CARD_ROW
from scrapy_forager.store.records import Document
from scrapy_forager.store.redis import bodies
from scrapy_forager.store.redis.connection import Connection, text
from scrapy_forager.store.redis.rows import pack_key, unpack_key

logger = logging.getLogger(__name__)

_ONCE = ("commit", "lease", "check_in")  # if the reply is lost, it is given again and nothing is redone


class RedisCrew(Crew):
    def __init__(self, connection: Connection, damage: Damage) -> None:
        super().__init__()
        self._damage = damage
        self._connection = connection
        self._name: str | None = None
        self._lease = 0.0
        self._card = Card()
        self._serial = self._facts_version = 0
        self._facts: dict[str, Any] = {}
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
            request |= {"worker": self._name, "serial": self._serial, "facts_version": self._facts_version}
            status, *reply = self._connection.run(request)
            if status == b"done":
                result, version, names, values = reply
                self._serial, self._facts_version = self._serial + once, int(version)
                self._facts |= self._damage.decoded("fact", zip(map(text, names), values, strict=True))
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
        self._enter(opening=False)

    def join(self, lease: float, card: Card) -> bool | None:
        self._lease, self._card = lease, card
        answer = self._enter(opening=True)
        return None if answer == b"later" else answer == b"first"

    def _enter(self, *, opening: bool) -> bytes:
        name, self._name = f"{socket.gethostname()}/{os.getpid()}/{os.urandom(3).hex()}", None
        args = {
            "name": name,
            "lease": self._lease,
            "card": json.dumps(CARD_ROW.to_row(self._card)),
            "opening": opening,
        }
        answer: bytes = self.call("join", args)
        if answer != b"later":
            self._name, self._serial, self._facts_version = name, 0, 0
        return answer

    def leave(self, facts_if_last: Mapping[str, Any]) -> None:
        if self._name:
            self.call("leave", {name: json.dumps(value) for name, value in facts_if_last.items()})
            self._name = None

    def bear_faults(self, waits: Callable[[float], bool]) -> None:
        self._connection.waits = waits

    def workers(self) -> list[Worker]:
        return [worker for worker in map(_worker, self.call("workers")) if worker.name != self._name]

    def check_in(self, card: Card, seats: Mapping[str, tuple[int, int]], left: Sequence[str]) -> Roll:
        self._card, sent_at = card, time.time()
        listed, ready, changed, lanes = self.call(
            "check_in", {"card": json.dumps(CARD_ROW.to_row(card)), "seats": seats, "left": left}
        )
        workers, name = {worker.name: worker for worker in map(_worker, listed)}, self._name or ""
        return Roll(
            me=workers.pop(name),
            others=list(workers.values()),
            sure_until=sent_at + self._lease,
            ready={text(region): count for region, count in ready},
            changed=set(map(text, changed)),
            seats={
                text(lane): Seats(int(count), sorted(map(text, sharers)).index(name), len(sharers))
                for lane, count, sharers in lanes
                if count is not False
            },
        )

    def changed_facts(self) -> dict[str, Any]:
        facts, self._facts = self._facts, {}
        return facts

    def take_duty(self, duty: str) -> bool:
        return bool(self.call("take_duty", duty))

    def end_duty(self, duty: str) -> None:
        self.call("end_duty", duty)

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
    name, lease_ends, card, holdings = listed
    hosts = dict(zip(map(text, holdings[::2]), map(int, holdings[1::2]), strict=True))
    return Worker(text(name), float(lease_ends), CARD_ROW.from_row(Card, json.loads(card)), hosts)
