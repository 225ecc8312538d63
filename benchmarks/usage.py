"""The CPU and the memory of a process together with all its descendants."""

from contextlib import contextmanager, suppress
from threading import Event, Thread
from time import monotonic

import psutil

INTERVAL = 0.05  # seconds


def usage(pid=None):
    """The CPU seconds so far and the resident MiB now. A shared library counts once for each process."""
    cpu = memory = 0
    root = psutil.Process(pid)
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            cpu += times.user + times.system + times.children_user + times.children_system
            memory += process.memory_info().rss / 2**20
    return cpu, memory


@contextmanager
def sampling(pid):
    """A list that grows by rows of the time, the CPU seconds and the peak MiB so far."""
    samples, done = [(monotonic(), 0, 0)], Event()

    def sample():
        with suppress(psutil.NoSuchProcess):
            while not done.wait(INTERVAL):
                cpu, memory = usage(pid)
                samples.append((monotonic(), cpu, max(memory, samples[-1][2])))

    thread = Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
