"""A rate limiter, in one replica's memory."""

import threading
from collections import deque


class SlidingWindow:
    """Allows each key at most `limit` calls in any `seconds`."""

    def __init__(self, limit: int, seconds: float) -> None:
        self._limit, self._seconds = limit, seconds
        self._times: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def allows(self, key: str, now: float) -> bool:
        with self._lock:
            self._times = {name: times for name, times in self._times.items() if now - times[-1] < self._seconds}
            times = self._times.setdefault(key, deque(maxlen=self._limit))
            if len(times) == self._limit and now - times[0] < self._seconds:
                return False
            times.append(now)
            return True
