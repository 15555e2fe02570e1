"""Runs each cluster's questions in two lanes, one for hard ones and one for the rest, and one at a time in each.

Under the GIL more threads finish no sooner, and they delay the acks that Slack expects within 3 s.
"""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from bot.inventory.owners import workload_of
from bot.model.kinds import Ref
from bot.model.snapshot import Snapshot

T = TypeVar("T")
MAX_SMALL_PODS = 50
SLOW_SECONDS = 0.5


def is_hard(workload: Ref | None, snapshot: Snapshot) -> bool:
    """A guess at whether its card is costly. Each trial of a fix places every pod that waits."""
    if workload is None:
        return False
    unplaced = (pod for pod in snapshot.pending_in(workload.namespace) if not pod.spec.node_name)
    own = (pod for pod in unplaced if workload_of(pod, snapshot) == workload)
    return next(islice(own, MAX_SMALL_PODS, None), None) is not None


class CpuQueue:
    """Both lanes are first in, first out. Clicks on fixes and the watchdog bypass them."""

    def __init__(self, clusters: Iterable[str]) -> None:
        self._small = {name: _SmallLane() for name in clusters}
        self._hard = {name: ThreadPoolExecutor(1, thread_name_prefix="compute") for name in self._small}

    def run(self, cluster: str, compute: Callable[[], T], *, hard: bool = False) -> T:
        """`compute` must not wait for the network."""
        return self._hard[cluster].submit(compute).result() if hard else self._small[cluster].run(compute)


class _Turn:
    def __init__(self) -> None:
        self.begun, self.ended = threading.Event(), threading.Event()
        self.slow_at = 0.0


class _SmallLane:
    """Runs one question at a time, but starts the next once one proves slow, since `is_hard` is only a guess."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: _Turn | None = None
        self._running: set[_Turn] = set()

    def run(self, compute: Callable[[], T]) -> T:
        turn = _Turn()
        with self._lock:
            before, self._last = self._last, turn
        if before:
            before.begun.wait()
            before.ended.wait(max(0, before.slow_at - time.monotonic()))
        self._running.add(turn)
        # Those that run share the processor. With a fixed limit, one slow question would make all later ones slow.
        turn.slow_at = time.monotonic() + SLOW_SECONDS * len(self._running)
        turn.begun.set()
        try:
            return compute()
        finally:
            self._running.remove(turn)
            turn.ended.set()
