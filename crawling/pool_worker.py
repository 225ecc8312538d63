"""A worker of `pool`: a program that reads jobs from standard input and answers on standard output.

A job is a pickle of the function, the time limit and the pickled argument. The worker answers at once with
`ACCEPTED`, and later with a pickle of the pickled outcome. The inner pickles keep the stream in step when a
value cannot be loaded.
"""

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

ACCEPTED = b"\0accepted\n"

_PR_SET_PDEATHSIG = 1
_ALLOCATIONS_A_COLLECTION = 20_000  # so that most of a job's objects die before one is due


def _outcome(function: Callable[[Any], Any], argument: bytes) -> bytes:
    """The pickled pair of the result and the exception."""
    try:
        return pickle.dumps((function(pickle.loads(argument)), None))
    except Exception as error:
        trace = traceback.format_exc()
        error.add_note(f"In the worker process:\n{trace}")
        with suppress(Exception):
            pickle.loads(outcome := pickle.dumps((None, error)))
            return outcome
        return pickle.dumps((None, RuntimeError(trace)))


def _serve() -> None:
    # A service manager signals every process of a crawl, which then finishes the pages under way.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    with os.fdopen(os.dup(0), "rb") as jobs, os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # for whatever the function prints
        while True:
            function, timeout, argument = pickle.load(jobs)
            # Other systems do not kill an orphan. This timer ends one even while C code holds the GIL.
            faulthandler.dump_traceback_later(2 * timeout, exit=True, file=2)
            answers.write(ACCEPTED)
            answers.flush()
            outcome = _outcome(function, argument)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(outcome, answers)
            answers.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):  # the crawl is gone
        _serve()
