"""Jobs for the process pool. A job is a function and its arguments."""

import ctypes
import os
import sys
import time
from pathlib import Path


class FussyError(Exception):
    """Its pickle cannot be loaded."""

    def __init__(self, first, second):
        super().__init__(first + second)


def call(job):
    function, *arguments = job
    return function(*arguments)


def fuss():
    raise FussyError("a", "b")


def chatter():
    print("from Python", flush=True)
    os.write(1, b"from C")
    return "said"


def announce(path):
    Path(f"{path}.new").write_text(str(os.getpid()))
    Path(f"{path}.new").rename(path)


def hold(path):
    """Write the process's id to a file, and go on until the file is removed."""
    announce(path)
    while Path(path).exists():
        time.sleep(0.01)
    return os.getpid()


def hang_in_c(path):
    announce(path)
    ctypes.PyDLL(None).sleep(600)  # keeps the GIL


def burn(seconds):
    while time.process_time() < seconds:
        pass


def surroundings():
    import numpy

    numpy.ones((300, 300)) @ numpy.ones((300, 300))
    return {"scrapy", "twisted"} & set(sys.modules), len(list(Path("/proc/self/task").iterdir()))
