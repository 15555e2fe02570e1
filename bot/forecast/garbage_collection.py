"""Suspends full garbage collections, which free little in a proof or a trial and take a seventh of a large one."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = gc.get_threshold()
_OVERDUE = 30  # collections of young objects since the last full one


@contextmanager
def no_full_collection() -> Iterator[None]:
    """Young objects are still collected. Of two that overlap in threads, the first to end ends both."""
    gc.set_threshold(*_THRESHOLDS[:2], 1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*_THRESHOLDS)
        if gc.get_count()[2] > _OVERDUE:  # or the next trial would keep this one's garbage
            gc.collect()
