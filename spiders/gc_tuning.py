"""Keeps Python's garbage collector from taking a tenth of a crawl's time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_A_COLLECTION = 20_000


@contextmanager
def light_collection() -> Iterator[None]:
    """Leave out of collections what start-up made, and let a page's objects die before one is due."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(max(thresholds[0], _ALLOCATIONS_A_COLLECTION) if thresholds[0] else 0, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
