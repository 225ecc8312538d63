"""The near end of the frontier: the first few URLs of each leased host, and which of them goes next.

The queues themselves are in the store, where a URL waits until its visit is committed, so a crash
has nothing to put back. Memory holds their heads, and each exchange with the store renews them:

    wants = frontier.wants(now);  ...commit...;  frontier.refill(read_refill(store, wants, changed_hosts))

A host is either ready, or parked on the one limiter that holds it up until that limiter has room.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush, nsmallest
from itertools import count
from math import inf
from typing import NamedTuple

from scrapy_forager.model.records import HostNote, Trust, UrlRecord
from scrapy_forager.policies.ordering.orders import Order
from scrapy_forager.policies.politeness.limiters import Limiter
from scrapy_forager.policies.politeness.pacing import Pacer
from scrapy_forager.scheduler_ext.refill import Refill, RefillRequest

_MAX_HOSTS = 4096
_SHORTEST_HEAD = 4
_LONGEST_BATCH = 200
_RELEASE_AFTER = 20.0  # a host that is closed for longer goes back to the store
_RELEASE_WHEN_CROWDED = 2.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_USUAL_PERMITS = 32


def refill_pause(under_way: int, permits: int) -> float:
    """The seconds between two refills for hosts that have run dry.

    Each costs a commit, and gains less the busier the crawl is. The pause shrinks as requests end.
    """
    busy = min(under_way / max(permits, _USUAL_PERMITS), 1)
    return max(_SHORTEST_PAUSE, _LONGEST_PAUSE * busy**2)


@dataclass(slots=True, eq=False)
class _Host:
    name: str
    waiting: int = 0
    head: deque[UrlRecord] = field(default_factory=deque)
    more: bool = False  # whether the store holds URLs beyond the head
    busy: set[int] = field(default_factory=set)  # handed out, and not yet committed
    taken: int = 0  # since the head was renewed
    returned: bool = False  # whether the latest was a return to a page
    parked: bool = False
    leaving: bool = False  # it goes back to the store once its visits are committed


class _Place(NamedTuple):
    """A host's place in a heap, which has the smallest first."""

    priority: int
    score: float
    best: float
    name: str


class Frontier:
    def __init__(
        self, order: Order, pacer: Pacer, permits: int, visited: int = 0, shortest_batch: int = 0
    ) -> None:
        """`permits` is how many requests the downloader takes at a time; 0 for any number."""
        self._order = order
        self._pacer = pacer
        pacer.worker.concurrency = permits or inf
        self._visited, self._shortest_batch = visited, shortest_batch
        self._hosts: dict[str, _Host] = {}
        self._ready: list[_Place] = []
        self._parked: dict[Limiter, list[_Place]] = {}
        self._open: set[Limiter] = set()  # limiters that have hosts parked on them, and may have room
        self._alarms: list[tuple[float, int, Limiter]] = []
        self._alarm_numbers = count()
        self._bar = self._next_bar = -inf  # the store has, or is about to have, requests of this priority
        self._lacking = self._lacking_next = True
        self.floor = -inf  # nothing of a lower priority is handed out
        self.next_resume: float | None = None
        self.has_room = True  # whether it would take any host that the store offered
        pacer.listeners.append(self._limiters_changed)

    @property
    def batch_size(self) -> int:
        """How many visits may go unrecorded. Early on, every new link can change what is best."""
        return min(max(2 + self._visited // 24, self._shortest_batch), _LONGEST_BATCH)

    @property
    def hungry(self) -> bool:
        """Whether an exchange might give `pop` something to hand out."""
        return self._lacking or bool(self._ready and -self._ready[0].priority >= self.floor)

    @property
    def is_empty(self) -> bool:
        return not self._hosts

    @property
    def is_drained(self) -> bool:
        """Whether hosts are held that have all run out of URLs."""
        return bool(self._hosts) and not any(host.head for host in self._hosts.values())

    @property
    def waiting(self) -> int:
        """The URLs that wait on the hosts in hand."""
        return sum(max(host.waiting - len(host.busy), 0) for host in self._hosts.values())

    @property
    def next_alarm(self) -> float:
        return self._alarms[0][0] if self._alarms else inf

    def holds(self, host: str) -> bool:
        return host in self._hosts

    def staying(self) -> list[str]:
        """The hosts in hand that are not being given up, with the idle ones first."""
        return [
            host.name for host in sorted(self._hosts.values(), key=lambda h: len(h.busy)) if not host.leaving
        ]

    @property
    def has_leavers(self) -> bool:
        return any(host.leaving for host in self._hosts.values())

    def give_up(self, names: Iterable[str]) -> None:
        """Hand out no more URLs of these hosts."""
        for host in filter(None, map(self._hosts.get, names)):
            host.head, host.more, host.leaving = deque(), False, True
        self._sort_ready()

    def may_have(self, priority: int) -> bool:
        heads = (host.head for host in self._hosts.values())
        return self._bar >= priority or any(head[0].priority >= priority for head in heads if head)

    def pop(self, now: float) -> UrlRecord | None:
        """Hand out the best URL of the best host that is ready."""
        while self._alarms and self._alarms[0][0] <= now:
            self._limiters_changed((heappop(self._alarms)[2],))
        while self._unpark() or self._ready:
            if not self._ready:
                continue
            if -self._ready[0].priority < max(self._bar, self.floor):
                return None
            place = heappop(self._ready)
            host = self._hosts[place.name]
            if obstacle := self._pacer.obstacle(host.name, now):
                self._park(host, place, *obstacle)
            else:
                return self._take(host)
        return None

    def _take(self, host: _Host) -> UrlRecord:
        record = host.head.popleft()
        host.busy.add(record.key)
        host.taken, host.returned = host.taken + 1, record.is_return
        if host.head:
            heappush(self._ready, self._place(host))
        elif host.more:
            self.announce(host.name, record.priority)
        return record

    def _place(self, host: _Host) -> _Place:
        best = host.head[0]
        waiting = max(host.waiting - len(host.busy), 1)
        return _Place(-best.priority, -self._order.host_score(best.score, waiting), -best.score, host.name)

    def _park(self, host: _Host, place: _Place, limiter: Limiter, until: float) -> None:
        host.parked = True
        heappush(self._parked.setdefault(limiter, []), place)
        self._open.discard(limiter)
        if until < inf:
            heappush(self._alarms, (until, next(self._alarm_numbers), limiter))

    def _unpark(self) -> bool:
        """Let the best host of each open limiter try again. The others stay, so no herd forms."""
        limiters = list(self._open)
        for limiter in limiters:
            host = self._hosts.get(heappop(self._parked[limiter]).name)
            if not self._parked[limiter]:
                del self._parked[limiter]
                self._open.remove(limiter)
            if host and host.parked:
                host.parked = False
                if host.head:
                    heappush(self._ready, self._place(host))
        return bool(limiters)

    def _limiters_changed(self, limiters: Iterable[Limiter]) -> None:
        self._open.update(limiter for limiter in limiters if limiter in self._parked)

    def downloaded(self, record: UrlRecord) -> None:
        """Note that a URL has left the downloader, whether or not it went on the wire."""
        self._limiters_changed((self._pacer.host(record.host),))

    def put_back(self, record: UrlRecord) -> None:
        """Let a URL that was handed out and not fetched be its host's next."""
        host = self._hosts[record.host]
        host.busy.discard(record.key)
        if host.leaving:
            return
        host.head.appendleft(record)
        if len(host.head) == 1 and not host.parked:
            heappush(self._ready, self._place(host))

    def announce(self, name: str, priority: int | None = None) -> None:
        """Note that the next exchange will bring a URL, which lower priorities must wait for."""
        if priority is not None:
            self._bar, self._next_bar = max(self._bar, priority), max(self._next_bar, priority)
        if not ((host := self._hosts.get(name)) and host.head):
            self._lacking = self._lacking_next = True

    def wants(self, now: float) -> RefillRequest:
        self._next_bar, self._lacking_next = -inf, False
        batch = self.batch_size
        wanted_hosts = 2 * batch + 16
        released = self._spare_hosts(now, wanted_hosts)
        notes = [
            self._note(name, released.get(name) or self._pacer.closed_until(name, now), now)
            for name in self._hosts
            if name in released or not self._pacer.host(name).noted
        ]
        for name in released:
            del self._hosts[name]
            self._pacer.leave(name)
        if released:
            self._sort_ready()
        rival = nsmallest(wanted_hosts, self._ready)[-1] if len(self._ready) >= wanted_hosts else None
        share = max(2 * batch // max(len(self._hosts), 1), _SHORTEST_HEAD)
        sizes, low = {}, set()
        for name, host in self._hosts.items():
            sizes[name] = len(host.busy) + min(max(share, 2 * host.taken), 4 * _LONGEST_BATCH)
            # What other hosts of its site have shown since may count against a doubtful URL.
            is_doubtful = host.head and host.head[0].trust == Trust.DOUBTFUL
            if is_doubtful or (host.more and len(host.head) <= host.taken):
                low.add(name)
        return RefillRequest(
            now=now,
            notes=notes,
            released=list(released),
            sizes=sizes,
            low=low,
            busy={key for host in self._hosts.values() for key in host.busy},
            returned={name for name, host in self._hosts.items() if host.returned},
            new_hosts=min(wanted_hosts, _MAX_HOSTS - len(self._hosts)),
            new_size=_SHORTEST_HEAD,
            above=rival and (-rival.priority, -rival.score),
        )

    def _spare_hosts(self, now: float, wanted: int) -> dict[str, float]:
        """The hosts to give back to the store, each with the time before which it is of no use."""
        crowded = len(self._hosts) + wanted > _MAX_HOSTS
        spare = {}
        for name, host in self._hosts.items():
            if host.busy:
                continue
            if not (host.head or host.more):
                spare[name] = 0.0
            elif host.parked:
                until = self._pacer.closed_until(name, now)
                if crowded:  # hosts with long delays would keep out those that are ready
                    limiter = self._pacer.host(name)
                    until = max(until, limiter.last_start + limiter.owed + limiter.delay)
                if until > now + (_RELEASE_WHEN_CROWDED if crowded else _RELEASE_AFTER):
                    spare[name] = until
        if len(self._hosts) - len(spare) + wanted > _MAX_HOSTS:
            # Make room for better hosts, at the cost of those that are ready and never chosen.
            worst = sorted(self._ready)[2 * wanted :][-wanted:]
            spare.update({place.name: 0.0 for place in worst if not self._hosts[place.name].busy})
        return spare

    def _note(self, name: str, resume_at: float, now: float) -> HostNote:
        limiter = self._pacer.host(name)
        limiter.noted = True
        for_readers = {"closed": self._pacer.closure(name, now), "delay": limiter.planned_delay(now)}
        return HostNote(name, resume_at, limiter.metadata() | for_readers)

    def refill(self, refill: Refill, committed: Iterable[UrlRecord]) -> None:
        for record in committed:
            self._hosts[record.host].busy.discard(record.key)
            self._visited += 1
        for queue in refill.leased:
            self._hosts[queue.name] = _Host(queue.name)
            self._pacer.enter(queue.name, queue.metadata)
        for name, (waiting, records) in refill.heads.items():
            if (host := self._hosts[name]).leaving:
                continue
            host.head = deque(record for record in records if record.key not in host.busy)
            host.waiting, host.more, host.taken = waiting, waiting > len(records), 0
        self._sort_ready()
        self._bar = self._next_bar
        self._lacking = (
            self._lacking_next
            or (refill.more_hosts and len(self._hosts) < _MAX_HOSTS)
            or any(host.more and not host.head for host in self._hosts.values())
        )
        self.next_resume, self.has_room = refill.next_resume, not refill.more_hosts

    def _sort_ready(self) -> None:
        self._ready = [self._place(host) for host in self._hosts.values() if host.head and not host.parked]
        heapify(self._ready)
