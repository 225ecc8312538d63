"""What a store adds to its contract when several workers share it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from scrapy_forager.model.records import Document

ANY_NUMBER = sys.maxsize
INITIALISER = "opening"  # the role of the first worker, until it has readied the store for a run


class LeaseLostError(Exception):
    """A call was refused, since a host that it speaks for has passed on."""


class WorkerStatus(NamedTuple):
    """What a worker tells the others of itself."""

    region: str = ""
    wants_hosts: bool = True
    starting: bool = True  # it may yet bring work that is not in the store
    bans: int = 0  # the revision of the bans that its commits obey


class Worker(NamedTuple):
    name: str
    lease_ends: float  # by the store's clock
    status: WorkerStatus
    hosts: dict[str, int]  # how many it holds, by their region

    @property
    def is_busy(self) -> bool:
        return self.status.starting or any(self.hosts.values())


class Permits(NamedTuple):
    """A worker's part in a limiter that several may use, such as an address."""

    granted: int
    place: int  # among the sharers
    sharers: int


class Membership(NamedTuple):
    me: Worker
    others: list[Worker]
    sure_until: float  # what it holds cannot pass on before then
    ready: dict[str, int]  # hosts that nobody holds, by region
    changed: set[str]  # its hosts whose queues others have changed
    permits: dict[str, Permits]  # in the limiters that it asked about, or that another has entered or left


class Cluster(ABC):
    """Every call of the store renews the worker's lease. When that has lapsed, it joins anew."""

    def __init__(self) -> None:
        self.lost: set[str] = set()  # hosts that passed on at a lapse, until they are released
        self.rooms: list[tuple[list[str], int]] = [([""], ANY_NUMBER)]  # how many more to lease, by regions
        self.region_of: Callable[[str, str | None], str] = lambda host, address: ""
        # What a worker has in memory is in doubt whenever one of these has grown.
        self.lapses = 0
        self.takeovers = 0  # of hosts that another worker held last
        self._needed: Collection[str] = ()

    @contextmanager
    def holding(self, hosts: Collection[str]) -> Iterator[None]:
        """Within this, every call of the store raises LeaseLostError once one of the hosts is lost."""
        self._needed = hosts
        try:
            yield
        finally:
            self._needed = ()

    @abstractmethod
    def join(self, lease: float, status: WorkerStatus) -> bool | None:
        """True if it is the only worker, and has the role INITIALISER. None if another has: try again."""

    @abstractmethod
    def leave(self, state_if_last: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def wait_out_faults(self, waits: Callable[[float], bool]) -> None:
        """Let calls wait for a store that is away or full, while `waits` agrees to the seconds so far."""

    @abstractmethod
    def workers(self) -> list[Worker]:
        """The others whose leases have not run out."""

    @abstractmethod
    def heartbeat(
        self, status: WorkerStatus, permits: Mapping[str, tuple[int, int]], left: Sequence[str]
    ) -> Membership:
        """Dismiss silent workers, leave some limiters, and ask in others for permits out of a limit."""

    @abstractmethod
    def changed_crawl_state(self) -> dict[str, Any]:
        """The crawl state written since this was last called, as of the latest call of the store."""

    @abstractmethod
    def take_role(self, role: str) -> bool:
        """Whether this worker has a job that only one may have."""

    @abstractmethod
    def end_role(self, role: str) -> None: ...

    @abstractmethod
    def claim(self, number: int, document: Document, limit: int) -> tuple[list[list[int]], list[list[int]]]:
        """Make known a document that is on its way to the store, under a number of the worker's choice.

        Gives for its bands what `Store.sharing` does, and likewise the tickets of others' earlier claims.
        """

    @abstractmethod
    def claims(self, tickets: Sequence[int]) -> list[tuple[Document, bool] | None]:
        """Each claim's document and whether it is known to be kept; None if it has been withdrawn."""

    @abstractmethod
    def settle(self, number: int, *, kept: bool) -> None:
        """Confirm or withdraw a claim, along with the next call. Any thread may call this."""
