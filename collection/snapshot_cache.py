"""Keeps the snapshot of a store recent. It is only ever in memory."""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from threading import Lock, Thread
from typing import Any

from scrapy_forager.collection.snapshot import Snapshot, take_snapshot
from scrapy_forager.errors import ForagerError
from scrapy_forager.store import open_for_reading
from scrapy_forager.store.base import Store

SMALL = 2_000  # URLs, of which a snapshot takes a moment
_FRESH_FOR = 3.0
_REST = 2  # times as long as a snapshot took, before another is begun


class NotReadyError(Exception):
    """The first snapshot of a large store is still being taken."""


class SnapshotCache:
    """A small store's is taken for each reader. A large one's is renewed by another process, since a thread
    would slow every request, and only while it is asked for. Any thread may call.
    """

    def __init__(self, location: str, spider: str, settings: Mapping[Any, Any]) -> None:
        own = {name: settings[name] for name in settings if name.startswith(("FORAGER_", "REDIS_"))}
        self._place = location, spider, own
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._good_until = self._invalid_at = 0.0
        self._latest: Snapshot | ForagerError | None = None

    def warm_up(self, store: Store) -> None:
        with suppress(NotReadyError):
            self.latest(store)

    def latest(self, store: Store) -> Snapshot:
        if len(store.nodes(None, SMALL + 1).keys) <= SMALL:
            self._latest = snapshot = take_snapshot(store, time.time())
            return snapshot
        if not isinstance(latest := self._latest, Snapshot):
            self._begin()
            raise latest or NotReadyError()
        if time.time() > max(self._good_until, latest.at + _FRESH_FOR) or latest.at < self._invalid_at:
            self._begin()
        return latest

    def invalidate(self) -> None:
        """The store was changed, so the next reader has a new snapshot begun, however soon."""
        self._invalid_at = time.time()

    def close(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def _begin(self) -> None:
        with self._lock:
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,  # Ctrl-C is for the server, which ends it
                )
                Thread(target=self._receive, args=[self._process], daemon=True).start()

    def _receive(self, process: "subprocess.Popen[bytes]") -> None:
        began = time.time()
        try:
            answer, _ = process.communicate(pickle.dumps(self._place))
            if process.returncode == 0:  # else the last one stays, and says how old it is
                self._latest = pickle.loads(answer)
            elif self._latest is None:
                self._latest = ForagerError(
                    f"The process that counts it ended with status {process.returncode}."
                )
        finally:
            self._good_until = time.time() + _REST * (time.time() - began)
            self._process = None


def _answer() -> Snapshot | ForagerError:
    try:
        with closing(open_for_reading(*pickle.load(sys.stdin.buffer))) as store:
            return take_snapshot(store, time.time())
    except ForagerError as error:
        return ForagerError(str(error))


if __name__ == "__main__":
    gc.disable()  # nearly all that it makes is kept to its end
    pickle.dump(_answer(), sys.stdout.buffer)
