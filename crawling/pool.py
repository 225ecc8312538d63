"""Run a function in other processes, with bounds on the time of a job and on the bytes in hand.

Jobs start in the order of their coming. Each worker process belongs to one thread, which does its pickling
and its I/O. That thread must outlive the worker, since Linux kills the worker when the thread ends.
That thread is often kept waiting for the GIL, so a worker is sent its next job before it needs it.
"""

import logging
import math
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread, current_thread
from typing import IO, Any, Generic, NamedTuple, TypeVar, cast

from scrapy_forager.crawling import pool_worker

logger = logging.getLogger(__name__)

J = TypeVar("J")
R = TypeVar("R")

_TICK = 0.25  # seconds
_START_TIMEOUT = 60
_START_ATTEMPTS = 3
_PIPE_SIZE = 2**20  # the most that Linux grants by default
_CLOSED = "the pool of processes was closed"
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class WorkerError(Exception):
    """Its message says why."""


class _Task(NamedTuple):
    job: Any
    size: int
    future: Future[Any]


def _widen(pipe: IO[bytes]) -> int:
    """Enlarge a pipe where that can be done, and return the bytes that it surely holds."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            return fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE) * 3 // 4
    return 0


class _Worker:
    """A process, started on demand, and a watchdog that kills it when it is late or the pool closes."""

    def __init__(self, closed: Event) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.ahead: _Task | None = None  # sent, and not yet accepted
        self._closed = closed
        self._clock, self._deadline = 0.0, math.inf

    def accepts(self, message: bytes) -> bool:
        """Hand over a job, or nothing if it was sent ahead. If this fails, the job is not to blame."""
        self.ahead, self._deadline = None, self._clock + _START_TIMEOUT
        with suppress(OSError, RuntimeError):  # a broken pipe, or no room for a process or a thread
            if not self.process:
                self._start()
            self._jobs.write(message)
            self._jobs.flush()
            # A `sitecustomize` may have printed something first.
            if any(line.endswith(pool_worker.ACCEPTED) for line in self._answers):
                return True
        self.stop()
        return False

    def send_ahead(self, task: _Task, message: bytes) -> None:
        """Only what fits in the pipe, or both ends could be left writing."""
        if len(message) < self._room:
            self._jobs.write(message)
            self._jobs.flush()
            self.ahead = task

    def outcome(self, timeout: float) -> bytes:
        self._deadline = self._clock + timeout
        try:
            return cast(bytes, pickle.load(self._answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self.stop()
            if self._closed.is_set():
                raise WorkerError(_CLOSED) from None
            if self._clock > self._deadline:
                raise WorkerError(f"its process ran out of time, after {timeout:g} seconds") from None
            raise WorkerError(f"its process died, with exit status {status}") from None
        finally:
            self._deadline = math.inf

    def stop(self) -> int | None:
        process, self.process, self.ahead = self.process, None, None
        if not process:
            return None
        with suppress(OSError), process:  # closes the pipes and waits
            process.kill()
        return process.returncode

    def _start(self) -> None:
        if not sys.executable or getattr(sys, "frozen", False):
            raise FileNotFoundError("there is no Python to run")
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", pool_worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # The path may hold scrapyd's egg.
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Out of reach of Ctrl-C, on POSIX and on Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._jobs, self._answers = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self._room = min(_widen(self._jobs), _widen(self._answers))
        Thread(target=self._watch, args=[self.process], name="forager-watchdog", daemon=True).start()

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        # Counting ticks leaves out the time for which the crawl was suspended.
        while self._clock <= self._deadline and not self._closed.wait(_TICK) and process is self.process:
            self._clock += _TICK
        process.kill()


class ProcessPool(Generic[J, R]):
    """Jobs run together while their sizes sum to `max_bytes`. A larger one runs alone.

    With no processes, jobs run in turn on a thread, where `timeout`, in seconds, cannot be enforced.
    """

    def __init__(
        self, function: Callable[[J], R], processes: int, *, timeout: float = 120, max_bytes: int = 2 * 2**20
    ) -> None:
        self._function, self._processes = function, processes
        self._timeout, self._max_bytes = timeout, max_bytes
        self._closed = Event()
        self._lock = Lock()
        self._warned = False
        self._waiting: deque[_Task] = deque()
        self._bytes = 0  # of the jobs that threads have taken
        self._threads: dict[SimpleQueue[_Task | None], Thread] = {}
        self._idle: deque[SimpleQueue[_Task | None]] = deque()

    def submit(self, job: J, size: int) -> Future[R]:
        """This never blocks. The future's callbacks run on a thread of the pool."""
        future: Future[R] = Future()
        with self._lock:
            if self._closed.is_set():
                future.set_exception(WorkerError(_CLOSED))
            else:
                self._waiting.append(_Task(job, size, future))
                self._dispatch()
        return future

    def close(self) -> None:
        """End the workers and fail their jobs, and those that wait. A job on a thread is left to finish."""
        with self._lock:
            self._closed.set()
            waiting, self._waiting = self._waiting, deque()
        for task in waiting:
            if task.future.set_running_or_notify_cancel():
                task.future.set_exception(WorkerError(_CLOSED))
        for inbox, thread in self._threads.items():
            inbox.put(None)
            if self._processes and thread is not current_thread():
                thread.join()

    def _next_fits(self) -> bool:
        return bool(self._waiting) and self._bytes + self._waiting[0].size <= self._max_bytes

    def _take(self) -> _Task:
        self._bytes += self._waiting[0].size
        return self._waiting.popleft()

    def _dispatch(self) -> None:
        while self._waiting:
            busy = len(self._threads) - len(self._idle)
            if busy and (busy >= self._processes or not self._next_fits()):
                return
            if not self._idle:
                inbox: SimpleQueue[_Task | None] = SimpleQueue()
                thread = Thread(target=self._serve, args=[inbox], name="forager-pool", daemon=True)
                try:
                    thread.start()
                except RuntimeError:
                    if busy:  # the system has no more threads, so the job waits for one of these
                        return
                    raise
                self._threads[inbox] = thread
                self._idle.append(inbox)
            self._idle.pop().put(self._take())

    def _serve(self, inbox: SimpleQueue[_Task | None]) -> None:
        worker = _Worker(self._closed)
        while task := inbox.get():
            result = error = None
            if wanted := task.future.set_running_or_notify_cancel():
                try:
                    result = self._run(task, worker, inbox)
                except BaseException as raised:
                    error = raised
            # Only its end gives all its memory back, or withdraws a job that was cancelled.
            if task.size > self._max_bytes or worker.ahead is task or not self._processes:
                worker.stop()
            with self._lock:
                self._bytes -= task.size
                if inbox.empty():  # those that have a process are used first
                    is_last = self._processes and not worker.process
                    self._idle.insert(0 if is_last else len(self._idle), inbox)
                self._dispatch()
            if error is not None:
                task.future.set_exception(error)
            elif wanted:
                task.future.set_result(result)
            del task, result, error  # an idle thread holds no page
        worker.stop()

    def _message(self, task: _Task) -> bytes:
        return pickle.dumps((self._function, self._timeout, pickle.dumps(task.job)))

    def _work_ahead(self, worker: _Worker, inbox: SimpleQueue[_Task | None]) -> None:
        with self._lock:
            if not self._next_fits() or self._waiting[0].future.cancelled():
                return
            inbox.put(task := self._take())
        with suppress(Exception):  # it will come up again in the job's turn
            worker.send_ahead(task, self._message(task))

    def _run(self, task: _Task, worker: _Worker, inbox: SimpleQueue[_Task | None]) -> R:
        if not self._processes:
            return self._function(task.job)
        for _ in range(_START_ATTEMPTS):
            if worker.accepts(b"" if worker.ahead is task else self._message(task)):
                self._work_ahead(worker, inbox)
                result, error = pickle.loads(worker.outcome(self._timeout))
                if error is not None:
                    raise error
                return cast(R, result)
            if self._closed.is_set():
                raise WorkerError(_CLOSED)
        with self._lock:
            self._processes = max(self._processes - 1, 0)
            warned, self._warned = self._warned, True
        if not warned:
            logger.warning(
                "A process for parsing pages could not be started. The crawl goes on with those that can, "
                "or parses in its own. FORAGER_PARSE_PROCESSES = 0 does so from the start."
            )
        return self._function(task.job)
